"""The detectors, which all lanes share: replaced when they fail, added and removed as the load changes."""

import math
import time
from dataclasses import dataclass, field
from typing import Any

import ray

from bem.errors import BemError
from bem_actors.actors.base import spawn
from bem_actors.actors.detector import DetectorActor, Loader
from bem_actors.monitoring.delta import MetricsDelta
from bem_actors.settings import Settings
from bem_actors.supervision.heartbeat import ActorFailed, Health, Heartbeat, cause_of
from bem_actors.supervision.retry_budget import RetryBudget
from bem_actors.supervision.sizing import Node, Sizing, wanted_detectors

REVIEW_INTERVAL_S = 5
LAGGING_FRAMES = 128
SHRINK_AFTER_REVIEWS = 24


def live_nodes() -> list[Node]:
    resources = [node["Resources"] for node in ray.nodes() if node["Alive"]]  # type: ignore[no-untyped-call]
    return [Node(each.get("CPU", 0), each.get("GPU", 0)) for each in resources]


@dataclass(slots=True)
class PooledDetector:
    actor: Any
    heartbeat: Heartbeat[Health]
    health: Health = field(default_factory=Health)
    reviewed_worked_s: float = 0


class DetectorPool:
    def __init__(self, settings: Settings, sizing: Sizing, weights: Any, load: Loader) -> None:
        if settings.device.startswith(
            "cuda"
        ):  # `auto` stays, so that a GPU that does not work is passed over
            settings = settings.model_copy(update={"device": "cuda"})
        self._settings, self._sizing = settings, sizing
        self._arguments = settings, sizing.threads, weights, load
        self._detectors: dict[str, PooledDetector] = {}
        self._spawned = 0
        self._most = settings.detectors or math.inf
        self._wanted = int(max(min(sizing.detectors(live_nodes()), self._most), 1))
        self._retries = RetryBudget("Starting a detector", tries=4)
        self._reviewed_at = time.monotonic()
        self._idle_reviews = 0

    def ready(self) -> dict[str, Any]:
        return {
            name: detector.actor for name, detector in self._detectors.items() if detector.heartbeat.started
        }

    def reconcile(self, lag: int, metrics: MetricsDelta) -> None:
        for name, detector in list(self._detectors.items()):
            try:
                detector.health = detector.heartbeat.check() or detector.health
            except ActorFailed as error:
                self._replace(name, error, metrics)
        if time.monotonic() - self._reviewed_at >= REVIEW_INTERVAL_S:
            self._review(lag)
        while len(self._detectors) < self._wanted:
            self._spawn()
        while len(self._detectors) > self._wanted:
            # Ray ends an actor once its calls are done and the lanes, too, have let go of it.
            del self._detectors[
                min(self._detectors, key=lambda name: self._detectors[name].heartbeat.started)
            ]

    def close(self) -> None:
        for detector in self._detectors.values():
            ray.kill(detector.actor)

    def _spawn(self) -> None:
        """One that does not fit waits in Ray's queue, where an autoscaler sees it, until a node comes."""
        self._spawned += 1
        name = f"detector {self._spawned}"
        actor = spawn(DetectorActor, **self._sizing.detector_resources)
        actor.start.remote(*self._arguments)
        heartbeat = Heartbeat[Health](name, actor.ping.remote, self._settings.hang_s, self._settings.stall_s)
        self._detectors[name] = PooledDetector(actor, heartbeat)

    def _replace(self, name: str, error: ActorFailed, metrics: MetricsDelta) -> None:
        detector = self._detectors.pop(name)
        ray.kill(detector.actor)
        if not (detector.heartbeat.started or detector.health.loading or error.__cause__):
            return  # it never answered: it hangs, or still waits for a node, and then a new one waits as well
        cause = cause_of(error.__cause__ or error)
        if not detector.heartbeat.started and isinstance(cause, BemError):
            raise BemError(str(cause))
        metrics.count("restarts", "detector")
        metrics.notes.append(f"Replacing a detector: {error}")
        self._retries.failed(str(error), progressed=detector.heartbeat.started)

    def _review(self, lag: int) -> None:
        now = time.monotonic()
        elapsed, self._reviewed_at = now - self._reviewed_at, now
        ready = [detector for detector in self._detectors.values() if detector.heartbeat.started]
        worked_s = 0.0
        for detector in ready:
            total = detector.health.busy_s + detector.health.worked_s
            worked_s, detector.reviewed_worked_s = worked_s + total - detector.reviewed_worked_s, total
        if not ready:
            return
        wanted = wanted_detectors(len(ready), worked_s / elapsed / len(ready), lag > LAGGING_FRAMES)
        self._idle_reviews = self._idle_reviews + 1 if wanted < self._wanted else 0
        if wanted > self._wanted or self._idle_reviews >= SHRINK_AFTER_REVIEWS:
            self._wanted, self._idle_reviews = int(min(wanted, self._most)), 0
