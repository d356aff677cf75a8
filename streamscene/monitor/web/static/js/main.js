// The page's frame, and the choice of view by the address.

import { alertsView } from "./alerts.js";
import { announce } from "./announce.js";
import { post } from "./api.js";
import { cameraView } from "./camera.js";
import { fill, h, set, write } from "./dom.js";
import { icon } from "./icons.js";
import { onKeys } from "./keys.js";
import { link } from "./link.js";
import { loginView } from "./login.js";
import { empty } from "./parts.js";
import { systemView } from "./system.js";
import { complain, toasts } from "./toasts.js";
import { isTroubled, wallView } from "./wall.js";

const main = h("main", { tabindex: -1 }, empty("clock", "Connecting", ""));
const banner = h("div.banner", { role: "alert" });
const tabs = [["#/", "camera", "Live"], ["#/alerts", "bell", "Alerts"], ["#/system", "pulse", "System"]].map(
  ([href, name, title]) => h("a", { href }, icon(name), title, h("b.count")),
);
const logout = h("button", { hidden: true, onclick: () => post("logout").then(() => location.reload(), complain) }, icon("leave"), "Log out");
let view = null;
let single = null;

function route() {
  if (!link.status) return;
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
  if (!view) announce();
  // A site with one camera has no need of a wall.
  if (single !== (single = cameras.length === 1 ? cameras[0].name : null) || !view) route();
  const waiting = Object.values(alerts.open).reduce((sum, count) => sum + count, 0);
  [waiting, cameras.filter(isTroubled).length].forEach((count, index) => write(tabs[index + 1].lastChild, count > 99 ? "99+" : count || ""));
  write(banner, !link.online ? "The connection is lost. Trying again…" : problem ? `Not healthy: ${problem}.` : "");
  document.title = `${link.online ? (waiting ? `(${waiting}) ` : "") : "(offline) "}streamscene`;
  document.body.classList.toggle("offline", !link.online);
  logout.hidden = !link.about.locked;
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
link.listen(update);
link.start(askToken);
