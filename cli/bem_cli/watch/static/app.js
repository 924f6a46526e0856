// Chooses the view, and keeps it fresh while the page can be seen.
import { get } from "./api.js";
import * as camera from "./camera.js";
import { $, sleep } from "./common.js";
import * as fleet from "./fleet.js";
import * as header from "./header.js";
import * as record from "./history.js";
import { param, setParams } from "./route.js";
import { signInFromAddress } from "./session.js";

const VIEWS = { fleet, camera, history: record };
const modes = $("#mode").form.elements.mode;
let current = null;

async function update() {
  try {
    const status = await get("status");
    header.show(status);
    await current.update(status);
  } catch (error) {
    header.showLost(error);
  }
}

async function repeat(step, ms) {
  for (;;) await Promise.all([document.hidden || step(), sleep(ms)]);
}

function showMode() {
  document.body.dataset.mode = modes.value;
  if (modes.value !== "both" || param("boxes")) setParams({ boxes: modes.value });
}

async function route() {
  if ((await signInFromAddress()) === false) header.askForToken();
  current?.leave();
  const name = param("view") === "history" ? "history" : param("camera") === null ? "fleet" : "camera";
  for (const other of Object.keys(VIEWS)) $(`#${other}`).hidden = other !== name;
  document.body.dataset.view = name;
  document.title = name === "camera" ? param("camera") : "bem-stream";
  modes.value = param("boxes") ?? modes.value;
  showMode();
  scrollTo(0, 0);
  current = VIEWS[name];
  current.enter();
  for (const back of document.querySelectorAll(".to-fleet")) back.href = fleet.lastAddress();
  update();
}

history.scrollRestoration = "manual";
$("#mode").addEventListener("change", showMode);
addEventListener("hashchange", route);
await route();
repeat(update, 1000);
repeat(() => current.updatePictures?.().catch(header.showLost), 150);
