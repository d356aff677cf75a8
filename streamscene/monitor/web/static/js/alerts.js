// The view of alerts and of the journal's history. Its filters are in the address, so they can be bookmarked.

import { address, get, post, refresher } from "./api.js";
import { eventList } from "./cards.js";
import { h, keyed, set, write } from "./dom.js";
import { kindTitle } from "./format.js";
import { icon } from "./icons.js";
import { connection } from "./connection.js";
import { empty } from "./widgets.js";
import { showError } from "./toasts.js";

const PAGE = 36;
const KINDS_MS = 5000;
const PERIODS = [["", "Any time"], ["3600", "Last hour"], ["86400", "Last 24 hours"], ["604800", "Last 7 days"], ["custom", "From … to …"]];

export function alertsView(query, signal) {
  const pages = [];
  let shown = [];
  const changed = () => {
    pages.length = 0;
    const values = Object.fromEntries(Object.entries(controls).map(([key, control]) => [key, control.value]));
    history.replaceState(null, "", address("#/alerts", values));
    showRange();
    list.refresh();
  };
  const controls = {
    camera: choice("Camera", query.get("camera"), changed),
    kind: choice("Kind", query.get("kind"), changed),
    open: choice("State", query.get("open"), changed, [["", "Any state"], ["true", "Not acknowledged"]]),
    period: choice("Time", query.get("period"), changed, PERIODS),
    from: h("input", { type: "datetime-local", "aria-label": "From", value: query.get("from"), onchange: changed }),
    to: h("input", { type: "datetime-local", "aria-label": "To", value: query.get("to"), onchange: changed }),
  };
  const showRange = () => (controls.from.hidden = controls.to.hidden = controls.period.value !== "custom");
  const filter = () => {
    const { camera, kind, open, period, from, to } = controls;
    const moment = (input, slack) => (!input.hidden && input.value ? new Date(input.value) / 1000 + slack : undefined);
    const start = Number(period.value) ? connection.now - period.value : moment(from, 0);
    return { camera: camera.value || undefined, kind: kind.value || undefined, open: open.value || undefined, start, end: moment(to, 60) };
  };

  // Only what the operator could have seen: not an alert that comes a moment after the click.
  const all = h("button", { onclick: () => post("acknowledge", { ...filter(), before: shown[0].seq + 1 }).catch(showError) }, icon("check"), "Acknowledge all");
  const turn = (change) => () => {
    change();
    list.refresh();
    scrollTo(0, 0);
  };
  const newer = h("button", { onclick: turn(() => pages.pop()) }, icon("back"), "Newer");
  const older = h("button", { onclick: turn(() => pages.push(shown.at(-1).seq)) }, "Older", icon("next"));
  const pager = h("div.pager", { hidden: true }, newer, older);
  const summary = h("p");
  showRange();
  const list = eventList(
    {
      look: "grid",
      filter: () => ({ ...filter(), limit: PAGE, before: pages.at(-1) }),
      nothing: () =>
        Object.values(filter()).some(Boolean)
          ? empty("bell", "Nothing matches", "Try a longer time, or another camera or kind.")
          : empty("bell", "No alerts yet", "They appear here the moment they happen, each with its picture."),
      loaded({ events, more }) {
        shown = events;
        [newer.disabled, older.disabled, pager.hidden] = [!pages.length, !more, !pages.length && !more];
        all.disabled = !events.length || !(events.some((event) => event.open) || (more && waiting()));
      },
    },
    signal,
  );
  const waiting = () => Object.values(connection.status.alerts.open).reduce((sum, count) => sum + count, 0);
  connection.listen(({ cameras }) => {
    controls.camera.offer([["", "All cameras"], ...cameras.map(({ name }) => [name, name])]);
    write(summary, waiting() ? `${waiting().toLocaleString()} to acknowledge` : "Nothing to acknowledge");
  }, signal);
  const offerKinds = (kinds) => controls.kind.offer([["", "Alerts"], ["*", "All events"], ...kinds.map((kind) => [kind, kindTitle(kind)])]);
  offerKinds([]);
  const loadKinds = refresher(() => get("kinds"), offerKinds);
  const timer = setInterval(() => connection.online && !document.hidden && loadKinds(), KINDS_MS);
  signal.addEventListener("abort", () => clearInterval(timer));
  loadKinds();
  all.disabled = true;
  return h(
    "div.view",
    h("header.bar", h("h1", "Alerts"), summary, all),
    h("div.filters", { role: "search" }, Object.values(controls)),
    list.element,
    pager,
  );
}

/** A select whose `offer` changes the options. The chosen one stays, even if it is no longer among them. */
function choice(label, first, onchange, options = []) {
  const select = h("select", { "aria-label": label, onchange });
  const show = keyed(select, ([value]) => value, ([value]) => {
    const element = h("option");
    return { element: set(element, { value }), update: ([, text]) => write(element, text) };
  });
  select.offer = (offered) => {
    const chosen = select.options.length ? select.value : (first ?? "");
    show(offered.some(([value]) => value === chosen) ? offered : [...offered, [chosen, chosen]]);
    if (select.value !== chosen) select.value = chosen;
  };
  select.offer(options);
  return select;
}
