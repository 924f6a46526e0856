// One camera: its picture, what is being suppressed, and what has arrived.
import { $, address, clock, clone, duration, fill, get, percent, share, showState, sync } from "./common.js";
import { refresh } from "./screen.js";

const view = $("#camera");
const ADVICE = {
  warming_up: "It is learning its background. Until it has, nothing is taken for background.",
  relearning: "The scene has changed. Until it is learned, what is in doubt is reported.",
  silent: "No event has come for a while, so this picture is old. Check the camera and the service.",
  unreadable: "No frame of this camera could be read.",
};
const REASONS = {
  background: "part of the background",
  duplicate: "a second box on it",
  ignored: "in an ignored region",
  size: "outside the size limits",
};

export const selected = () => new URLSearchParams(location.hash.slice(1)).get("camera");

function updateCard(card, item, fields) {
  const source = address("picture", { frame: item.frame_id, box: item.box.join(), side: 256 });
  if ($("img", card).getAttribute("src") !== source) $("img", card).src = source;
  fill(card, fields);
}

export function clear() {
  for (const part of view.querySelectorAll(".screen, .gallery, [data-field]")) part.replaceChildren();
}

export async function update() {
  const id = selected();
  const camera = await get("camera", { camera: id });
  if (id !== selected()) return;
  if (!camera) return fill(view, { id, advice: "No message from this camera has been seen." });
  const { scene_change: scene, dead_letter: letter } = camera;
  showState(view, camera);
  fill(view, {
    rate: percent(share(camera)),
    fps: camera.fps.toFixed(1),
    advice: ADVICE[camera.state] ?? "",
    scene: scene ? `Last scene change: ${scene.change.replace("_", " ")}, at ${clock(scene.ts_ms)}.` : "",
    refused: letter ? `Frames refused: ${camera.totals.dead_letters}. The last: ${letter.detail}` : "",
  });
  sync($("#phantoms"), camera.phantoms, (item) => String(item.number), () => clone("card"), (card, item) =>
    updateCard(card, item, {
      what: `${item.label} ${item.raw_score.toFixed(2)}`,
      why: REASONS[item.reason] ?? item.reason,
      when: `${item.count} ${item.count > 1 ? "times" : "time"}, ${item.age_s < 5 ? "now" : `${duration(item.age_s)} ago`}`,
    }));
  sync($("#arrivals"), camera.arrivals, (item) => item.event_id, () => clone("card"), (card, item) =>
    updateCard(card, item, {
      what: `${item.label} #${item.track_id}`,
      why: item.zones.join(", "),
      when: clock(item.ts_ms),
    }));
}

export async function updatePictures() {
  const id = selected();
  const event = await refresh($(".screen", view), id, () => id === selected());
  if (event) fill(view, { similarity: event.similarity?.toFixed(2) ?? "–", time: clock(event.ts_ms) });
}
