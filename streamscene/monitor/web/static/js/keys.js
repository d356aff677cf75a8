// Keyboard shortcuts. They are off while the operator types or a dialog is open.

export const SHORTCUTS = [
  ["1 2 3", "Live, alerts, system"],
  ["← →", "The camera before or after"],
  ["B I T D F O P", "Boxes, ids, trails, depth, flows, forecasts, plugins"],
  ["Z", "Full screen"],
  ["Esc", "Close, or back to the wall"],
];

export function onKeys(actions, signal) {
  const listener = (event) => {
    const key = event.key?.length === 1 ? event.key.toLowerCase() : event.key;
    const busy = event.target.closest?.("input, select") || document.querySelector("dialog[open]");
    if (busy || event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(actions, key)) return;
    event.preventDefault();
    actions[key]();
  };
  document.addEventListener("keydown", listener, { signal });
}
