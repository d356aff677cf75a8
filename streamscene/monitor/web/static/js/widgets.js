// Widgets that several views share.

import { h, set, write } from "./dom.js";
import { condition } from "./format.js";
import { icon } from "./icons.js";

export const cameraAddress = (name) => `#/camera?${new URLSearchParams({ name })}`;

export function badge() {
  const element = h("span.badge");
  return {
    element,
    update(camera) {
      const { status, word } = condition(camera);
      write(set(element, { "data-status": status }), word);
    },
  };
}

export function iconButton(name, label, onclick) {
  return h("button.plain", { "aria-label": label, title: label, onclick }, icon(name));
}

export function panel(title, aside, ...body) {
  return h("section.panel", h("header", h("h2", title), aside), ...body);
}

export function empty(name, title, text) {
  return h("div.empty", icon(name), h("strong", title), h("span", text));
}

export function searchBox(label, oninput) {
  return h("input.search", { type: "search", placeholder: label, "aria-label": label, oninput });
}

export const matches = (name, box) => name.toLowerCase().includes(box.value.trim().toLowerCase());
