// What was hidden, and what turned out to be alive, for any time and camera.
import { get } from "./api.js";
import { showCards } from "./cards.js";
import { $, setText } from "./common.js";
import { clock, duration, isDate } from "./format.js";
import { link, param, setParams } from "./route.js";
import { askAbout } from "./verdict.js";

const form = $("#history form");
const DEFAULTS = { hours: "24", from: "", to: "", camera: "" };
const LATEST_MS = Number.MAX_SAFE_INTEGER;
let search = null;
let revealed = null;

function card(entry) {
  const picture = `data:image/jpeg;base64,${entry.crop}`;
  const hiddenFor = entry.hidden_s === null ? "" : ` after ${duration(entry.hidden_s)} hidden`;
  return {
    key: entry.event_id,
    picture,
    what: `${entry.label} ${entry.score.toFixed(2)}`,
    alive: entry.type === "revealed" ? `Alive${hiddenFor}` : entry.alive ? "Later seen to be alive" : "",
    camera: entry.camera_id,
    href: link({ camera: entry.camera_id }),
    when: clock(isDate(entry.ts_ms) ? entry.ts_ms : 1000 * entry.at),
    onReal: entry.alive ? null : () => askAbout(entry.camera_id, { ...entry, reason: "background" }, picture),
  };
}

/** Adds the next page to a section. The server may need several requests to find one. */
async function loadMore(section, query, cards, signal) {
  const [note, more] = [$(".note", section), $(".more", section)];
  more.hidden = true;
  setText(note, "Reading…");
  try {
    let page;
    do {
      page = await get("history", query, signal);
      query = { ...query, before: page.more };
    } while (page.more && !page.entries.length);
    cards = [...cards, ...page.entries.map(card)];
    showCards($(".gallery", section), cards);
    section.classList.toggle("found", cards.length > 0);
    setText(note, cards.length ? "" : note.dataset.none);
    more.hidden = !page.more;
  } catch (error) {
    if (signal.aborted) return;
    setText(note, `This list is not complete: ${error.message}`);
    more.hidden = false;
  }
  more.onclick = () => loadMore(section, query, cards, signal);
}

function range() {
  const ms = (field, unset) => (field.value ? Math.max(new Date(field.value).getTime(), 0) : unset);
  if (form.hours.value === "between") return { since: ms(form.from, 0), before: ms(form.to, LATEST_MS) };
  return { since: Math.max(Date.now() - 3600e3 * form.hours.value, 0), before: LATEST_MS };
}

function load() {
  search?.abort();
  search = new AbortController();
  $(".between", form).hidden = form.hours.value !== "between";
  const query = { ...range(), ...(form.camera.value && { camera: form.camera.value }) };
  for (const kind of ["revealed", "hidden"]) {
    $(`#${kind} .gallery`).replaceChildren();
    $(`#${kind}`).classList.remove("found");
    loadMore($(`#${kind}`), { ...query, kind }, [], search.signal);
  }
}

function offerCameras(ids) {
  const chosen = param("camera") ?? "";
  const names = [...new Set([chosen, ...ids])].filter(Boolean).sort(new Intl.Collator(undefined, { numeric: true }).compare);
  form.camera.replaceChildren(new Option("All cameras", ""), ...names.map((name) => new Option(name, name)));
  form.camera.value = chosen;
}

export function enter() {
  offerCameras([]);
  for (const [name, unset] of Object.entries(DEFAULTS)) form[name].value = param(name) ?? unset;
  form.hours.value ||= DEFAULTS.hours;
  revealed = null;
  load();
}

export const leave = () => search.abort();

export async function update(status) {
  const before = revealed;
  revealed = status.revealed;
  if (before !== null && revealed > before) load();
  if (before === null || status.recalling) offerCameras((await get("cameras")).map((camera) => camera.id));
}

form.addEventListener("change", () => {
  setParams(Object.fromEntries(new FormData(form)));
  load();
});
form.addEventListener("submit", (event) => {
  event.preventDefault();
  load();
});
