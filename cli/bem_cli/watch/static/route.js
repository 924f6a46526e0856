// All that a view shows is in the address, so it outlasts a reload and can be shared.

export const param = (name) => new URLSearchParams(location.hash.slice(1)).get(name);
export const link = (params) => `#${new URLSearchParams(params)}`;

/** Changes the address without adding to the browser's history. An empty value is left out. */
export function setParams(changes) {
  const params = new URLSearchParams(location.hash.slice(1));
  for (const [name, value] of Object.entries(changes)) value ? params.set(name, value) : params.delete(name);
  history.replaceState(null, "", link(params));
}
