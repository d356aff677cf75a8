// The table of a camera's flows: name, count, share, and a timeline of each one's life and traffic.

import { post } from "./api.js";
import { fill, h, keyed, set, svg, write } from "./dom.js";
import { counted, elapsed, flowColour, flowTitle, number } from "./format.js";
import { icon } from "./icons.js";
import { empty, iconButton, panel } from "./widgets.js";
import { showError } from "./toasts.js";

const SETTLE_MS = 2500;
const [WIDTH, HEIGHT] = [600, 24];

/** `choose` gets the id of the flow that the operator points at, or null. */
export function flowsPanel(camera, choose) {
  const [rows, total, axis] = [h("ul.flows"), h("span.muted"), h("div.axis")];
  const head = h("div.flow.head", { "aria-hidden": "true", hidden: true }, h("span.name", "Name"), h("span.count", "Passed"), h("span.share", "Share"), axis);
  const none = empty("flows", "No flows yet", "A route becomes a flow once three objects have taken it.");
  let report;
  const show = keyed(rows, (flow) => flow.id, (flow) => row(camera, flow, choose, () => report));
  return {
    element: panel("Flows", total, head, rows, none),
    update(newer) {
      report = { ...newer, most: Math.max(1, ...newer.flows.flatMap((flow) => flow.counts)) };
      show(report.flows);
      const living = report.flows.filter((flow) => !flow.closed);
      write(total, living.length ? `${counted(living.length, "route")} · ${number(living.reduce((sum, flow) => sum + flow.count, 0))} passed` : "");
      fill(axis, [0, 1].map((share) => h("span", timeAt(report, share))));
      [head.hidden, none.hidden] = [!report.flows.length, report.flows.length > 0];
    },
  };
}

function timeAt({ clock: kind, start, end }, share) {
  const time = start + share * (end - start);
  return kind === "wall" ? new Date(1000 * time).toLocaleTimeString([], { timeStyle: "short" }) : elapsed(time);
}

function row(camera, flow, choose, report) {
  // The camera takes a moment to say the news, and until then the edit stands.
  let edited = { until: 0 };
  const edit = async (action, change) => {
    edited = { change, until: Infinity };
    update(flow);
    try {
      await post("flows", { camera, flow: flow.id, action, name: change.name });
      edited.until = performance.now() + SETTLE_MS;
    } catch (error) {
      edited.until = 0;
      showError(error);
    }
    update(flow);
  };
  const current = () => ({ ...flow, ...(performance.now() < edited.until && edited.change) });
  const name = h("input", { maxlength: 100, placeholder: `Flow ${flow.id}`, "aria-label": `Name of flow ${flow.id}`, title: "Rename", enterkeyhint: "done" });
  let typing = false;
  name.oninput = () => (typing = true);
  name.onblur = () => {
    if (typing && name.value.trim() !== (current().name ?? "")) edit("name", { name: name.value.trim() });
    typing = false;
    update(flow);
  };
  name.onkeydown = ({ key, isComposing }) => {
    if (key === "Escape") typing = false;
    if ((key !== "Escape" && key !== "Enter") || isComposing) return;
    name.blur();
    name.focus();
  };
  const forbid = iconButton("ban", "", () => edit(current().forbidden ? "allow" : "forbid", { forbidden: !current().forbidden }));
  const [count, share, timelineCell] = [h("span.count"), h("span.share"), h("span.timeline")];
  const [enter, leave] = [() => choose(flow.closed ? null : flow.id), () => choose(null)];
  const element = h(
    "li.flow",
    { "--colour": flowColour(flow.id), onpointerenter: enter, onpointerleave: leave, onfocusin: enter, onfocusout: leave },
    h("span.name", h("b.id", flow.id), name, icon("pencil")),
    count,
    share,
    timelineCell,
    forbid,
  );
  function update(newer) {
    flow = newer;
    const { name: called, forbidden, closed } = current();
    if (!typing && name.value !== (called ?? "")) name.value = called ?? "";
    set(element, { "data-closed": closed });
    set(forbid, {
      "aria-pressed": String(forbidden),
      "aria-label": `Forbid ${flowTitle(flow)}`,
      title: forbidden ? "Forbidden: whatever takes it raises an alert" : "Forbid this route",
    });
    write(count, number(flow.count));
    write(share, closed ? "closed" : `${Math.round(100 * flow.share)}%`);
    fill(timelineCell, timeline(flow, report()));
  }
  return { element, update, close: leave };
}

/** A line for as long as it lived, and a bar for the passages of each interval. */
function timeline({ spans, counts }, report) {
  const { start, end, now, most } = report;
  const x = (time) => (WIDTH * (Math.min(time, now) - start)) / (end - start);
  const step = WIDTH / counts.length;
  const lived = spans.map(([born, died]) => svg("rect", { class: "lifetime", x: x(born), width: Math.max(0, x(died) - x(born)), y: 0, height: HEIGHT }));
  const bars = counts.map((count, index) => {
    const height = 2 + ((HEIGHT - 4) * count) / most;
    const title = svg("title", {}, `${number(count)} from ${timeAt(report, index / counts.length)}`);
    return count > 0 && svg("rect", { x: (index + 0.14) * step, width: 0.72 * step, y: HEIGHT - height, height }, title);
  });
  const label = `${counted(counts.reduce((sum, count) => sum + count), "passage")} since ${timeAt(report, 0)}`;
  return svg("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, preserveAspectRatio: "none", role: "img", "aria-label": label }, lived, bars);
}
