"""What a lane and the supervisor leave for each other."""

import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from bem_actors.monitoring.delta import Tally


@dataclass(slots=True)
class Report:
    waiting_for: str | None = "its start"
    """None while frames are being taken."""
    partitions: list[int] = field(default_factory=list)
    cameras: int = 0
    fatal: str | None = None
    stopped: bool = False
    stuck_s: float = 0
    tally: Tally = field(default_factory=Tally)


class Board:
    def __init__(self) -> None:
        self.report = Report()
        self.stopping = threading.Event()
        self.turned_at = time.monotonic()
        self._detectors: Mapping[str, Any] = {}
        self._failed: set[str] = set()
        self._lock = threading.Lock()

    def detectors(self) -> dict[str, Any]:
        with self._lock:
            return {name: actor for name, actor in self._detectors.items() if name not in self._failed}

    def set_detectors(self, detectors: Mapping[str, Any]) -> None:
        with self._lock:
            self._detectors = detectors
            self._failed &= detectors.keys()

    def shun(self, detector: str) -> None:
        """The lane sees a detector fail before the supervisor does."""
        with self._lock:
            self._failed.add(detector)

    def post(self, tally: Tally) -> None:
        with self._lock:
            self.report.tally.merge(tally)

    def collect(self) -> Report:
        with self._lock:
            tally, self.report.tally = self.report.tally, Tally()
            return replace(self.report, tally=tally, stuck_s=time.monotonic() - self.turned_at)
