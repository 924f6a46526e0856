// A camera's newest picture with its boxes. The two are swapped in together, so they always belong together.
import { address, get, isRetryDue } from "./api.js";
import { arrangeCaptions } from "./captions.js";
import { $, element, place, setText, sync } from "./common.js";

const REASONS = { duplicate: "double", ignored: "masked", size: "wrong size" };

/** Each has a key that lasts from frame to frame where it can, so that a click outlives a new picture. */
function outlines(event) {
  const outline = (kind, caption) => (found, index) => {
    const name = found.track_id ?? found.hidden_id ?? null;
    return { kind, found, caption: caption(found), key: `${kind} ${name === null ? index : `#${name}`}` };
  };
  const seen = [...event.suppressed, ...event.detections.filter((found) => !found.carried)];
  const all = [
    ...event.detections.map(outline("kept", (b) => `${b.label} ${b.score.toFixed(2)}${b.stationary ? ", still" : ""}`)),
    ...event.suppressed.map(outline("suppressed", (b) => `${b.label}: ${REASONS[b.reason] ?? b.reason}`)),
    ...seen.map(outline("raw", (b) => `${b.label} ${b.raw_score.toFixed(2)}`)),
  ];
  const isRepeat = (each, index) => all.findIndex((other) => other.key === each.key) < index;
  return all.map((each, index) => (isRepeat(each, index) ? { ...each, key: `${each.key} ${index}` } : each));
}

function drawBoxes(stage, event, tag) {
  const make = ({ kind }) => {
    const box = element(tag, `box ${kind}`);
    box.append(element("span", "caption"));
    return box;
  };
  sync($(".boxes", stage), event ? outlines(event) : [], (outline) => outline.key, make, (box, { found, caption }) => {
    const [left, top, right, bottom] = found.box.map((value, i) => value / (i % 2 ? event.height : event.width));
    place(box, [left, top, right, bottom]);
    box.style.zIndex = Math.round(1000 * (1 - (right - left) * (bottom - top))); // a small box can be reached
    box.found = { ...found, frame_id: event.event_id };
    box.ariaLabel = caption;
    setText(box.firstElementChild, caption);
  });
}

async function load(frame, screen) {
  const picture = element("img", "picture");
  picture.alt = "";
  const width = Math.max(Math.round(screen.clientWidth * Math.min(devicePixelRatio, 2)), 64);
  picture.src = address("picture", { frame, side: Math.min(width, 4096) });
  return picture.decode().then(() => picture, () => null);
}

/** Shows the newest frame, if there is a new one and it is still wanted, and returns its event. */
export async function refresh(screen, camera, stillWanted = () => true) {
  const event = camera.learning ? await get("event", { camera: camera.id }) : null;
  const frame = event?.event_id ?? camera.frame_id;
  const stage = $(".stage", screen);
  if (frame && (frame !== stage.frame || isRetryDue(stage.failedAt))) {
    const picture = await load(frame, screen);
    if (!stillWanted()) return null;
    Object.assign(stage, { frame, failedAt: picture ? Infinity : performance.now() });
    const ratio = event ? event.width / event.height : picture && picture.naturalWidth / picture.naturalHeight;
    if (ratio) stage.style.setProperty("--ratio", ratio);
    $(".picture", stage).replaceWith(picture ?? element("div", "picture missing", "No picture from Kafka"));
    drawBoxes(stage, event, stage.dataset.boxes);
  }
  arrangeCaptions(stage);
  return event;
}

export function clear(screen) {
  const stage = $(".stage", screen);
  stage.frame = null;
  $(".picture", stage).replaceWith(element("div", "picture"));
  drawBoxes(stage, null);
}
