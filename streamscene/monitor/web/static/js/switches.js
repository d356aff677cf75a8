// The overlays' switches, which this browser remembers.

import { h, set } from "./dom.js";
import { icon } from "./icons.js";
import { onKeys } from "./keys.js";

const OVERLAYS = [
  ["boxes", "Boxes", "b"],
  ["ids", "Ids", "i"],
  ["trails", "Trails", "t"],
  ["order", "Depth", "d"],
  ["flows", "Flows", "f"],
  ["forecasts", "Forecasts", "o"],
  ["drawings", "Plugins", "p"],
];
const STORED = "streamscene.hidden.1";

const hidden = (storage()?.getItem(STORED) ?? "").split(" ");
export const overlays = new Set(OVERLAYS.map(([name]) => name).filter((name) => !hidden.includes(name)));

export function switches(changed, signal) {
  const buttons = OVERLAYS.map(([name, title, key]) => {
    const button = h("button.switch", { title: `${title} (${key.toUpperCase()})`, "aria-keyshortcuts": key }, icon(name), title);
    const show = () => set(button, { "aria-pressed": String(overlays.has(name)) });
    button.onclick = () => {
      if (!overlays.delete(name)) overlays.add(name);
      storage()?.setItem(STORED, OVERLAYS.map(([each]) => each).filter((each) => !overlays.has(each)).join(" "));
      show();
      changed();
    };
    onKeys({ [key]: () => button.click() }, signal);
    return show();
  });
  return h("div.switches", { role: "group", "aria-label": "Overlays" }, buttons);
}

function storage() {
  try {
    return localStorage;
  } catch {
    return null; // The browser is set to store nothing.
  }
}
