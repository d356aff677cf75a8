// Telling of each new alert. The cursor is a place in the journal, so a break in the connection loses none.

import { get, refresher } from "./api.js";
import { openEvent } from "./detail.js";
import { eventText, eventTitle } from "./format.js";
import { link } from "./link.js";
import { toast } from "./toasts.js";

const MOST = 3;

export function announceAlerts() {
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
