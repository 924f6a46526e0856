// Numbers and times as people read them.

const YEAR_MS = 365 * 86400e3;

/** With the date, unless that is today. */
export function clock(ms) {
  const date = new Date(ms);
  const day = date.toDateString() === new Date().toDateString() ? {} : { month: "short", day: "numeric" };
  return date.toLocaleString([], { ...day, hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" });
}

/** A camera may count from any moment, and then its `ts_ms` is no date. */
export const isDate = (ms) => Math.abs(Date.now() - ms) < YEAR_MS;

export function duration(seconds) {
  if (seconds < 120) return `${Math.round(seconds)} s`;
  if (seconds < 7200) return `${Math.round(seconds / 60)} min`;
  return seconds < 172800 ? `${Math.round(seconds / 3600)} h` : `${Math.round(seconds / 86400)} days`;
}

export const count = (number, noun) => `${number.toLocaleString()} ${noun}${number === 1 ? "" : "s"}`;
export const share = ({ kept, suppressed }) => suppressed / (kept + suppressed);
export const percent = (part) => (Number.isFinite(part) ? `${Math.round(part * 100)}%` : "–");
