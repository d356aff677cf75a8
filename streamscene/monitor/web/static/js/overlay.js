// The overlay: one frame's tracks, depth order and shapes.

import { eventTitle, flowColour, trackColour } from "./format.js";
import { ALERT, LABEL_HEIGHT, BLACK, textColourOn, line, WHITE } from "./painter.js";

const TRAIL_S = 3;
const MAX_LABELLED = 40;

export class Overlay {
  tracks = [];
  pairs = [];
  #shapes = [];
  #trails = new Map();

  /** `alerts` has the alert of each track that raised one. */
  take({ time, state, shapes }, alerts) {
    const found = state.tracks ?? { id: [] };
    const judged = state["flow.tracks"] ?? { id: [], flow: [], forecast: [] };
    const rows = new Map(judged.id.map((id, row) => [id, row]));
    this.tracks = found.id.map((id, index) => {
      const box = found.box[index];
      const trail = (this.#trails.get(id) ?? []).filter(([, , at]) => at > time - TRAIL_S && at < time);
      trail.push([(box[0] + box[2]) / 2, box[3], time]);
      const alert = alerts.get(id)?.time <= time ? alerts.get(id) : null;
      const [flow, forecast] = [judged.flow[rows.get(id)], judged.forecast[rows.get(id)]];
      const colour = alert ? ALERT : trackColour(id);
      return { id, box, trail, alert, flow, forecast, colour, label: found.label[index], occluders: [] };
    });
    const byId = new Map(this.tracks.map((track) => [track.id, track]));
    this.#trails = new Map(this.tracks.map(({ id, trail }) => [id, trail]));
    this.pairs = (state.order?.pairs ?? []).filter(([front, back]) => byId.has(front) && byId.has(back));
    for (const [front, back] of this.pairs) {
      byId.get(back).occluders.push(byId.get(front).box);
      byId.get(front).occludes = true;
    }
    this.tracks.sort((a, b) => Boolean(a.alert) - Boolean(b.alert) || a.box[3] - b.box[3]);
    this.#shapes = shapes;
  }

  /** `on` is the set of the overlays that are switched on. */
  draw(painter, on) {
    if (on.has("drawings")) for (const shape of this.#shapes) drawShape(painter, shape, on.has("ids"));
    for (const track of this.tracks) {
      const colour = track.flow && !track.alert ? flowColour(track.flow) : track.colour;
      if (on.has("trails")) drawTrail(painter, track.trail, colour);
      if (on.has("forecasts") && track.forecast) drawForecast(painter, track.trail.at(-1), track.forecast, colour);
    }
    for (const track of this.tracks) drawBox(painter, track, on);
    for (const { id, box, label, alert, colour } of this.tracks) {
      if (!on.has("ids") || (!alert && this.tracks.length > MAX_LABELLED)) continue;
      const text = [id, alert ? eventTitle(alert) : label].filter((part) => part != null).join(" ");
      painter.label(text, box[0] - painter.unit, box[1] - (LABEL_HEIGHT + 2) * painter.unit, colour, alert ? WHITE : BLACK);
    }
  }
}

function drawTrail(painter, trail, colour) {
  for (const share of [0, 0.4, 0.7]) {
    painter.stroke(line(trail.slice(share * trail.length)), colour, 1.5 + 2 * share, { alpha: 0.4 + 0.7 * share });
  }
  painter.fill(painter.disc(trail.at(-1), 3), colour);
}

function drawForecast(painter, from, to, colour) {
  painter.stroke(line([from, to]), WHITE, 1.6, { dashes: [1, 5], alpha: 0.9 });
  painter.fill(painter.disc(to, 4.5), WHITE);
  painter.fill(painter.disc(to, 3), colour);
}

/** With the order on, the foremost of a group is tinted, and an outline turns to dashes where it is hidden. */
function drawBox(painter, { box, colour, alert, occluders, occludes }, on) {
  const ordered = on.has("order") && (occludes || occluders.length > 0);
  if (!on.has("boxes") && !ordered) return;
  const path = painter.box(box);
  if (ordered && occluders.length) painter.stroke(path, colour, 1, { dashes: [3, 4] });
  painter.behind(ordered ? occluders : [], () => {
    if (alert || (ordered && !occluders.length)) painter.fill(path, colour, 0.24);
    painter.stroke(path, BLACK, alert ? 5 : 3.6, { alpha: 0.35 });
    painter.stroke(path, colour, alert ? 3 : 1.8);
  });
}

function drawShape(painter, { kind, points, text, colour, filled }, withText) {
  let path = line(points, kind === "polygon");
  if (kind === "box") path = painter.box(points.flat(), 0);
  if (kind === "point") painter.fill((path = painter.disc(points[0], 3)), colour);
  if (filled && (kind === "box" || kind === "polygon")) painter.fill(path, colour, 0.25);
  painter.stroke(path, colour, 2);
  if (kind === "arrow") painter.fill(painter.arrowhead(points.at(-2), points.at(-1), 13), colour);
  // A box is often a track's, whose own label stands above it.
  const top = kind === "box" ? Math.max(points[0][1], points[1][1]) + 2 * painter.unit : points[0][1] - (LABEL_HEIGHT + 4) * painter.unit;
  if (text && withText) painter.label(text.slice(0, 100), points[0][0], top, colour, textColourOn(colour));
}
