"""Keeps the lanes and the detectors alive, and gathers their metrics. No frame passes through here."""

import logging
import time
from typing import Any

import ray

from bem.detectors.interface import ModelInfo
from bem.errors import BemError
from bem_actors.actors.base import START_LIMIT_S, describe, spawn
from bem_actors.actors.detector import Loader
from bem_actors.actors.source import Source
from bem_actors.kafka.lag import LagWatch
from bem_actors.lane.epoch import LanePlan
from bem_actors.lane.status import Report
from bem_actors.monitoring.delta import Tally
from bem_actors.monitoring.metrics import Metrics
from bem_actors.settings import Settings
from bem_actors.supervision.pool import DetectorPool, live_nodes
from bem_actors.supervision.retry_budget import Patience
from bem_actors.supervision.sizing import size
from bem_actors.supervision.weights_bundle import Parcel

log = logging.getLogger("bem")


class Lane:
    """A source, as the supervisor sees it. Ray ends its sink and memories with it."""

    _asked: Any
    _told: set[str]
    _progressed: bool

    def __init__(self, plan: LanePlan) -> None:
        self._plan = plan
        self._patience = Patience(f"The source of lane {plan.name}", tries=10)
        self.report = Report()
        self._start()

    def tend(self, detectors: dict[str, Any], stop: bool, tally: Tally) -> None:
        if self._asked is not None and (why := self._collect(tally)):
            self.close()
            self.report = Report(partitions=self.report.partitions, stopped=stop)
            if stop:
                return
            tally.count("restarts", "lane")
            tally.notes.append(f"Replacing lane {self._plan.name}: {why}")
            self._patience.failed(why, self._progressed)
            self._start()
        if self._asked is None:
            news = detectors if detectors.keys() != self._told else None
            self._asked, self._told = self._source.report.remote(news, stop), set(detectors)
            self._asked_at = time.monotonic()

    def close(self) -> None:
        ray.kill(self._source)
        self._asked = None

    def _start(self) -> None:
        self._source = spawn(Source, self._plan)
        self._asked = None
        self._asked_at = 0.0
        self._told = set()
        self._answered = self._progressed = False

    def _collect(self, tally: Tally) -> str | None:
        """Why the source must be replaced, if it must."""
        settings = self._plan.settings
        try:
            report: Report = ray.get(self._asked, timeout=0)
        except ray.exceptions.GetTimeoutError:
            waited = time.monotonic() - self._asked_at
            late = waited > (settings.hang_s if self._answered else START_LIMIT_S)
            return f"its source has not answered for {waited:.0f} s" if late else None
        except ray.exceptions.RayError as error:
            return describe(error)
        self.report, self._asked, self._answered = report, None, True
        self._progressed |= bool(report.tally.cameras)
        tally.merge(report.tally)
        if report.fatal:
            raise BemError(report.fatal)
        return (
            f"its source is stuck at {report.waiting_for or 'a batch'}"
            if report.stuck_s > settings.stall_s
            else None
        )


class Supervisor:
    def __init__(
        self,
        settings: Settings,
        instance: str,
        partitions: int,
        metrics: Metrics,
        weights: dict[str, Parcel] | None,
        load: Loader,
    ) -> None:
        self._settings, self._instance, self._metrics = settings, instance, metrics
        self._sizing = size(settings, live_nodes(), partitions)
        self._pool = DetectorPool(settings, self._sizing, weights and ray.put(weights), load)
        self._lanes: list[Lane] = []
        self._owned: set[int] = set()
        self._lag = LagWatch(settings)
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

    def tend(self, stop: bool = False) -> None:
        """Never blocks for long. Raises BemError if the service cannot go on."""
        tally = Tally()
        lag = {n: frames for n, frames in (self._lag.lag or {}).items() if n in self._owned}
        try:
            self._pool.tend(sum(lag.values()), tally)
            detectors = self._pool.ready()
            if detectors and not self._lanes and not stop:
                self._start_lanes(next(iter(detectors.values())))
            for lane in self._lanes:
                if not lane.report.stopped:
                    lane.tend(detectors, stop, tally)
        finally:
            for note in tally.notes:
                log.warning("%s", note)
        self._publish(tally, len(detectors))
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
        self._lanes = [Lane(LanePlan(self._settings, info, name, lanes, memories)) for name in names]

    def _publish(self, tally: Tally, detectors: int) -> None:
        metrics, ready = self._metrics, self.waiting_for is None
        metrics.add(tally)
        metrics.ready.set(ready)
        metrics.detectors.set(detectors)
        metrics.cameras.set(sum(lane.report.cameras for lane in self._lanes))
        metrics.forget_silent(self._settings.forget_s, self._settings.max_cameras * self._sizing.lanes)
        owned = {partition for lane in self._lanes for partition in lane.report.partitions}
        if ready and owned != self._owned:
            self._owned = owned
            metrics.forget_all_but(owned)
