"""Keeps the lanes and the detectors alive, and gathers their metrics. No frame passes through here."""

import logging
import time
from functools import partial
from typing import Any

import ray

from bem.classes import living_classes
from bem.detectors.interface import ModelInfo
from bem_actors.actors.detector import Loader
from bem_actors.lane.epoch import LanePlan
from bem_actors.monitoring.delta import MetricsDelta
from bem_actors.monitoring.metrics import Metrics
from bem_actors.settings import Settings
from bem_actors.supervision.frames_monitor import FramesMonitor
from bem_actors.supervision.lane_handle import LaneHandle
from bem_actors.supervision.pool import DetectorPool, live_nodes
from bem_actors.supervision.sizing import size
from bem_actors.supervision.weights_bundle import WeightsBundle

log = logging.getLogger("bem")
RESIZE_INTERVAL_S = 5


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
        self._partitions, nodes = partitions, live_nodes()
        self._sizing, self._sized_at = size(settings, nodes, partitions), time.monotonic()
        self._has_workers = any(node.cores or node.gpus for node in nodes)
        self._new_pool = partial(DetectorPool, settings, weights=weights and ray.put(weights), load=load)
        self._pool = self._new_pool(self._sizing)
        self._lanes: list[LaneHandle] = []
        self._owned: set[int] = set()
        self._frames = FramesMonitor(settings)
        self._frames.start()

    @property
    def waiting_for(self) -> str | None:
        """None while frames are being taken."""
        if self._frames.lag is None:
            return "Kafka"
        if not self._lanes:
            return "a detector"
        # A lane that waits for a node to be added has no partitions, so the others take all the frames.
        placed = [lane for lane in self._lanes if lane.placed or not self._settings.lane_cores]
        if not placed:
            return "a node for a lane"
        return next((lane.report.waiting_for for lane in placed if lane.report.waiting_for), None)

    @property
    def draining(self) -> bool:
        return self._frames.lag is not None and any(
            lane.placed and not lane.report.stopped for lane in self._lanes
        )

    def reconcile(self, stop: bool = False) -> None:
        """Never blocks for long. Raises BemError if the service cannot go on."""
        delta = MetricsDelta()
        lag = {n: frames for n, frames in (self._frames.lag or {}).items() if n in self._owned}
        try:
            if not self._has_workers or time.monotonic() - self._sized_at >= RESIZE_INTERVAL_S:
                self._resize()
            self._pool.reconcile(sum(lag.values()), delta)
            detectors = self._pool.ready()
            if detectors and self._has_workers and len(self._lanes) < self._sizing.lanes and not stop:
                self._start_lanes(next(iter(detectors.values())))
            for lane in self._lanes:
                if not lane.report.stopped:
                    lane.reconcile(detectors, len(self._lanes), stop, delta)
        finally:
            for note in delta.notes:
                log.warning("%s", note)
        self._publish(delta, len(detectors))
        if self._frames.lag is not None:
            self._metrics.set_lag(lag)

    def close(self) -> None:
        self._frames.stopping.set()
        for lane in self._lanes:
            lane.close()
        self._pool.close()

    def _resize(self) -> None:
        """Lanes are added as nodes and partitions come. Detectors take their size from the first workers."""
        nodes = live_nodes()
        self._partitions = len(self._frames.lag or ()) or self._partitions
        sizing, self._sized_at = size(self._settings, nodes, self._partitions), time.monotonic()
        if not self._has_workers and any(node.cores or node.gpus for node in nodes):
            self._has_workers = True
            if sizing.detector_resources != self._sizing.detector_resources:
                self._pool.close()
                self._pool = self._new_pool(sizing)
        self._sizing = sizing

    def _start_lanes(self, detector: Any) -> None:
        try:
            info: ModelInfo = ray.get(detector.info.remote(), timeout=self._settings.hang_s)
        except ray.exceptions.RayError:
            return  # the pool replaces it
        self._settings.check_classes(info.names)
        for remark in () if self._lanes else living_classes(self._settings, info.names):
            log.log(logging.WARNING if remark.warns else logging.INFO, "%s", remark.text)
        for number in range(len(self._lanes), self._sizing.lanes):
            plan = LanePlan(self._settings, info, f"{self._instance}-{number}", self._sizing.memories)
            self._lanes.append(LaneHandle(plan))

    def _publish(self, delta: MetricsDelta, detectors: int) -> None:
        metrics, ready = self._metrics, self.waiting_for is None
        metrics.add(delta)
        metrics.ready.set(ready)
        metrics.detectors.set(detectors)
        metrics.cameras.set(sum(lane.report.cameras for lane in self._lanes))
        metrics.by_camera.forget_silent(
            self._settings.forget_s, self._settings.max_cameras * max(len(self._lanes), 1)
        )
        owned = {partition for lane in self._lanes for partition in lane.report.partitions}
        if ready and owned != self._owned:
            self._owned = owned
            metrics.by_camera.forget_all_but(owned)
