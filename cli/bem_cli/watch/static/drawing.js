// Drawing and dragging shapes on the picture, with a mouse or a finger.
import { element, place } from "./common.js";
import { drawShapes, middle } from "./shapes.js";

const CLOSE_PX = 10;
const rounded = (share) => Math.round(1000 * Math.min(Math.max(share, 0), 1)) / 1000;

export class Drawing {
  selected = null;
  corner = null;
  /** Whether clicks still add points to the selected shape. */
  isOpen = false;
  #drag = null;

  constructor(overlay, shapes, onChange, signal) {
    Object.assign(this, { overlay, shapes, onChange });
    overlay.addEventListener("pointerdown", (event) => this.#press(event), { signal });
    overlay.addEventListener("pointermove", (event) => this.#move(event), { signal });
    overlay.addEventListener("lostpointercapture", () => (this.#drag = null), { signal });
  }

  get canFinish() {
    return this.isOpen && this.selected.points.length >= (this.selected.kind === "line" ? 2 : 3);
  }

  get canRemoveCorner() {
    return !this.isOpen && this.corner !== null && this.selected.points.length > 3;
  }

  begin(shape) {
    this.finish();
    this.shapes.push(shape);
    Object.assign(this, { selected: shape, corner: null, isOpen: true });
    this.changed();
  }

  /** A shape with too few points is dropped. */
  finish() {
    if (this.isOpen && !this.canFinish) return this.remove(this.selected);
    this.isOpen = false;
    this.changed();
  }

  select(shape) {
    if (shape === this.selected) return;
    this.finish();
    Object.assign(this, { selected: shape, corner: null });
    this.changed();
  }

  remove(shape) {
    this.shapes.splice(this.shapes.indexOf(shape), 1);
    if (shape === this.selected) Object.assign(this, { selected: null, corner: null, isOpen: false });
    this.changed();
  }

  removeCorner() {
    this.selected.points.splice(this.corner, 1);
    this.corner = null;
    this.changed();
  }

  changed() {
    drawShapes(this.overlay, this.shapes);
    this.overlay.classList.toggle("open", this.isOpen);
    const points = this.selected?.points ?? [];
    points.forEach((point, index) => {
      if (!this.isOpen && this.selected.kind !== "line") {
        this.#handle("between", index, middle([point, points[(index + 1) % points.length]]));
      }
      this.#handle("corner", index, point).classList.toggle("chosen", index === this.corner);
    });
    this.onChange();
  }

  #handle(kind, index, point) {
    const handle = this.overlay.appendChild(place(element("span", `handle ${kind}`), point));
    handle.dataset[kind] = index;
    return handle;
  }

  #pointOf({ clientX, clientY }) {
    const { left, top, width, height } = this.overlay.getBoundingClientRect();
    return [rounded((clientX - left) / width), rounded((clientY - top) / height)];
  }

  #press(event) {
    if (event.button !== 0) return;
    const point = this.#pointOf(event);
    if (this.isOpen) return this.#addPoint(point);
    const { corner, between, shape } = event.target.dataset;
    if (between) this.selected.points.splice(Number(between) + 1, 0, point);
    if (corner || between) this.corner = corner ? Number(corner) : Number(between) + 1;
    else Object.assign(this, { selected: this.shapes[shape] ?? null, corner: null });
    if (this.selected) {
      this.#drag = { from: point, points: structuredClone(this.selected.points) };
      this.overlay.setPointerCapture(event.pointerId);
    }
    this.changed();
  }

  /** A click on the first point or a second one on the last closes the shape. */
  #addPoint([x, y]) {
    const { kind, points } = this.selected;
    const { clientWidth, clientHeight } = this.overlay;
    const isNear = (at) => at && Math.hypot((at[0] - x) * clientWidth, (at[1] - y) * clientHeight) < CLOSE_PX;
    const closes = isNear(points[0]) || isNear(points.at(-1));
    if (!closes) points.push([x, y]);
    if (this.canFinish && (closes || kind === "line")) this.finish();
    else this.changed();
  }

  #move(event) {
    if (!this.#drag) return;
    const { from, points } = this.#drag;
    const moved = this.corner === null ? points : [points[this.corner]];
    const shift = this.#pointOf(event).map((to, axis) => {
      const values = moved.map((point) => point[axis]);
      return Math.min(Math.max(to - from[axis], -Math.min(...values)), 1 - Math.max(...values));
    });
    const shifted = (point) => point.map((value, axis) => rounded(value + shift[axis]));
    this.selected.points = points.map((point) => (moved.includes(point) ? shifted(point) : point));
    this.changed();
  }
}
