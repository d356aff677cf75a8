// A camera's flows as moving streamlines.

import { flowColour } from "./format.js";
import { LABEL_HEIGHT, BLACK, line, WHITE } from "./painter.js";

const SPEED_PX_S = 26;
const PHASES = 3;
const CLEAR_FLOWS = 9;
const PLACES = [0.82, 0.18, 0.74, 0.26, 0.9, 0.1, 0.58, 0.42, 0.5];
const MAX_NAME_CHARACTERS = 24;
const still = matchMedia("(prefers-reduced-motion: reduce)");

export class Streamlines {
  /** `field` is the answer of api/field. */
  constructor(field) {
    this.size = field.size;
    this.flows = field.flows.map((flow) => {
      const lines = flow.lines.map((flat) => flat.flatMap((x, at) => (at % 2 ? [] : [[x, flat[at + 1]]])));
      const phases = Array.from({ length: PHASES }, () => new Path2D());
      lines.forEach((points, index) => phases[index % PHASES].addPath(line(points)));
      const points = flow.path.length > 1 ? flow.path : (lines[0] ?? []);
      return { ...flow, phases, points, mainPath: line(points), colour: flowColour(flow.id) };
    });
    this.#placeMarks();
  }

  /** With a flow's id as `chosen`, the others fade. */
  draw(painter, chosen) {
    const travelled = still.matches ? 0 : (-SPEED_PX_S * performance.now()) / 1000;
    const crowding = CLEAR_FLOWS / Math.max(CLEAR_FLOWS, this.flows.length);
    for (const { id, colour, phases, points, mainPath } of this.flows) {
      const strength = chosen ? (chosen === id ? 1.4 : 0.12) : 1;
      phases.forEach((path, phase) => {
        const offset = (travelled + (phase * 26) / PHASES) % 26;
        painter.stroke(path, colour, 1.3, { alpha: 0.6 * strength * crowding, dashes: [11, 15], offset });
      });
      if (points.length < 2) continue;
      painter.stroke(mainPath, BLACK, 5, { alpha: 0.22 * strength });
      painter.stroke(mainPath, colour, 2.2, { alpha: 0.62 * strength });
      painter.stroke(mainPath, colour, 3.2, { alpha: Math.min(1, strength), dashes: [16, 36], offset: (1.6 * travelled) % 52 });
      for (const share of [0.36, 0.66, 0.97]) {
        const head = painter.arrowhead(along(points, share - 0.02), along(points, share), 11);
        painter.stroke(head, BLACK, 2, { alpha: 0.5 * strength });
        painter.fill(head, colour, Math.min(1, strength));
      }
    }
  }

  mark(painter, chosen) {
    for (const { id, name, forbidden, colour, mark } of this.flows) {
      if (!mark || (chosen && chosen !== id)) continue;
      const [x, y] = mark.map((at) => at - (LABEL_HEIGHT / 2) * painter.unit);
      painter.fill(painter.disc(mark, LABEL_HEIGHT / 2 + 1.5), BLACK, 0.7);
      painter.label(String(id), x, y, colour, BLACK, LABEL_HEIGHT / 2);
      const short = name?.length > MAX_NAME_CHARACTERS ? `${name.slice(0, MAX_NAME_CHARACTERS)}…` : name;
      const text = [short, forbidden && "forbidden"].filter(Boolean).join(" · ");
      if (!text) continue;
      const right = x + painter.labelWidth(String(id)) + 3 * painter.unit;
      const fits = right + painter.labelWidth(text) < painter.size[0];
      painter.label(text, fits ? right : x - painter.labelWidth(text) - 3 * painter.unit, y, `${BLACK}d9`, forbidden ? "#ff8585" : WHITE);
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
