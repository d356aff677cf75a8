// The wall of all cameras. Only the tiles in view ask for pictures.

import { eventList } from "./cards.js";
import { h, keyed, set, write } from "./dom.js";
import { counted, isDown } from "./format.js";
import { connection } from "./connection.js";
import { badge, cameraAddress, empty, matches, panel, searchBox } from "./widgets.js";
import { Screen } from "./screen.js";

const OVERLAYS = new Set(["boxes", "trails", "drawings"]);
const MANY = 12;
const [CAPTION_PX, GAP_PX, MIN_PX, AROUND_PX] = [38, 12, 230, 78];

export const hasFault = (camera) => isDown(camera) || Object.keys(camera.faults).length > 0;

export function wallView(signal) {
  const [wall, summary, lost] = [h("ul.wall"), h("span"), h("b.lost")];
  const show = keyed(wall, (camera) => camera.name, tile);
  const search = searchBox("Find a camera", () => update(connection.status));
  const trouble = h("button.switch", { "aria-pressed": "false" });
  trouble.onclick = () => {
    trouble.ariaPressed = String(trouble.ariaPressed !== "true");
    update(connection.status);
  };
  const none = empty("camera", "No camera matches", "");
  const update = ({ cameras, alerts }) => {
    const needsAttention = (camera) => hasFault(camera) || Object.hasOwn(alerts.open, camera.name);
    const shown = cameras.filter((camera) => matches(camera.name, search) && (trouble.ariaPressed !== "true" || needsAttention(camera)));
    show(shown);
    set(wall, { "--columns": columnsFor(cameras.length, wall.clientWidth, innerHeight - AROUND_PX) });
    const down = connection.online ? cameras.filter(isDown) : [];
    write(lost, down.length ? ` · ${down.length > 1 ? `${down.length} are` : `${down[0].name} is`} down` : "");
    const up = cameras.filter((camera) => camera.status === "up").length;
    write(summary, connection.online ? `${up} of ${counted(cameras.length, "camera")} up` : "");
    write(trouble, `Needs attention · ${cameras.filter(needsAttention).length}`);
    search.hidden = trouble.hidden = cameras.length <= MANY;
    none.hidden = shown.length > 0;
  };
  connection.listen(update, signal);
  const resized = new ResizeObserver(() => requestAnimationFrame(() => signal.aborted || update(connection.status)));
  resized.observe(wall);
  signal.addEventListener("abort", () => {
    resized.disconnect();
    show([]);
  });
  const alerts = eventList(
    {
      look: "rows",
      filter: () => ({ open: true, limit: 20 }),
      nothing: () => empty("check", "All clear", "No alert waits to be acknowledged."),
    },
    signal,
  );
  return h(
    "div.view",
    h("header.bar", h("h1", "Live"), h("p", summary, lost), trouble, search),
    h("div.watch", panel("Alerts", h("a", { href: "#/alerts" }, "History"), alerts.element), h("div", wall, none)),
  );
}

/** The fewest columns with which all tiles fit the window, or else as many as are legible. */
function columnsFor(tiles, width, height) {
  const most = Math.max(1, Math.floor((width + GAP_PX) / (MIN_PX + GAP_PX)));
  for (let columns = 1; columns < most; columns++) {
    const row = (((width + GAP_PX) / columns - GAP_PX) * 10) / 16 + CAPTION_PX + GAP_PX;
    if (Math.ceil(tiles / columns) * row - GAP_PX <= height) return columns;
  }
  return most;
}

function tile({ name }) {
  const [screen, state, figures, waiting] = [new Screen(name, OVERLAYS), badge(), h("span.figures"), h("span.waiting")];
  const anchor = h("a.tile", { href: cameraAddress(name) }, screen.element, waiting, h("span.caption", h("strong", name), figures, state.element));
  return {
    element: h("li", anchor),
    close: () => screen.close(),
    update(camera) {
      const { open } = connection.status.alerts;
      const alerts = Object.hasOwn(open, name) ? open[name] : 0;
      const [fault] = Object.keys(camera.faults);
      screen.update(camera);
      state.update(camera);
      const running = connection.online && camera.status === "up";
      write(figures, !running ? "" : fault ? `Stage ${fault} failed` : `${counted(camera.tracks, "object")} · ${camera.fps.toFixed(0)} fps`);
      figures.classList.toggle("fault", Boolean(fault));
      write(waiting, alerts ? counted(alerts, "alert") : "");
    },
  };
}
