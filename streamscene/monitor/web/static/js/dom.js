// DOM helpers. Whatever is given as a child is text, never markup.

/** `h("a.card.wide", {href, onclick}, ...children)`. The attributes may be left out. */
export function h(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  if (children[0]?.constructor === Object) set(element, children.shift());
  element.append(...present(children));
  return element;
}

export function svg(tag, attributes, ...children) {
  const element = set(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes);
  element.append(...present(children));
  return element;
}

export function set(element, attributes) {
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
    else if (key.startsWith("--")) element.style.setProperty(key, value);
    else if (value === false || value == null) element.removeAttribute(key);
    else element.setAttribute(key, value === true ? "" : value);
  }
  return element;
}

export function fill(element, ...children) {
  element.replaceChildren(...present(children));
}

/** Leaves the same text alone, so that a selection lasts and a screen reader does not repeat it. */
export function write(element, text) {
  if (element.textContent !== String(text)) element.textContent = text;
}

/**
 * Gives a function that makes `parent` show a list. `make(item)` gives `{element, update, close}`, and rows
 * stay in place from one call to the next, with their focus and their pictures.
 */
export function keyed(parent, keyOf, make) {
  let rows = new Map();
  return (items) => {
    const old = rows;
    rows = new Map(items.map((item) => [keyOf(item), old.get(keyOf(item)) ?? make(item)]));
    for (const [key, row] of old) {
      if (rows.has(key)) continue;
      row.element.remove();
      row.close?.();
    }
    let place = parent.firstChild;
    for (const item of items) {
      const row = rows.get(keyOf(item));
      if (row.element === place) place = place.nextSibling;
      else parent.insertBefore(row.element, place);
      row.update?.(item);
    }
  };
}

function present(children) {
  return children.flat().filter((child) => child || child === 0);
}
