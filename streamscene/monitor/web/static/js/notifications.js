// Toast notifications of new alerts, and of cameras that go down.

import { get, refresher } from "./api.js";
import { openEvent } from "./detail.js";
import { condition, eventText, eventTitle, isDown } from "./format.js";
import { connection } from "./connection.js";
import { cameraAddress } from "./widgets.js";
import { toast } from "./toasts.js";

const MAX_TOASTS = 3;

export function startNotifications() {
  notifyOfAlerts();
  let up = new Set();
  connection.listen(({ cameras }) => {
    for (const camera of cameras.filter((each) => up.has(each.name) && isDown(each))) {
      toast(`${camera.name} is down`, condition(camera).why, () => (location.hash = cameraAddress(camera.name)));
    }
    up = new Set(cameras.filter(({ status }) => status === "up").map(({ name }) => name));
  });
}

/** The cursor is a place in the journal, so a break in the connection loses none. */
function notifyOfAlerts() {
  let [journal, cursor] = [connection.about.journal, connection.about.last_seq];
  const catchUp = refresher(
    async () => [connection.status.alerts.latest, await get("events", { after: cursor, open: true, limit: MAX_TOASTS })],
    ([latest, { events, more }]) => {
      cursor = Math.max(cursor, latest, events[0]?.seq ?? 0);
      if (more) return toast("Several new alerts", "Open the list to see them all.", () => (location.hash = "#/alerts"));
      for (const event of events.reverse()) {
        toast(`${eventTitle(event)} at ${event.camera}`, eventText(event), () => openEvent(event));
      }
    },
  );
  connection.listen((status) => {
    if (journal !== connection.about.journal) [journal, cursor] = [connection.about.journal, 0];
    if (connection.online && status.alerts.latest > cursor) catchUp();
  });
}
