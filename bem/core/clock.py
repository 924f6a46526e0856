"""A camera's own time."""

from dataclasses import dataclass

SHORTEST_STEP_S, LONGEST_STEP_S = 1 / 60, 300.0
GAP_S, GAP_INTERVALS = 5.0, 4
"""A silence is a gap if it is longer than both: these seconds, and so many of the interval before it."""


@dataclass(slots=True)
class Clock:
    """Adds up the steps between timestamps. A gap adds nothing, since the camera saw nothing in it."""

    now: float = 0.0
    step: float = 0.0
    ts_ms: int | None = None
    interval: float = 0.0
    """The seconds between the last two timestamps."""
    after_gap: bool = False

    @staticmethod
    def resumed(now: float, ts_ms: int | None, interval: float, unsaved_s: float) -> Clock:
        """A stored clock. The camera may have gone on for `unsaved_s` since, which is then no gap."""
        return Clock(now, 0.0, ts_ms, interval + unsaved_s / GAP_INTERVALS)

    @property
    def sparse(self) -> bool:
        """Whether the camera sends snapshots, so that a visit may show in only one of them."""
        return self.step > GAP_S

    def tick(self, ts_ms: int) -> None:
        if self.ts_ms is not None:
            elapsed = (ts_ms - self.ts_ms) / 1000
            self.after_gap = elapsed > max(GAP_S, GAP_INTERVALS * self.interval)
            self.interval = max(elapsed, SHORTEST_STEP_S)
            self.step = SHORTEST_STEP_S if self.after_gap else min(self.interval, LONGEST_STEP_S)
            self.now += self.step
        self.ts_ms = ts_ms
