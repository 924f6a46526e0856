"""Keeps the lanes and the detectors alive, and gathers their metrics. No frame passes through here."""

import logging
from typing import Any

import ray

from bem.detectors.interface import ModelInfo
from bem_actors.actors.detector import Loader
from bem_actors.kafka.lag import LagMonitor
from bem_actors.lane.epoch import LanePlan
from bem_actors.monitoring.delta import MetricsDelta
from bem_actors.monitoring.metrics import Metrics
from bem_actors.settings import Settings
from bem_actors.supervision.lane_handle import LaneHandle
from bem_actors.supervision.pool import DetectorPool, live_nodes
from bem_actors.supervision.sizing import size
from bem_actors.supervision.weights_bundle import WeightsBundle

log = logging.getLogger("bem")


class Supervisor:
    def __init__(
        self,
        settings: Settings,
        instance: str,
        partitions: int,
        metrics: Metrics,
        weights: dict[str, WeightsBundle] | None,
        load: Loader,
    ) -> None:
        self._settings, self._instance, self._metrics = settings, instance, metrics
        self._sizing = size(settings, live_nodes(), partitions)
        self._pool = DetectorPool(settings, self._sizing, weights and ray.put(weights), load)
        self._lanes: list[LaneHandle] = []
        self._owned: set[int] = set()
        self._lag = LagMonitor(settings)
        self._lag.start()

    @property
    def waiting_for(self) -> str | None:
        """None while frames are being taken."""
        if self._lag.lag is None:
            return "Kafka"
        if not self._lanes:
            return "a detector"
        return next((lane.report.waiting_for for lane in self._lanes if lane.report.waiting_for), None)

    @property
    def draining(self) -> bool:
        return self._lag.lag is not None and not all(lane.report.stopped for lane in self._lanes)

    def reconcile(self, stop: bool = False) -> None:
        """Never blocks for long. Raises BemError if the service cannot go on."""
        delta = MetricsDelta()
        lag = {n: frames for n, frames in (self._lag.lag or {}).items() if n in self._owned}
        try:
            self._pool.reconcile(sum(lag.values()), delta)
            detectors = self._pool.ready()
            if detectors and not self._lanes and not stop:
                self._start_lanes(next(iter(detectors.values())))
            for lane in self._lanes:
                if not lane.report.stopped:
                    lane.reconcile(detectors, stop, delta)
        finally:
            for note in delta.notes:
                log.warning("%s", note)
        self._publish(delta, len(detectors))
        if self._lag.lag is not None:
            self._metrics.set_lag(lag)

    def close(self) -> None:
        self._lag.stopping.set()
        for lane in self._lanes:
            lane.close()
        self._pool.close()

    def _start_lanes(self, detector: Any) -> None:
        try:
            info: ModelInfo = ray.get(detector.info.remote(), timeout=self._settings.hang_s)
        except ray.exceptions.RayError:
            return  # the pool replaces it
        self._settings.check_classes(info.names)
        lanes, memories, *_ = self._sizing
        names = [f"{self._instance}-{number}" for number in range(lanes)]
        self._lanes = [LaneHandle(LanePlan(self._settings, info, name, lanes, memories)) for name in names]

    def _publish(self, delta: MetricsDelta, detectors: int) -> None:
        metrics, ready = self._metrics, self.waiting_for is None
        metrics.add(delta)
        metrics.ready.set(ready)
        metrics.detectors.set(detectors)
        metrics.cameras.set(sum(lane.report.cameras for lane in self._lanes))
        metrics.forget_silent(self._settings.forget_s, self._settings.max_cameras * self._sizing.lanes)
        owned = {partition for lane in self._lanes for partition in lane.report.partitions}
        if ready and owned != self._owned:
            self._owned = owned
            metrics.forget_all_but(owned)
