// A list of events that keeps itself up to date.

import { get, refresher } from "./api.js";
import { acknowledge, openEvent, pictureOf } from "./detail.js";
import { fill, h, keyed, set, write } from "./dom.js";
import { clock, elapsed, eventText, eventTitle } from "./format.js";
import { icon } from "./icons.js";
import { link } from "./link.js";
import { empty } from "./parts.js";

const POLL_MS = 3000;

/** `filter()` gives the query of api/events, and `loaded` gets each answer. `look` is a class of the list. */
export function eventList({ look, filter, nothing, loaded, withCamera = true }, signal) {
  const list = h(`ul.events.${look}`);
  const note = h("div");
  const show = keyed(list, (event) => `${link.about.journal} ${event.seq}`, (event) => card(event, withCamera));
  const refresh = refresher(
    () => get("events", filter()),
    (answer) => {
      show(answer.events);
      fill(note, !answer.events.length && nothing());
      loaded?.(answer);
    },
    (error) => {
      seen = null;
      if (link.online) fill(note, empty("warning", "The list cannot be read", error.message));
    },
  );
  let seen = null;
  link.listen(({ alerts }) => {
    // The status tells of alerts alone, so a list of other events is read at intervals.
    // Retention changes the counts of open alerts, and not the revision.
    const now = `${link.online} ${JSON.stringify(alerts)} ${filter().kind ? Math.floor(Date.now() / POLL_MS) : ""}`;
    if (now !== seen && link.online) refresh();
    seen = now;
  }, signal);
  return { element: h("div.listing", list, note), refresh };
}

function card(event, withCamera) {
  const picture = h("span.thumb", icon(event.alert ? "warning" : "pulse"));
  if (event.data.snapshot) {
    picture.append(h("img", { src: pictureOf(event, "thumbnail"), alt: "", loading: "lazy", onerror: (e) => e.target.remove() }));
  }
  const clip = h("span.clip", icon("play"), "Clip");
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
  picture.append(clip);
  const element = h("li.event", { "data-seq": event.seq }, open, tick);
  return {
    element,
    update(newer) {
      event = newer;
      set(element, { "data-state": event.open ? "open" : event.alert ? "acknowledged" : "plain" });
      write(when, clock(event.wall) + (link.camera(event.camera)?.live === false ? ` · at ${elapsed(event.time)}` : ""));
      tick.hidden = !event.open;
      clip.hidden = !event.followers.some(({ kind }) => kind === "clip.saved");
    },
  };
}
