// Everything from the topics enters the page through textContent, so it stays text.

export const $ = (selector, root = document) => root.querySelector(selector);
export const clone = (id) => $(`#${id}`).content.firstElementChild.cloneNode(true);
export const address = (path, query = {}) => `api/${path}?${new URLSearchParams(query)}`;
export const sleep = (ms) => new Promise((wake) => setTimeout(wake, ms));
export const clock = (ms) => new Date(ms).toLocaleTimeString([], { hourCycle: "h23" });

export async function get(path, query) {
  const response = await fetch(address(path, query), { signal: AbortSignal.timeout(10000) });
  if (response.status === 404) return null;
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

export function fill(root, fields) {
  for (const [name, value] of Object.entries(fields)) {
    const element = $(`[data-field=${name}]`, root);
    if (element.textContent !== String(value)) element.textContent = value;
  }
}

/** Makes `parent` hold one element for each item, in order. Elements that stay are kept, with their pictures. */
export function sync(parent, items, keyOf, make, update) {
  const known = new Map([...parent.children].map((element) => [element.dataset.key, element]));
  const keys = new Set(items.map(keyOf));
  for (const [key, element] of known) if (!keys.has(key)) element.remove();
  let next = parent.firstElementChild;
  for (const item of items) {
    const element = known.get(keyOf(item)) ?? make(item);
    element.dataset.key = keyOf(item);
    update(element, item);
    if (element === next) next = next.nextElementSibling;
    else parent.insertBefore(element, next);
  }
}

export function duration(seconds) {
  if (seconds < 120) return `${seconds} s`;
  return seconds < 7200 ? `${Math.round(seconds / 60)} min` : `${Math.round(seconds / 3600)} h`;
}

export const share = ({ kept, suppressed }) => suppressed / (kept + suppressed);
export const percent = (part) => (Number.isFinite(part) ? `${Math.round(part * 100)}%` : "–");

export function showState(root, camera) {
  root.dataset.state = camera.state;
  const silence = camera.state === "silent" ? ` ${duration(camera.silent_s)}` : "";
  fill(root, { id: camera.id, state: camera.state.replace("_", " ") + silence });
}
