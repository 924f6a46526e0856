"""What a lane and the supervisor leave for each other."""

import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from bem_actors.monitoring.delta import MetricsDelta
from bem_actors.supervision.heartbeat import Health

EXCLUDE_S = 5
"""By then the supervisor has replaced a detector that is dead. One that is still there has recovered."""


@dataclass(slots=True)
class LaneReport(Health):
    """A source's answer to the supervisor's heartbeat."""

    waiting_for: str | None = "its start"
    """None while frames are being taken."""
    partitions: list[int] = field(default_factory=list)
    cameras: int = 0
    fatal: str | None = None
    stopped: bool = False
    metrics: MetricsDelta = field(default_factory=MetricsDelta)


class LaneStatus:
    def __init__(self) -> None:
        self.report = LaneReport()
        self.stopping = threading.Event()
        self.lanes = 1
        """How many lanes share the detectors."""
        self.polled_at = time.monotonic()
        self._detectors: Mapping[str, Any] = {}
        self._excluded_until: dict[str, float] = {}
        self._lock = threading.Lock()

    def detectors(self) -> dict[str, Any]:
        with self._lock:
            now, until = time.monotonic(), self._excluded_until
            return {name: actor for name, actor in self._detectors.items() if until.get(name, now) <= now}

    def set_detectors(self, detectors: Mapping[str, Any]) -> None:
        with self._lock:
            self._detectors = detectors
            self._excluded_until = {
                name: at for name, at in self._excluded_until.items() if name in detectors
            }

    def exclude(self, detector: str) -> None:
        """The lane sees a detector fail before the supervisor does."""
        with self._lock:
            self._excluded_until[detector] = time.monotonic() + EXCLUDE_S

    def post(self, metrics: MetricsDelta) -> None:
        with self._lock:
            self.report.metrics.merge(metrics)

    def collect(self) -> LaneReport:
        with self._lock:
            metrics, self.report.metrics = self.report.metrics, MetricsDelta()
            return replace(self.report, metrics=metrics, busy_s=time.monotonic() - self.polled_at)
