// The form beside the picture while a layout is edited.
import { $, clone, fill, sync } from "./common.js";
import { Drawing } from "./drawing.js";
import { KINDS, toLayout, toShapes } from "./shapes.js";

const form = $("#editor");
let drawing = null;
let session = null;
let rows = 0;

export const isEditing = () => drawing !== null;

function hint() {
  if (!drawing.isOpen) {
    return drawing.selected
      ? "Drag the shape or its corners. Drag a small dot to add a corner."
      : "Add a shape, or click one to change it. Someone is where their feet are.";
  }
  return drawing.selected.kind === "line"
    ? "Click the line's two ends on the picture. Its arrow points forward."
    : "Click each corner on the picture, and then the first again.";
}

function makeRow(shape) {
  const row = clone("shape-row");
  const [name, loiter] = row.querySelectorAll("input");
  row.classList.add(shape.kind);
  fill(row, { kind: KINDS[shape.kind] });
  for (const part of row.querySelectorAll("[data-for]")) {
    if (!part.dataset.for.includes(shape.kind)) part.remove();
  }
  name.value = shape.name;
  loiter.value = shape.loiter_s ?? "";
  row.addEventListener("input", () => {
    Object.assign(shape, { name: name.value.trim(), loiter_s: loiter.value ? Number(loiter.value) : null });
    drawing.changed();
  });
  row.addEventListener("focusin", () => drawing.select(shape));
  $(".delete", row).addEventListener("click", () => drawing.remove(shape));
  $(".flip", row)?.addEventListener("click", () => {
    shape.points.reverse();
    drawing.changed();
  });
  return row;
}

function updateRow(row, shape) {
  row.classList.toggle("selected", shape === drawing.selected);
  const isTaken = drawing.shapes.some((other) => other !== shape && other.kind === shape.kind && other.name === shape.name);
  const problem = !shape.name ? "Give it a name." : isTaken ? `Another ${shape.kind} has this name.` : "";
  $("[name=name]", row)?.setCustomValidity(problem);
}

function show() {
  sync($("ul", form), drawing.shapes, (shape) => (shape.row ??= ++rows), makeRow, updateRow);
  fill(form, { hint: hint() });
  $("#finish").disabled = !drawing.canFinish;
  $("#remove-corner").disabled = !drawing.canRemoveCorner;
}

function add(kind) {
  let number = 1;
  while (drawing.shapes.some((shape) => shape.name === `${kind}-${number}`)) number++;
  drawing.begin({ kind, name: kind === "mask" ? "" : `${kind}-${number}`, points: [] });
}

/** `save` is given the new layout, and the editor stays open until it is stopped. */
export function start(overlay, layout, save) {
  session = new AbortController();
  const { signal } = session;
  drawing = new Drawing(overlay, toShapes(layout), show, signal);
  document.body.classList.add("editing");
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    drawing.finish();
    save(toLayout(drawing.shapes));
  }, { signal });
  addEventListener("beforeunload", (event) => event.preventDefault(), { signal });
  drawing.changed();
}

export function stop() {
  session?.abort();
  drawing = null;
  document.body.classList.remove("editing");
}

for (const button of form.querySelectorAll("[data-add]")) button.addEventListener("click", () => add(button.dataset.add));
$("#finish").addEventListener("click", () => drawing.finish());
$("#remove-corner").addEventListener("click", () => drawing.removeCorner());
