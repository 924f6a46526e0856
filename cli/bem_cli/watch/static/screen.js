// A camera's newest picture with its boxes. The two are swapped in together, so they always belong together.
import { address, get } from "./common.js";

function element(className, text = "") {
  return Object.assign(document.createElement("div"), { className, textContent: text });
}

function outline(event, box, kind, caption) {
  const [left, top, right, bottom] = box.map((value, i) => (100 * value) / (i % 2 ? event.height : event.width));
  const shape = element(`box ${kind}`);
  Object.assign(shape.style, {
    left: `${left}%`, top: `${top}%`, width: `${right - left}%`, height: `${bottom - top}%`,
  });
  shape.classList.toggle("at-top", top < 8);
  shape.classList.toggle("at-right", left > 65);
  shape.append(element("caption", caption));
  return shape;
}

function outlines(event) {
  const seen = [...event.suppressed, ...event.detections.filter((found) => !found.carried)];
  return [
    ...seen.map((b) => outline(event, b.box, "raw", `${b.label} ${b.raw_score.toFixed(2)}`)),
    ...event.suppressed.map((b) => outline(event, b.box, "suppressed", `${b.label}: ${b.reason}`)),
    ...event.detections.map((b) =>
      outline(event, b.box, "kept", `${b.label} ${b.score.toFixed(2)}${b.stationary ? ", still" : ""}`)),
  ];
}

/** Shows the newest frame, if there is a new one and it is still wanted, and returns its event. */
export async function refresh(screen, id, stillWanted = () => true) {
  const event = await get("event", { camera: id });
  if (!event || event.event_id === screen.firstElementChild?.dataset.frame) return event;
  const picture = new Image();
  picture.alt = "";
  const width = Math.max(Math.round(screen.clientWidth * Math.min(devicePixelRatio, 2)), 64);
  picture.src = address("picture", { frame: event.event_id, side: Math.min(width, 4096) });
  const shown = await picture.decode().then(() => picture, () => element("missing", "No picture in Kafka"));
  if (!stillWanted()) return null;
  const stage = element("stage");
  stage.dataset.frame = event.event_id;
  stage.style.setProperty("--ratio", event.width / event.height);
  stage.append(shown, ...outlines(event));
  screen.replaceChildren(stage);
  return event;
}
