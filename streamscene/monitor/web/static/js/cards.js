// A list of events that keeps itself up to date.

import { get, refresher } from "./api.js";
import { acknowledge, openEvent, mediaUrl } from "./detail.js";
import { fill, h, keyed, set, write } from "./dom.js";
import { clock, elapsed, eventText, eventTitle, hasVideo, kindTitle } from "./format.js";
import { icon } from "./icons.js";
import { connection } from "./connection.js";
import { empty } from "./widgets.js";

const POLL_MS = 3000;

/** `filter()` gives the query of api/events, and `loaded` gets each answer. `look` is a class of the list. */
export function eventList({ look, filter, nothing, loaded, withCamera = true }, signal) {
  const list = h(`ul.events.${look}`);
  const note = h("div");
  const show = keyed(list, (event) => `${connection.about.journal} ${event.seq}`, (event) => card(event, withCamera));
  const refresh = refresher(
    () => get("events", filter()),
    (answer) => {
      show(answer.events);
      fill(note, !answer.events.length && nothing());
      loaded?.(answer);
    },
    (error) => {
      seen = null;
      if (connection.online) fill(note, empty("warning", "The list cannot be read", error.message));
    },
  );
  let seen = null;
  connection.listen(({ alerts }) => {
    // The status tells of alerts alone, so a list of other events is read at intervals.
    // Retention changes the counts of open alerts, and not the revision.
    const now = `${connection.online} ${JSON.stringify(alerts)} ${filter().kind ? Math.floor(Date.now() / POLL_MS) : ""}`;
    if (now !== seen && connection.online) refresh();
    seen = now;
  }, signal);
  return { element: h("div.listing", list, note), refresh };
}

function card(event, withCamera) {
  const picture = h("span.thumb", icon(event.alert ? "warning" : "pulse"));
  if (event.data.snapshot) {
    picture.append(h("img", { src: mediaUrl(event, "thumbnail"), alt: "", loading: "lazy", onerror: (e) => e.target.remove() }));
  }
  const badge = h("span.badge-video");
  const when = h("time");
  const place = h("span.place", withCamera && h("b", event.camera), when);
  const words = h("span.words", h("strong", eventTitle(event)), h("span.text", { title: eventText(event) }, eventText(event)), place);
  const open = h("button.open", { onclick: () => openEvent(event) }, picture, words);
  const label = `Acknowledge ${eventTitle(event)} at ${event.camera}`;
  const tick = h("button.tick", { "aria-label": label, title: "Acknowledge" }, icon("check"));
  tick.onclick = () => {
    open.focus();
    acknowledge(event);
  };
  picture.append(badge);
  const element = h("li.event", { "data-seq": event.seq }, open, tick);
  return {
    element,
    update(newer) {
      event = newer;
      set(element, { "data-state": event.open ? "open" : event.alert ? "acknowledged" : "plain" });
      write(when, clock(event.wall) + (connection.camera(event.camera)?.live === false ? ` · at ${elapsed(event.time)}` : ""));
      tick.hidden = !event.open;
      const video = event.followers.find(hasVideo);
      badge.hidden = !video;
      if (video && !badge.firstChild) fill(badge, [icon("play"), kindTitle(video.kind)]);
    },
  };
}
