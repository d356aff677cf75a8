// A camera's flows as moving streamlines.

import { flowColour } from "./format.js";
import { CHIP, INK, line, PAPER } from "./pen.js";

const SPEED_PX_S = 26;
const PHASES = 3;
const CLEAR_FLOWS = 9;
const PLACES = [0.82, 0.18, 0.74, 0.26, 0.9, 0.1, 0.58, 0.42, 0.5];
const NAME_LETTERS = 24;
const still = matchMedia("(prefers-reduced-motion: reduce)");

export class Streams {
  /** `field` is the answer of api/field. */
  constructor(field) {
    this.size = field.size;
    this.flows = field.flows.map((flow) => {
      const lines = flow.lines.map((flat) => flat.flatMap((x, at) => (at % 2 ? [] : [[x, flat[at + 1]]])));
      const phases = Array.from({ length: PHASES }, () => new Path2D());
      lines.forEach((points, index) => phases[index % PHASES].addPath(line(points)));
      const points = flow.path.length > 1 ? flow.path : (lines[0] ?? []);
      return { ...flow, phases, points, spine: line(points), colour: flowColour(flow.id) };
    });
    this.#placeMarks();
  }

  /** With a flow's id as `chosen`, the others fade. */
  draw(pen, chosen) {
    const travelled = still.matches ? 0 : (-SPEED_PX_S * performance.now()) / 1000;
    const crowding = CLEAR_FLOWS / Math.max(CLEAR_FLOWS, this.flows.length);
    for (const { id, colour, phases, points, spine } of this.flows) {
      const strength = chosen ? (chosen === id ? 1.4 : 0.12) : 1;
      phases.forEach((path, phase) => {
        const offset = (travelled + (phase * 26) / PHASES) % 26;
        pen.stroke(path, colour, 1.3, { alpha: 0.6 * strength * crowding, dashes: [11, 15], offset });
      });
      if (points.length < 2) continue;
      pen.stroke(spine, INK, 5, { alpha: 0.22 * strength });
      pen.stroke(spine, colour, 2.2, { alpha: 0.62 * strength });
      pen.stroke(spine, colour, 3.2, { alpha: Math.min(1, strength), dashes: [16, 36], offset: (1.6 * travelled) % 52 });
      for (const share of [0.36, 0.66, 0.97]) {
        const head = pen.arrowhead(along(points, share - 0.02), along(points, share), 11);
        pen.stroke(head, INK, 2, { alpha: 0.5 * strength });
        pen.fill(head, colour, Math.min(1, strength));
      }
    }
  }

  mark(pen, chosen) {
    for (const { id, name, forbidden, colour, mark } of this.flows) {
      if (!mark || (chosen && chosen !== id)) continue;
      const [x, y] = mark.map((at) => at - (CHIP / 2) * pen.unit);
      pen.fill(pen.disc(mark, CHIP / 2 + 1.5), INK, 0.7);
      pen.chip(String(id), x, y, colour, INK, CHIP / 2);
      const short = name?.length > NAME_LETTERS ? `${name.slice(0, NAME_LETTERS)}…` : name;
      const text = [short, forbidden && "forbidden"].filter(Boolean).join(" · ");
      if (!text) continue;
      const right = x + pen.chipWidth(String(id)) + 3 * pen.unit;
      const fits = right + pen.chipWidth(text) < pen.size[0];
      pen.chip(text, fits ? right : x - pen.chipWidth(text) - 3 * pen.unit, y, `${INK}d9`, forbidden ? "#ff8585" : PAPER);
    }
  }

  /** Each id goes where its path is clearest of the other ids. */
  #placeMarks() {
    const marks = [];
    for (const flow of this.flows.filter(({ points }) => points.length > 1)) {
      const enough = 0.07 * Math.hypot(...this.size);
      const room = ([x, y]) => Math.min(enough, ...marks.map((mark) => Math.hypot(mark[0] - x, mark[1] - y)));
      const places = PLACES.map((share) => along(flow.points, share));
      marks.push((flow.mark = places.reduce((best, place) => (room(place) > room(best) ? place : best))));
    }
  }
}

function along(points, share) {
  const at = share * (points.length - 1);
  const [from, to] = [points[Math.floor(at)], points[Math.ceil(at)]];
  return from.map((value, axis) => value + (to[axis] - value) * (at % 1));
}
