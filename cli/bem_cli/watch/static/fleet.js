// The grid of cameras. Only tiles that can be seen fetch pictures, so hundreds cost no more than a screenful.
import { $, clone, fill, get, percent, share, showState, sync } from "./common.js";
import { refresh } from "./screen.js";

const inView = new Set();
const observer = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) inView[isIntersecting ? "add" : "delete"](target);
});
const natural = new Intl.Collator(undefined, { numeric: true });
const troubled = (camera) => ["silent", "unreadable"].includes(camera.state);
let cameras = [];

function makeTile(camera) {
  const tile = clone("tile");
  tile.href = `#${new URLSearchParams({ camera: camera.id })}`;
  tile.title = camera.id;
  observer.observe(tile);
  return tile;
}

function updateTile(tile, camera) {
  const wanted = $("#search").value.trim().toLowerCase();
  tile.hidden = !`${camera.id}\n${camera.state.replace("_", " ")}`.toLowerCase().includes(wanted);
  showState(tile, camera);
  const rate = share(camera);
  fill(tile, {
    rate: Number.isNaN(rate) ? "no detections" : `${percent(rate)} suppressed`,
    fps: `${camera.fps.toFixed(1)} fps`,
  });
  $(".bar", tile).classList.toggle("idle", Number.isNaN(rate));
  $(".bar div", tile).style.width = `${100 * (rate || 0)}%`;
}

export function draw() {
  const total = (name) => cameras.reduce((sum, camera) => sum + camera[name], 0);
  const needLook = cameras.filter(troubled).length;
  fill($(".overview"), {
    cameras: cameras.length,
    troubled: needLook,
    fps: total("fps").toFixed(total("fps") < 100 ? 1 : 0),
    rate: percent(share({ kept: total("kept"), suppressed: total("suppressed") })),
  });
  $("[data-field=troubled]").classList.toggle("trouble", needLook > 0);
  sync($("#grid"), cameras, (camera) => camera.id, makeTile, updateTile);
  $("#grid").classList.toggle("many", cameras.length > 12);
  $("#empty").hidden = Boolean($(".tile:not([hidden])"));
  $("#empty").textContent = cameras.length
    ? "No camera matches."
    : "No events yet. A camera appears here once bem run has handled its first frame.";
}

export async function update() {
  cameras = await get("cameras");
  cameras.sort((a, b) => troubled(b) - troubled(a) || natural.compare(a.id, b.id));
  draw();
}

/** Refreshes the tiles in view that have waited longest. */
export async function updatePictures() {
  const due = [...inView].sort((a, b) => (a.refreshed ?? 0) - (b.refreshed ?? 0)).slice(0, 4);
  await Promise.all(due.map((tile) => {
    tile.refreshed = performance.now();
    return refresh($(".screen", tile), tile.dataset.key);
  }));
}
