// The grid of cameras. Only tiles that can be seen fetch pictures, so hundreds cost no more than a screenful.
import { get } from "./api.js";
import { $, clone, fill, setText, sync } from "./common.js";
import { count, percent, share } from "./format.js";
import { link, param, setParams } from "./route.js";
import { refresh } from "./screen.js";
import { isTroubled, showState } from "./states.js";

const view = $("#fleet");
const inView = new Set();
const observer = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) inView[isIntersecting ? "add" : "delete"](target);
});
const natural = new Intl.Collator(undefined, { numeric: true });
const needsLook = (camera) => isTroubled(camera) || camera.revealed > 0;
let cameras = [];
let scrolledTo = 0;

const filters = () => ({ find: $("#search").value, state: $("#state").value });
export const lastAddress = () => link(Object.entries(filters()).filter(([, value]) => value));

function isWanted(camera) {
  const { find, state } = filters();
  const inState = state === "trouble" ? needsLook(camera) : !state || camera.state === state;
  return inState && camera.id.toLowerCase().includes(find.trim().toLowerCase());
}

function makeTile(camera) {
  const tile = clone("tile");
  tile.href = link({ camera: camera.id });
  tile.title = camera.id;
  observer.observe(tile);
  return tile;
}

function updateTile(tile, camera) {
  tile.camera = camera;
  tile.hidden = !isWanted(camera);
  showState(tile, camera);
  const rate = camera.fps ? share(camera) : NaN;
  const refused = camera.sending && camera.dead_letters / (camera.dead_letters + camera.frames);
  fill(tile, {
    rate: Number.isFinite(rate) ? `${percent(rate)} suppressed` : camera.fps ? "no detections" : "",
    fps: camera.fps ? `${camera.fps.toFixed(1)} fps` : "",
    refused: refused >= 0.01 ? `${percent(refused)} of frames refused` : "",
    revealed: camera.revealed ? `${camera.revealed} hidden, then alive` : "",
  });
  $(".bar", tile).classList.toggle("idle", Number.isNaN(rate));
  $(".bar div", tile).style.width = `${100 * (rate || 0)}%`;
}

function draw() {
  const total = (name) => cameras.reduce((sum, camera) => sum + camera[name], 0);
  const needLook = cameras.filter(needsLook).length;
  fill($(".overview"), {
    cameras: cameras.length,
    troubled: needLook,
    fps: total("fps").toFixed(total("fps") < 100 ? 1 : 0),
    rate: percent(share({ kept: total("kept"), suppressed: total("suppressed") })),
  });
  $("[data-field=troubled]").classList.toggle("trouble", needLook > 0);
  sync($("#grid"), cameras, (camera) => camera.id, makeTile, updateTile);
  $("#grid").classList.toggle("many", cameras.length > 12);
  const none = "No events yet. A camera appears here once bem run has handled its first frame.";
  setText($("#empty"), $(".tile:not([hidden])") ? "" : cameras.length ? "No camera matches." : none);
}

export function enter() {
  $("#search").value = param("find") ?? "";
  $("#state").value = param("state") ?? "";
  if (cameras.length) draw();
  scrollTo(0, scrolledTo);
}

export function leave() {
  scrolledTo = scrollY;
}

export async function update({ revealed, recalling }) {
  cameras = await get("cameras");
  cameras.sort((a, b) => needsLook(b) - needsLook(a) || natural.compare(a.id, b.id));
  fill(view, {
    alive: revealed ? `${count(revealed, "hidden thing")} turned out to be alive in the last 24 hours.` : "",
    recalling: recalling ? "Still reading older events, so cameras that died long ago may be missing." : "",
  });
  draw();
}

/** Refreshes the tiles in view that have waited longest. */
export async function updatePictures() {
  const due = [...inView].sort((a, b) => (a.refreshed ?? 0) - (b.refreshed ?? 0)).slice(0, 4);
  await Promise.all(due.map((tile) => {
    tile.refreshed = performance.now();
    return refresh($(".screen", tile), tile.camera);
  }));
}

$(".filters", view).addEventListener("input", () => {
  setParams(filters());
  draw();
});
