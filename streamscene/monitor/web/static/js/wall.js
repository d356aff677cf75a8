// The wall of all cameras. Only the tiles in view ask for pictures.

import { eventList } from "./cards.js";
import { h, keyed, set, write } from "./dom.js";
import { counted } from "./format.js";
import { link } from "./link.js";
import { badge, cameraAddress, empty, matches, searchBox } from "./parts.js";
import { Screen } from "./screen.js";

const OVERLAYS = new Set(["boxes", "trails", "drawings"]);
const MANY = 12;

export const isTroubled = (camera) => ["down", "stalled"].includes(camera.status) || Object.keys(camera.faults).length > 0;

export function wallView(signal) {
  const [wall, summary] = [h("ul.wall"), h("p")];
  const show = keyed(wall, (camera) => camera.name, tile);
  const search = searchBox("Find a camera", () => update(link.status));
  const trouble = h("button.switch", { "aria-pressed": "false" });
  trouble.onclick = () => {
    trouble.ariaPressed = String(trouble.ariaPressed !== "true");
    update(link.status);
  };
  const none = empty("camera", "No camera matches", "");
  const update = ({ cameras, alerts }) => {
    const needy = (camera) => isTroubled(camera) || Object.hasOwn(alerts.open, camera.name);
    const shown = cameras.filter((camera) => matches(camera.name, search) && (trouble.ariaPressed !== "true" || needy(camera)));
    show(shown);
    set(wall, { "--columns": Math.min(cameras.length > 20 ? 5 : 4, Math.ceil(Math.sqrt(cameras.length))) });
    const up = cameras.filter((camera) => camera.status === "up").length;
    write(summary, link.online ? `${up} of ${counted(cameras.length, "camera")} up` : "");
    write(trouble, `Needs attention · ${cameras.filter(needy).length}`);
    search.hidden = trouble.hidden = cameras.length <= MANY;
    none.hidden = shown.length > 0;
  };
  link.listen(update, signal);
  signal.addEventListener("abort", () => show([]));
  const alerts = eventList({ look: "strip", filter: () => ({ open: true, limit: 10 }), nothing: () => null }, signal);
  return h("div.view", h("header.bar", h("h1", "Live"), summary, trouble, search), alerts.element, wall, none);
}

function tile({ name }) {
  const [screen, state, figures, waiting] = [new Screen(name, OVERLAYS), badge(), h("span.figures"), h("span.waiting")];
  const anchor = h("a.tile", { href: cameraAddress(name) }, screen.element, waiting, h("span.caption", h("strong", name), figures, state.element));
  return {
    element: h("li", anchor),
    close: () => screen.close(),
    update(camera) {
      const { open } = link.status.alerts;
      const alerts = Object.hasOwn(open, name) ? open[name] : 0;
      const [fault] = Object.keys(camera.faults);
      screen.update(camera);
      state.update(camera);
      const running = link.online && camera.status === "up";
      write(figures, !running ? "" : fault ? `Stage ${fault} failed` : `${counted(camera.tracks, "object")} · ${camera.fps.toFixed(0)} fps`);
      figures.classList.toggle("fault", Boolean(fault));
      write(waiting, alerts ? counted(alerts, "alert") : "");
    },
  };
}
