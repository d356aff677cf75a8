// One event in a dialog: its pictures, its video and its data.

import { address, get, post, refresher } from "./api.js";
import { fill, h, keyed, set } from "./dom.js";
import { clock, elapsed, eventText, eventTitle, hasVideo, kindTitle, sentence } from "./format.js";
import { icon } from "./icons.js";
import { connection } from "./connection.js";
import { cameraAddress, empty, iconButton } from "./widgets.js";
import { showError } from "./toasts.js";

const MAX_CHARACTERS = 500;

/** A number means something only within its journal, which the browser's cache must know. */
export const mediaUrl = (event, what) => address(`api/events/${event.seq}/${what}`, { journal: connection.about.journal });

const only = ({ seq, kind }) => ({ kind, after: seq - 1, before: seq + 1 });

export function acknowledge(event) {
  return post("acknowledge", only(event)).catch(showError);
}

export function openEvent(event) {
  const lifetime = new AbortController();
  const [stage, tabs, state, missing] = [h("div.media"), h("div.switches"), h("span.state"), h("div")];
  const button = h("button.primary", { onclick: () => acknowledge(event).then(() => dialog.close()) }, icon("check"), "Acknowledge");
  const dialog = h(
    "dialog.detail",
    { "aria-label": eventTitle(event), onclick: ({ target }) => target === dialog && dialog.close() },
    h("header", h("div", h("h2", eventTitle(event)), h("p", eventText(event))), iconButton("close", "Close", () => dialog.close())),
    stage,
    tabs,
    missing,
    dataTable(event),
    h("footer", state, h("a.button", { href: cameraAddress(event.camera), onclick: () => dialog.close() }, icon("camera"), "Watch live"), button),
  );
  const showTabs = keyed(tabs, (each) => each.seq, (each) => {
    const title = each.seq === event.seq && each.data.snapshot ? "Snapshot" : kindTitle(each.kind);
    const element = h("button.switch", { "aria-pressed": "false" }, title);
    element.onclick = () => {
      for (const tab of tabs.children) set(tab, { "aria-pressed": String(tab === element) });
      fill(stage, media(each, event));
    };
    return { element };
  });
  const update = (newer) => {
    const shown = [newer, ...newer.followers].filter((each) => each.data.snapshot || hasVideo(each));
    const done = newer.followers.find(({ kind }) => kind === "alert.acknowledged");
    showTabs(shown);
    if (!stage.firstChild) tabs.firstChild?.click();
    [stage.hidden, tabs.hidden, button.hidden] = [!shown.length, shown.length < 2, !newer.open];
    fill(state, done && [icon("check"), `Acknowledged ${clock(done.wall)}`]);
    const warnings = Object.values(connection.about.attachments).flatMap(({ title, failure }) => {
      const failed = newer.followers.find(({ kind }) => kind === failure);
      return failed ? [h("p.warning", `No ${title.toLowerCase()}: ${failed.data.reason}`)] : [];
    });
    fill(missing, warnings);
  };
  const refresh = refresher(() => get("events", only(event)), ({ events }) => events.forEach(update));
  let revision = connection.status.alerts.revision;
  const { journal } = connection.about;
  connection.listen(({ alerts }) => {
    // In another journal its number is another alert's.
    if (journal !== connection.about.journal) dialog.close();
    else if (revision !== (revision = alerts.revision)) refresh();
  }, lifetime.signal);
  dialog.onclose = () => {
    lifetime.abort();
    dialog.remove();
  };
  update(event);
  refresh();
  document.body.append(dialog);
  dialog.showModal();
}

function media(shown, event) {
  const gone = (what) => ({ target }) => target.replaceWith(empty("off", `The ${what} cannot be shown`, "It may be past its time."));
  if (hasVideo(shown)) {
    const name = kindTitle(shown.kind).toLowerCase();
    const video = h("video", { src: mediaUrl(shown, "video"), controls: true, autoplay: true, playsinline: true });
    const download = h("a.button", { href: mediaUrl(shown, "video"), download: `${name}-${shown.seq}.mp4` }, "Download");
    return [Object.assign(video, { muted: true, onerror: gone(name) }), download];
  }
  const image = h("img", { src: mediaUrl(shown, "snapshot"), alt: "The camera's picture at that moment", onerror: gone("picture") });
  const frame = h("div.frame", image);
  const [x, y] = Array.isArray(event.data.position) ? event.data.position : [];
  image.onload = () => {
    if (typeof x !== "number" || typeof y !== "number") return;
    frame.append(h("i.ring", { "--x": x / image.naturalWidth, "--y": y / image.naturalHeight }));
  };
  return frame;
}

function dataTable({ seq, kind, camera, wall, time, data }) {
  const own = Object.entries(data).filter(([key, value]) => value !== null && !["snapshot", "text"].includes(key));
  const rows = [["camera", camera], ["time", clock(wall)], ["stream time", elapsed(time)], ["event", `${kind} #${seq}`], ...own];
  return h(
    "dl",
    rows.map(([key, value]) => {
      const text = typeof value === "string" ? value : JSON.stringify(value, null, 1).replace(/\s*\n\s*/g, " ");
      return h("div", h("dt", sentence(key.replaceAll("_", " "))), h("dd", text.slice(0, MAX_CHARACTERS)));
    }),
  );
}
