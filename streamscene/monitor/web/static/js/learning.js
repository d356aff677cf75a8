// How far a camera has come in learning its scene.

import { h, set, write } from "./dom.js";
import { counted } from "./format.js";
import { panel } from "./widgets.js";

export function learningPanel() {
  const [seen, note] = [h("span.muted"), h("p.warning", { hidden: true })];
  note.append("The view may have changed. Alerts rest until a few tracks show whether the flows still hold.");
  const steps = ["Routes", "Wrong-way alerts", "Off-route and speed alerts"].map(step);
  const element = panel("Learning", seen, h("div.steps", note, steps.map((each) => each.element)));
  return {
    element,
    update({ learning, flows }) {
      element.hidden = !learning;
      if (!learning) return;
      const { tracks, doubted, wrong_way, rarity } = learning;
      const living = flows.filter((flow) => !flow.closed).length;
      write(seen, `from ${counted(tracks, "track")}`);
      note.hidden = !doubted;
      steps[0].update(Math.min(1, living), living ? `${living} found` : "Looking");
      [wrong_way, rarity].forEach((needed, index) => {
        const ready = doubted ? "Resting" : "On";
        steps[index + 1].update(tracks / needed, tracks >= needed ? ready : `${tracks} of ${needed} tracks`);
      });
    },
  };
}

function step(title) {
  const [state, bar] = [h("span"), h("progress", { value: 0, "aria-label": title })];
  const element = h("div.step", h("span", title), state, bar);
  return {
    element,
    update(share, text) {
      bar.value = Math.min(1, share);
      set(element, { "data-done": share >= 1 });
      write(state, text);
    },
  };
}
