// What operators have set for a camera: its layout and its marks.
import { command, get } from "./api.js";
import { $, clone, element, fill, setText, sync } from "./common.js";
import * as editor from "./editor.js";
import { clock, duration, isDate } from "./format.js";
import { KINDS, drawShapes, toShapes } from "./shapes.js";

const panel = $("#setup");
const overlay = $("#camera .overlay");
const SOURCES = {
  settings: "This layout comes from the settings. One that is saved here replaces it.",
  command: "This layout was saved here or sent by command. It replaces that of the settings, which is not used.",
};
/** Of the camera in view. */
let visit = null;

function describe({ kind, name, loiter_s }) {
  return `${KINDS[kind]} ${name}${loiter_s ? `, loitering after ${duration(loiter_s)}` : ""}`;
}

function updateMark(row, { mark_id, verdict, label, ts_ms }) {
  const what = `${mark_id}. ${verdict === "real" ? "Real" : "Not real"}${label ? `: ${label}` : ""}`;
  fill(row, { what, when: isDate(ts_ms) ? clock(ts_ms) : "" });
  $("button", row).onclick = () => send({ action: "unmark", mark_id });
}

function draw() {
  const { setup } = visit;
  const shapes = setup ? toShapes(setup.layout) : [];
  const marks = setup?.marks ?? [];
  if (!editor.isEditing()) drawShapes(overlay, shapes, marks);
  $("#shapes").replaceChildren(...shapes.map((shape) => element("li", shape.kind, describe(shape))));
  sync($("#marks"), marks, (mark) => mark.mark_id, () => clone("mark-row"), updateMark);
  fill(panel, { source: SOURCES[setup?.layout_source] ?? "", toml: setup?.toml ?? "" });
  panel.classList.toggle("known", Boolean(setup));
  $("#revert").hidden = setup?.layout_source !== "command";
}

/** Returns the camera's setup if the command was done, and otherwise shows why not. */
async function send(fields) {
  const mine = visit;
  setText($("#setup-problem"), "");
  panel.inert = true;
  try {
    return (await command({ camera_id: mine.id, ...fields }, mine.leaving.signal)).setup;
  } catch (error) {
    if (mine === visit) setText($("#setup-problem"), error.message);
  } finally {
    panel.inert = false;
  }
}

function stopEditing() {
  editor.stop();
  if (visit) draw();
}

async function edit() {
  const setup = await send({ action: "describe" }); // the settings may have changed since
  if (setup) editor.start(overlay, setup.layout, async (layout) => (await send({ action: "set_layout", layout })) && stopEditing());
}

export function enter(id) {
  visit = { id, leaving: new AbortController(), setup: null, stored: null, asked: false };
  setText($("#setup-problem"), "");
  draw();
}

export function leave() {
  visit.leaving.abort();
  visit = null;
  editor.stop();
}

async function readStored(mine) {
  try {
    mine.stored = await get("setup", { camera: mine.id }, mine.leaving.signal);
  } catch (error) {
    if (mine === visit) setText($("#setup-problem"), error.message);
  }
}

function origin({ at, layout_source }) {
  if (at) return `As of ${clock(1000 * at)}.`;
  return layout_source === "settings" ? "These are the settings of bem watch, which may not be the service's." : "";
}

/** Asking the service is writing to Kafka, so viewers see what it last said, or else what it has stored. */
export function update(camera, { role, outage_s, behind_s }) {
  if (!visit.asked && !outage_s) {
    visit.asked = true;
    if (!camera.setup) readStored(visit);
    // The answer comes with the camera's news. A service that gives none is reported elsewhere.
    if (role === "operator" && !behind_s) command({ camera_id: visit.id, action: "describe" }, visit.leaving.signal).catch(() => {});
  }
  const setup = camera.setup ?? visit.stored;
  fill(panel, { origin: setup ? origin(setup) : "" });
  const drawn = JSON.stringify([{ ...setup, at: 0 }, overlay.clientWidth, overlay.clientHeight]);
  if (drawn === visit.drawn) return;
  Object.assign(visit, { setup, drawn });
  draw();
}

$("#edit").addEventListener("click", edit);
$("#cancel").addEventListener("click", stopEditing);
$("#revert").addEventListener("click", () => {
  if (confirm("Drop this layout, and use that of the settings again?")) send({ action: "set_layout" });
});
