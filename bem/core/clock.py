"""A camera's own time."""

from dataclasses import dataclass

SHORTEST_STEP_S = 1 / 60
LONGEST_STEP_S = 5.0


@dataclass(slots=True)
class Clock:
    """Adds up the steps between timestamps, each clamped, so that no jump can stall or rush a camera."""

    now: float = 0.0
    step: float = 0.0
    ts_ms: int | None = None

    def tick(self, ts_ms: int) -> None:
        if self.ts_ms is not None:
            self.step = min(max((ts_ms - self.ts_ms) / 1000, SHORTEST_STEP_S), LONGEST_STEP_S)
            self.now += self.step
        self.ts_ms = ts_ms
