// Everything from the topics enters the page through textContent, so it stays text.

export const $ = (selector, root = document) => root.querySelector(selector);
export const clone = (id) => $(`#${id}`).content.firstElementChild.cloneNode(true);
export const sleep = (ms) => new Promise((wake) => setTimeout(wake, ms));

export function element(tag, className, text = "") {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

export function setText(target, text) {
  if (target.textContent !== String(text)) target.textContent = text;
}

export function fill(root, fields) {
  for (const [name, value] of Object.entries(fields)) setText($(`[data-field=${name}]`, root), value);
}

/** Puts an element at a point or over a box, given in shares of its parent. */
export function place(target, [left, top, right, bottom]) {
  const size = right === undefined ? {} : { width: right - left, height: bottom - top };
  for (const [name, share] of Object.entries({ left, top, ...size })) target.style[name] = `${100 * share}%`;
  return target;
}

/** Makes `parent` hold one element for each item, in order. Elements that stay are kept, with their pictures. */
export function sync(parent, items, keyOf, make, update) {
  const known = new Map([...parent.children].map((child) => [child.dataset.key, child]));
  const wanted = new Map(items.map((item, index) => [String(keyOf(item, index)), item]));
  for (const [key, child] of known) if (!wanted.has(key)) child.remove();
  let next = parent.firstElementChild;
  for (const [key, item] of wanted) {
    const child = known.get(key) ?? make(item);
    child.dataset.key = key;
    update(child, item);
    if (child === next) next = next.nextElementSibling;
    else parent.insertBefore(child, next);
  }
}
