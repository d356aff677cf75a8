// Telling of new alerts, and of cameras that are lost.

import { get, refresher } from "./api.js";
import { openEvent } from "./detail.js";
import { condition, eventText, eventTitle, isDown } from "./format.js";
import { link } from "./link.js";
import { cameraAddress } from "./parts.js";
import { toast } from "./toasts.js";

const MOST = 3;

export function announce() {
  announceAlerts();
  let up = new Set();
  link.listen(({ cameras }) => {
    for (const camera of cameras.filter((each) => up.has(each.name) && isDown(each))) {
      toast(`${camera.name} is down`, condition(camera).why, () => (location.hash = cameraAddress(camera.name)));
    }
    up = new Set(cameras.filter(({ status }) => status === "up").map(({ name }) => name));
  });
}

/** The cursor is a place in the journal, so a break in the connection loses none. */
function announceAlerts() {
  let [journal, cursor] = [link.about.journal, link.about.last_seq];
  const catchUp = refresher(
    async () => [link.status.alerts.latest, await get("events", { after: cursor, open: true, limit: MOST })],
    ([latest, { events, more }]) => {
      cursor = Math.max(cursor, latest, events[0]?.seq ?? 0);
      if (more) return toast("Several new alerts", "Open the list to see them all.", () => (location.hash = "#/alerts"));
      for (const event of events.reverse()) {
        toast(`${eventTitle(event)} at ${event.camera}`, eventText(event), () => openEvent(event));
      }
    },
  );
  link.listen((status) => {
    if (journal !== link.about.journal) [journal, cursor] = [link.about.journal, 0];
    if (link.online && status.alerts.latest > cursor) catchUp();
  });
}
