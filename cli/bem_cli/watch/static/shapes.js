// A layout as a list of shapes, and those drawn over the picture. Points are shares of its width and height.
import { element, place } from "./common.js";

const SVG = "http://www.w3.org/2000/svg";
export const KINDS = { zone: "Zone", line: "Line", mask: "Ignore mask" };

export function toShapes({ zones, lines, ignore }) {
  return structuredClone([
    ...Object.entries(zones).map(([name, zone]) => ({ kind: "zone", name, ...zone })),
    ...Object.entries(lines).map(([name, points]) => ({ kind: "line", name, points })),
    ...ignore.map((points) => ({ kind: "mask", name: "", points })),
  ]);
}

export function toLayout(shapes) {
  const all = (kind) => shapes.filter((shape) => shape.kind === kind);
  return {
    zones: Object.fromEntries(all("zone").map(({ name, points, loiter_s }) => [name, { points, loiter_s }])),
    lines: Object.fromEntries(all("line").map(({ name, points }) => [name, points])),
    ignore: all("mask").map(({ points }) => points),
  };
}

export const middle = (points) => [0, 1].map((axis) => points.reduce((sum, at) => sum + at[axis], 0) / points.length);

/** `forward` is from left to right, for someone who looks along the line from its first point. */
function arrow([[x1, y1], [x2, y2]], overlay) {
  const mark = place(element("span", "arrow"), middle([[x1, y1], [x2, y2]]));
  const along = Math.atan2((y2 - y1) * overlay.clientHeight, (x2 - x1) * overlay.clientWidth);
  mark.style.rotate = `${along + Math.PI / 2}rad`;
  return mark;
}

function outline(shape, index) {
  const polygon = document.createElementNS(SVG, "polygon");
  polygon.setAttribute("points", shape.points.join(" "));
  polygon.classList.add(shape.kind);
  polygon.dataset.shape = index;
  return polygon;
}

function tag(kind, text, [x, y]) {
  const label = place(element("span", `tag ${kind}`, text), [x, y]);
  label.style.translate = `${-100 * x}% ${-100 * y}%`; // which keeps it within the picture
  return label;
}

export function drawShapes(overlay, shapes, marks = []) {
  const svg = document.createElementNS(SVG, "svg");
  svg.setAttribute("viewBox", "0 0 1 1");
  svg.setAttribute("preserveAspectRatio", "none");
  svg.append(...shapes.map(outline));
  overlay.replaceChildren(svg);
  for (const { kind, name, points } of shapes) {
    if (points.length < 2) continue;
    overlay.append(tag(kind, name || "ignored", kind === "line" ? points[0] : middle(points)));
    if (kind === "line") overlay.append(arrow(points, overlay));
  }
  for (const { mark_id, region } of marks) overlay.append(place(element("span", "mark", mark_id), region));
}
