// Where a frame's time goes, as one bar with a part for each stage.

import { h, keyed, set, write } from "./dom.js";

const COLOURS = ["#5b93ff", "#22d3ee", "#2ee6a8", "#fbbf24", "#e879f9", "#fb8a2e", "#a98bff", "#d6f59a", "#ff8fb8"];
const colours = new Map();

function colourOf(stage) {
  if (!colours.has(stage)) colours.set(stage, COLOURS[colours.size % COLOURS.length]);
  return colours.get(stage);
}

export const totalMs = (camera) => Object.values(camera.stage_ms).reduce((sum, spent) => sum + spent, 0);

export function stageTimes() {
  const [bar, legend] = [h("div.stack", { "aria-hidden": "true" }), h("ul.legend")];
  const showBar = keyed(bar, ([stage]) => stage, ([stage]) => {
    const element = h("i", { "--colour": colourOf(stage), title: stage });
    return { element, update: ([, spent]) => set(element, { "--share": 1000 * spent }) };
  });
  const showLegend = keyed(legend, ([stage]) => stage, ([stage]) => {
    const figure = h("b");
    return { element: h("li", { "--colour": colourOf(stage) }, stage, figure), update: ([, spent]) => write(figure, spent.toFixed(2)) };
  });
  return {
    element: h("div.stages", bar, legend),
    update(camera) {
      showBar(Object.entries(camera.stage_ms));
      showLegend(Object.entries(camera.stage_ms));
    },
  };
}
