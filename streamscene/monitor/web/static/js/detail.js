// One event in a dialog: its pictures, its clip and its data.

import { address, get, post, refresher } from "./api.js";
import { fill, h, keyed, set } from "./dom.js";
import { clock, elapsed, eventText, eventTitle, kindTitle, sentence } from "./format.js";
import { icon } from "./icons.js";
import { link } from "./link.js";
import { cameraAddress, empty, iconButton } from "./parts.js";
import { complain } from "./toasts.js";

const MOST_LETTERS = 500;

/** A number means something only within its journal, which the browser's cache must know. */
export const pictureOf = (event, what) => address(`api/events/${event.seq}/${what}`, { journal: link.about.journal });

const only = ({ seq, kind }) => ({ kind, after: seq - 1, before: seq + 1 });

export function acknowledge(event) {
  return post("acknowledge", only(event)).catch(complain);
}

export function openEvent(event) {
  const life = new AbortController();
  const [stage, tabs, state, missing] = [h("div.evidence"), h("div.switches"), h("span.state"), h("div")];
  const button = h("button.primary", { onclick: () => acknowledge(event).then(() => dialog.close()) }, icon("check"), "Acknowledge");
  const dialog = h(
    "dialog.detail",
    { "aria-label": eventTitle(event), onclick: ({ target }) => target === dialog && dialog.close() },
    h("header", h("div", h("h2", eventTitle(event)), h("p", eventText(event))), iconButton("close", "Close", () => dialog.close())),
    stage,
    tabs,
    missing,
    facts(event),
    h("footer", state, h("a.button", { href: cameraAddress(event.camera), onclick: () => dialog.close() }, icon("camera"), "Watch live"), button),
  );
  const showTabs = keyed(tabs, (each) => each.seq, (each) => {
    const title = each.seq === event.seq && each.data.snapshot ? "Snapshot" : kindTitle(each.kind);
    const element = h("button.switch", { "aria-pressed": "false" }, title);
    element.onclick = () => {
      for (const tab of tabs.children) set(tab, { "aria-pressed": String(tab === element) });
      fill(stage, evidence(each, event));
    };
    return { element };
  });
  const update = (newer) => {
    const shown = [newer, ...newer.followers].filter(({ kind, data }) => data.snapshot || kind === "clip.saved");
    const done = newer.followers.find(({ kind }) => kind === "alert.acknowledged");
    showTabs(shown);
    if (!stage.firstChild) tabs.firstChild?.click();
    [stage.hidden, tabs.hidden, button.hidden] = [!shown.length, shown.length < 2, !newer.open];
    fill(state, done && [icon("check"), `Acknowledged ${clock(done.wall)}`]);
    const failed = newer.followers.find(({ kind }) => kind === "clip.failed");
    fill(missing, failed && h("p.warning", `No clip: ${failed.data.reason}`));
  };
  const refresh = refresher(() => get("events", only(event)), ({ events }) => events.forEach(update));
  let revision = link.status.alerts.revision;
  const { journal } = link.about;
  link.listen(({ alerts }) => {
    // In another journal its number is another alert's.
    if (journal !== link.about.journal) dialog.close();
    else if (revision !== (revision = alerts.revision)) refresh();
  }, life.signal);
  dialog.onclose = () => {
    life.abort();
    dialog.remove();
  };
  update(event);
  refresh();
  document.body.append(dialog);
  dialog.showModal();
}

function evidence(shown, event) {
  const gone = (what) => ({ target }) => target.replaceWith(empty("off", `The ${what} cannot be shown`, "It may be past its time."));
  if (shown.kind === "clip.saved") {
    const video = h("video", { src: pictureOf(shown, "clip"), controls: true, autoplay: true, playsinline: true });
    const download = h("a.button", { href: pictureOf(shown, "clip"), download: `clip-${shown.seq}.mp4` }, "Download");
    return [Object.assign(video, { muted: true, onerror: gone("clip") }), download];
  }
  const image = h("img", { src: pictureOf(shown, "snapshot"), alt: "The camera's picture at that moment", onerror: gone("picture") });
  const frame = h("div.frame", image);
  const [x, y] = Array.isArray(event.data.position) ? event.data.position : [];
  image.onload = () => {
    if (typeof x !== "number" || typeof y !== "number") return;
    frame.append(h("i.ring", { "--x": x / image.naturalWidth, "--y": y / image.naturalHeight }));
  };
  return frame;
}

function facts({ seq, kind, camera, wall, time, data }) {
  const own = Object.entries(data).filter(([key, value]) => value !== null && !["snapshot", "text"].includes(key));
  const rows = [["camera", camera], ["time", clock(wall)], ["stream time", elapsed(time)], ["event", `${kind} #${seq}`], ...own];
  return h(
    "dl",
    rows.map(([key, value]) => {
      const text = typeof value === "string" ? value : JSON.stringify(value, null, 1).replace(/\s*\n\s*/g, " ");
      return h("div", h("dt", sentence(key.replaceAll("_", " "))), h("dd", text.slice(0, MOST_LETTERS)));
    }),
  );
}
