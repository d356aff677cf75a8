// The view of one camera: large, with its flows, its alerts and its figures.

import { address, get, refresher } from "./api.js";
import { eventList } from "./cards.js";
import { depthPanel } from "./depth.js";
import { fill, h, set, write } from "./dom.js";
import { flowsPanel } from "./flows.js";
import { clock, counted, elapsed, number } from "./format.js";
import { icon } from "./icons.js";
import { onKeys } from "./keys.js";
import { learningPanel } from "./learning.js";
import { connection } from "./connection.js";
import { badge, cameraAddress, empty, iconButton, panel } from "./widgets.js";
import { Screen } from "./screen.js";
import { stageTimes, totalMs } from "./stages.js";
import { Streamlines } from "./streamlines.js";
import { overlays, switches } from "./switches.js";

const POLL_MS = 2000;

export function cameraView(name, signal) {
  const screen = new Screen(name, overlays, true);
  const [state, figures, faults, spent, time] = [badge(), h("p"), h("div"), h("span.muted"), h("span.time")];
  const [depth, learning, stages] = [depthPanel(), learningPanel(), stageTimes()];
  const flows = flowsPanel(name, (id) => {
    screen.chosenFlow = id;
    screen.redraw();
  });
  const alerts = eventList(
    {
      look: "rows",
      withCamera: false,
      filter: () => ({ camera: name, limit: 12 }),
      nothing: () => empty("bell", "No alerts yet", "Whatever moves against the flows shows up here."),
      loaded: ({ events }) => (screen.alerts = new Map(events.map((event) => [event.data.track, event]))),
    },
    signal,
  );
  screen.element.append(depth.element, time);
  const view = h("div.view.camera");
  screen.onpreview = (preview) => {
    if (preview) set(view, { "--shape": preview.size[0] / preview.size[1] });
    depth.update(screen.overlay, overlays.has("order"));
    write(time, preview?.time === undefined ? "" : connection.camera(name)?.live ? clock(connection.now) : elapsed(preview.time));
  };
  signal.addEventListener("abort", () => screen.close());

  const loadField = refresher(
    () => get("field", { camera: name }),
    (field) => {
      screen.streamlines = new Streamlines(field);
      screen.redraw();
    },
    () => (seen = null),
  );
  const loadFigures = refresher(
    () => Promise.all([get("flows", { camera: name }), get("cameras", { camera: name })]),
    ([report, [camera]]) => {
      flows.update(report);
      learning.update(report);
      stages.update(camera);
      write(spent, camera.status === "up" ? `${totalMs(camera).toFixed(2)} ms` : "Not running");
    },
  );
  let [seen, polled] = [null, -Infinity];
  connection.listen(() => {
    const camera = connection.camera(name);
    screen.update(camera);
    state.update(camera);
    const running = connection.online && camera?.status === "up";
    write(figures, running ? `${camera.fps.toFixed(0)} fps · ${counted(camera.tracks, "object")} · ${number(camera.dropped)} dropped` : "");
    fill(faults, Object.entries(camera?.faults ?? {}).map(([stage, why]) => h("p.warning", `Stage ${stage} failed: ${why}`)));
    if (!connection.online || !camera || document.hidden) return;
    const due = performance.now() - polled > 0.9 * POLL_MS;
    if (seen !== (seen = `${camera.field} ${camera.status}`) || (due && !running)) loadField();
    if (due) {
      polled = performance.now();
      loadFigures();
    }
  }, signal);

  const several = connection.status.cameras.length > 1;
  const step = (by) => () => {
    const names = connection.status.cameras.map((camera) => camera.name);
    location.hash = cameraAddress(names.at((names.indexOf(name) + by) % names.length));
  };
  const enlarge = () => (document.fullscreenElement ? document.exitFullscreen() : screen.element.requestFullscreen?.());
  onKeys({ z: enlarge, ...(several && { ArrowLeft: step(-1), ArrowRight: step(1), Escape: () => (location.hash = "#/") }) }, signal);
  const overlaysChanged = () => {
    screen.onpreview(screen.preview);
    screen.redraw();
  };
  fill(
    view,
    h(
      "header.bar",
      several && h("a.button.plain", { href: "#/", "aria-label": "All cameras" }, icon("back")),
      h("h1", name),
      state.element,
      figures,
      several && h("span.steppers", iconButton("back", "The camera before", step(-1)), iconButton("next", "The camera after", step(1))),
    ),
    faults,
    h(
      "div.columns",
      h(
        "div.column",
        h("section.panel.player", screen.element, h("div.tools", switches(overlaysChanged, signal), document.fullscreenEnabled && iconButton("expand", "Full screen (Z)", enlarge))),
      ),
      h(
        "div.column",
        panel("Alerts", h("a", { href: address("#/alerts", { camera: name }) }, "History"), alerts.element),
        flows.element,
      ),
    ),
    h("div.pair", learning.element, panel("Time per frame", spent, stages.element)),
  );
  return view;
}
