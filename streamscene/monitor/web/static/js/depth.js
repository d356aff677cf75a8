// The depth order as a graph for each group of overlapping objects: an arrow runs from front to back.

import { fill, h, svg } from "./dom.js";

const MAX_GROUPS = 4;
const MAX_NODES = 8;
const MIN_SURE_PROBABILITY = 0.7;
const [STEP_X, STEP_Y, WIDTH, HEIGHT] = [74, 26, 38, 20];

export function depthPanel() {
  const graphs = h("div.graphs");
  const element = h("div.depth", { hidden: true }, h("span", "In front → behind"), graphs);
  let shown = "";
  return {
    element,
    update({ pairs, tracks }, on) {
      const key = on ? String(pairs.map(([front, back, probability]) => [front, back, probability >= MIN_SURE_PROBABILITY])) : "";
      if (key === shown) return;
      shown = key;
      const colours = new Map(tracks.map(({ id, colour }) => [id, colour]));
      const small = on ? groups(pairs).filter((group) => group.ids.size <= MAX_NODES) : [];
      fill(graphs, small.slice(0, MAX_GROUPS).map((group) => graph(group, colours)));
      element.hidden = !small.length;
    },
  };
}

function groups(pairs) {
  const groupOf = new Map();
  for (const pair of pairs) {
    const [group, other] = pair.slice(0, 2).map((id) => groupOf.get(id) ?? { ids: new Set([id]), pairs: [] });
    if (other !== group) {
      group.pairs.push(...other.pairs);
      for (const id of other.ids) groupOf.set(id, group) && group.ids.add(id);
    }
    group.pairs.push(pair);
    groupOf.set(pair[0], group);
  }
  return [...new Set(groupOf.values())];
}

function graph({ ids, pairs }, colours) {
  // Three objects can each cover a part of the next, so the depths are bounded.
  const depths = new Map([...ids].map((id) => [id, 0]));
  for (let round = 1; round < ids.size; round++) {
    for (const [front, back] of pairs) depths.set(back, Math.min(round, Math.max(depths.get(back), depths.get(front) + 1)));
  }
  const rows = [];
  const places = new Map();
  for (const [id, depth] of depths) {
    rows[depth] = (rows[depth] ?? 0) + 1;
    places.set(id, [depth * STEP_X, (rows[depth] - 1) * STEP_Y + HEIGHT / 2]);
  }
  const arrows = pairs.map(([front, back, probability]) => {
    const [[x1, y1], [x2, y2]] = [places.get(front), places.get(back)];
    const d = `M${x1 + WIDTH + 3} ${y1}L${x2 - 4} ${y2}m-5 -4l5 4l-5 4`;
    return svg("path", { d, class: probability >= MIN_SURE_PROBABILITY ? "sure" : "unsure" });
  });
  const nodes = [...places].flatMap(([id, [x, y]]) => [
    svg("rect", { x, y: y - HEIGHT / 2, width: WIDTH, height: HEIGHT, rx: 5, fill: colours.get(id) }),
    svg("text", { x: x + WIDTH / 2, y, textLength: String(id).length > 4 && WIDTH - 4 }, String(id)),
  ]);
  const [width, height] = [(rows.length - 1) * STEP_X + WIDTH, (Math.max(...rows.flat()) - 1) * STEP_Y + HEIGHT];
  const label = pairs.map(([front, back]) => `${front} is in front of ${back}`).join(", ");
  return svg("svg", { width, height, viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": label }, arrows, nodes);
}
