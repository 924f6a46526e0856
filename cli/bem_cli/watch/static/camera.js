// One camera: its picture, what is being suppressed, and what has happened.
import { closeUp, get } from "./api.js";
import { showCards } from "./cards.js";
import { $, fill } from "./common.js";
import { clock, count, duration, isDate, percent, share } from "./format.js";
import { link, param } from "./route.js";
import * as screen from "./screen.js";
import * as setup from "./setup.js";
import { adviceFor, showState } from "./states.js";
import { askAbout } from "./verdict.js";

const view = $("#camera");
let camera = null;

const time = (ms) => (isDate(ms) ? clock(ms) : `at ${duration(ms / 1000)}`);

function happening({ type, zones, line, direction, dwell_s }) {
  if (type === "crossed") return `crossed ${line} ${direction}`;
  const where = zones.length ? `${type === "entered" || type === "exited" ? "" : " in"} ${zones.join(", ")}` : "";
  return `${type}${where}${dwell_s === null ? "" : `, ${duration(dwell_s)}`}`;
}

function refusals({ dead_letter: letter, dead_letters: refused, frames }) {
  if (!letter) return "";
  const lately = refused ? `In the last minute, ${refused} of ${count(refused + frames, "frame")} were refused. ` : "";
  return `${lately}Last refusal, ${clock(1000 * letter.at)}: ${letter.detail}`;
}

export function enter() {
  const id = param("camera");
  fill(view, { id });
  for (const anchor of view.querySelectorAll(".to-history")) anchor.href = link({ view: "history", camera: id });
  setup.enter(id);
}

export function leave() {
  camera = null;
  setup.leave();
  screen.clear($(".screen", view));
  for (const part of view.querySelectorAll(".gallery, [data-field]")) part.replaceChildren();
}

export async function update(status) {
  const id = param("camera");
  const news = await get("camera", { camera: id });
  if (view.hidden || id !== param("camera")) return;
  camera = news;
  if (!camera) return fill(view, { state: "", advice: "No message from this camera has been seen." });
  const scene = camera.scene_change;
  showState(view, camera);
  fill(view, {
    rate: camera.fps ? percent(share(camera)) : "–",
    fps: camera.fps ? camera.fps.toFixed(1) : "–",
    advice: adviceFor(camera),
    alive: camera.revealed ? `${count(camera.revealed, "hidden thing")} here turned out to be alive in the last 24 hours.` : "",
    scene: scene ? `Last scene change, ${clock(1000 * scene.at)}: ${scene.change.replace("_", " ")}.` : "",
    refused: refusals(camera),
  });
  $("[data-field=refused]", view).classList.toggle("trouble", camera.dead_letters > 0);
  $("#phantoms").dataset.empty = view.matches(".old") ? "Not known at present." : "Nothing is being suppressed.";
  showCards($("#phantoms"), camera.phantoms.map((place) => ({
    key: place.number,
    picture: closeUp(place),
    what: `${place.label} ${place.raw_score.toFixed(2)}`,
    why: "part of the background",
    onReal: () => askAbout(id, { ...place, reason: "background" }),
  })));
  showCards($("#events"), camera.events.map((event) => ({
    key: event.event_id,
    picture: closeUp(event),
    what: `${event.label} #${event.track_id}`,
    why: happening(event),
    when: time(event.ts_ms),
  })));
  setup.update(camera, status);
}

export async function updatePictures() {
  if (!camera) return;
  const { id } = camera;
  const isWanted = () => id === camera?.id;
  const event = await screen.refresh($(".screen", view), camera, isWanted);
  if (!isWanted()) return;
  fill(view, { similarity: event?.similarity?.toFixed(2) ?? "–", time: event ? time(event.ts_ms) : "–" });
}

$(".boxes", view).addEventListener("click", ({ target }) => askAbout(camera.id, target.closest(".box").found));
