// The page's layout and its hash router.

import { alertsView } from "./alerts.js";
import { startNotifications } from "./notifications.js";
import { post } from "./api.js";
import { cameraView } from "./camera.js";
import { fill, h, set, write } from "./dom.js";
import { icon } from "./icons.js";
import { onKeys } from "./keys.js";
import { connection } from "./connection.js";
import { loginView } from "./login.js";
import { empty } from "./widgets.js";
import { systemView } from "./system.js";
import { showError, toasts } from "./toasts.js";
import { hasFault, wallView } from "./wall.js";

const main = h("main", { tabindex: -1 }, empty("clock", "Connecting", ""));
const banner = h("div.banner", { role: "alert" });
const tabs = [["#/", "camera", "Live"], ["#/alerts", "bell", "Alerts"], ["#/system", "pulse", "System"]].map(
  ([href, name, title]) => h("a", { href }, icon(name), title, h("b.count")),
);
const logout = h("button", { hidden: true, onclick: () => post("logout").then(() => location.reload(), showError) }, icon("leave"), "Log out");
let view = null;
let single = null;

function route() {
  if (!connection.status) return;
  view?.abort();
  const { signal } = (view = new AbortController());
  const [path, rest] = location.hash.split("?");
  const query = new URLSearchParams(rest);
  const chosen = Math.max(0, tabs.findIndex((tab) => tab.hash === path));
  const name = path === "#/camera" ? query.get("name") : single;
  const views = [() => (name ? cameraView(name, signal) : wallView(signal)), () => alertsView(query, signal), () => systemView(signal)];
  fill(main, views[chosen]());
  tabs.forEach((tab, index) => set(tab, { "aria-current": index === chosen && "page" }));
  scrollTo(0, 0);
  if (document.activeElement === document.body) main.focus({ preventScroll: true });
}

function update({ cameras, alerts, problem }) {
  if (!view) startNotifications();
  // A site with one camera has no need of a wall.
  if (single !== (single = cameras.length === 1 ? cameras[0].name : null) || !view) route();
  const waiting = Object.values(alerts.open).reduce((sum, count) => sum + count, 0);
  [waiting, cameras.filter(hasFault).length].forEach((count, index) => write(tabs[index + 1].lastChild, count > 99 ? "99+" : count || ""));
  write(banner, !connection.online ? "The connection is lost. Trying again…" : problem ? `Not healthy: ${problem}.` : "");
  document.title = `${connection.online ? (waiting ? `(${waiting}) ` : "") : "(offline) "}streamscene`;
  document.body.classList.toggle("offline", !connection.online);
  logout.hidden = !connection.about.locked;
}

function askToken() {
  view?.abort();
  fill(document.body, loginView());
  document.querySelector("input").focus();
}

const logo = h("img", { src: "static/icon.svg", alt: "streamscene" });
fill(document.body, h("nav", { "aria-label": "Views" }, logo, tabs, logout), h("div.content", banner, main), toasts);
addEventListener("hashchange", route);
onKeys(Object.fromEntries(tabs.map((tab, index) => [index + 1, () => (location.hash = tab.hash)])));
connection.listen(update);
connection.start(askToken);
