// Keeps captions off each other. One that finds no room shows only while its box is pointed at.

const overlap = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;

/** Above the box, then inside at the top, inside at the bottom and below, always within the picture. */
function spots(box, { width, height }, stage) {
  const within = (at, from, to) => Math.max(Math.min(at, to), from);
  const left = within(box.left, stage.left, stage.right - width);
  return [box.top - height, box.top, box.bottom - height, box.bottom]
    .map((top) => within(top, stage.top, stage.bottom - height))
    .map((top) => ({ left, top, right: left + width, bottom: top + height }));
}

export function arrangeCaptions(stage) {
  const bounds = stage.getBoundingClientRect();
  const measured = [...stage.querySelectorAll(".caption")]
    .map((caption) => [caption, caption.parentElement.getBoundingClientRect(), caption.getBoundingClientRect()])
    .filter(([, , size]) => size.width);
  const taken = [];
  for (const [caption, box, size] of measured) {
    const candidates = spots(box, size, bounds);
    const free = candidates.find((spot) => !taken.some((other) => overlap(spot, other)));
    if (free) taken.push(free);
    const { left, top } = free ?? candidates[0];
    caption.classList.toggle("crowded", !free);
    caption.style.translate = `${left - box.left}px ${top - box.top}px`;
  }
}
