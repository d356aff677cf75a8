// The view of the site's health: each camera's frame rate, drops and time per stage.

import { get, refresher } from "./api.js";
import { h, keyed, write } from "./dom.js";
import { condition, number, sentence } from "./format.js";
import { SHORTCUTS } from "./keys.js";
import { connection } from "./connection.js";
import { badge, cameraAddress, matches, panel, searchBox } from "./widgets.js";
import { stageTimes, totalMs } from "./stages.js";

const MANY = 12;

export function systemView(signal) {
  const figures = ["Service", "Cameras up", "Frames a second", "Frames dropped"].map((title) => [title, h("strong", "–")]);
  const body = h("tbody");
  const show = keyed(body, (camera) => camera.name, row);
  const search = searchBox("Find a camera", () => refresh());
  const refresh = refresher(
    () => get("cameras"),
    (cameras) => {
      const sum = (measure) => cameras.reduce((total, camera) => total + measure(camera), 0);
      const values = [
        connection.status.problem ? sentence(connection.status.problem) : "Healthy",
        `${sum((camera) => camera.status === "up")} of ${cameras.length}`,
        number(Math.round(sum((camera) => camera.fps))),
        number(sum((camera) => camera.dropped)),
      ];
      figures.forEach(([, figure], index) => write(figure, values[index]));
      show(cameras.filter((camera) => matches(camera.name, search)));
    },
  );
  connection.listen(({ cameras }) => {
    search.hidden = cameras.length <= MANY;
    if (connection.online) return document.hidden || refresh();
    figures.forEach(([, figure], index) => write(figure, index ? "–" : "No connection"));
    show([]);
  }, signal);
  const head = ["Camera", "State", "fps", "Frames", "Dropped", "ms a frame", "By stage, in ms"];
  return h(
    "div.view",
    h("header.bar", h("h1", "System"), h("p", `streamscene ${connection.about.version}`), search, h("a.button", { href: "metrics" }, "Metrics")),
    h("div.figures-row", figures.map(([title, figure]) => h("div.panel", h("span.muted", title), figure))),
    h("section.panel", h("table.cameras", h("thead", h("tr", head.map((title) => h("th", { scope: "col" }, title)))), body)),
    h("div.shortcuts", panel("Keyboard", null, h("dl", SHORTCUTS.map(([keys, text]) => h("div", h("dt", keys.split(" ").map((key) => h("kbd", key))), h("dd", text)))))),
  );
}

function row({ name }) {
  const [state, stages, why] = [badge(), stageTimes(), h("p.why")];
  const cells = ["fps", "frames", "dropped", "ms a frame"].map((unit) => h("td.figure", { "data-unit": unit }));
  return {
    element: h("tr", h("th", { scope: "row" }, h("a", { href: cameraAddress(name) }, name)), h("td.state", state.element), cells, h("td.wide", stages.element, why)),
    update(camera) {
      const up = camera.status === "up";
      const values = [up ? camera.fps.toFixed(1) : "–", number(camera.frames), number(camera.dropped), up ? totalMs(camera).toFixed(2) : "–"];
      cells.forEach((cell, index) => write(cell, values[index]));
      state.update(camera);
      stages.update(camera);
      const faults = Object.entries(camera.faults).map(([stage, text]) => `Stage ${stage} failed: ${text}`);
      write(why, [condition(camera).why, ...faults].filter(Boolean).join("\n"));
    },
  };
}
