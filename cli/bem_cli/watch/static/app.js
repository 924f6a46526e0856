// Chooses the view, and keeps it fresh while the page can be seen.
import * as camera from "./camera.js";
import { $, sleep } from "./common.js";
import * as fleet from "./fleet.js";

const current = () => (camera.selected() === null ? fleet : camera);

function report(error) {
  $("#offline").hidden = !error;
  $("#offline").textContent = error ? `Not live: what you see is old. ${error.message}` : "";
  document.body.classList.toggle("offline", Boolean(error));
}

const update = () => current().update().then(() => report(null), report);

async function repeat(step, ms) {
  for (;;) await Promise.all([document.hidden || step(), sleep(ms)]);
}

function route() {
  $("#fleet").hidden = $("#search").hidden = current() !== fleet;
  $("#camera").hidden = current() !== camera;
  document.title = camera.selected() ?? "bem-stream";
  camera.clear();
  update();
}

const showMode = () => (document.body.dataset.mode = $("#mode :checked").value);
$("#mode").addEventListener("change", showMode);
$("#search").addEventListener("input", fleet.draw);
addEventListener("hashchange", route);
showMode();
route();
repeat(update, 1000);
repeat(() => current().updatePictures().catch(report), 150);
