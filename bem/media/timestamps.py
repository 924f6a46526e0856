"""Notices a camera whose clock counts in another unit than milliseconds."""

import time

YEAR_MS = 365 * 86_400_000
TICKS_PER_MS = {"seconds": 1e-3, "microseconds": 1e3, "nanoseconds": 1e6}


def clock_warning(ts_ms: int) -> str | None:
    """Says so if `ts_ms` would be a recent date in another unit."""
    for unit, ticks in TICKS_PER_MS.items():
        if abs(ts_ms / ticks - time.time() * 1000) < YEAR_MS:
            return f"its ts_ms {ts_ms} looks like {unit}, which makes its results wrong. Send milliseconds."
    return None
