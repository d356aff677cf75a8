// Short notices in a corner.

import { h } from "./dom.js";
import { icon } from "./icons.js";

const SHOWN_MS = 8000;
const MAX_TOASTS = 3;

export const toasts = h("div.toasts", { role: "log", "aria-label": "Notices" });

export function toast(title, text, onclick) {
  const element = h("button.toast", icon("warning"), h("span", h("strong", title), h("span", text)));
  element.onclick = () => {
    element.remove();
    onclick?.();
  };
  [...toasts.children].find((each) => each.textContent === element.textContent)?.remove();
  toasts.append(element);
  if (toasts.children.length > MAX_TOASTS) toasts.firstChild.remove();
  setTimeout(() => element.remove(), SHOWN_MS);
}

export function showError(error) {
  toast("That did not work", error.message);
}
