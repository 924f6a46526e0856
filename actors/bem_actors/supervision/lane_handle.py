"""The supervisor's hold on one lane."""

from typing import Any

import ray

from bem.errors import BemError
from bem_actors.actors.base import spawn
from bem_actors.actors.source import SourceActor
from bem_actors.lane.epoch import LanePlan
from bem_actors.lane.status import LaneReport
from bem_actors.monitoring.delta import MetricsDelta
from bem_actors.supervision.heartbeat import ActorFailed, Heartbeat
from bem_actors.supervision.retry_budget import RetryBudget
from bem_actors.supervision.sizing import LEAST_LANE_CORES


class LaneHandle:
    """Starts a source and replaces it when it fails. Ray ends its sink and memories with it."""

    def __init__(self, plan: LanePlan) -> None:
        self._plan = plan
        self._retries = RetryBudget(f"The source of lane {plan.name}", tries=10)
        self.report = LaneReport()
        self._detectors: dict[str, Any] = {}
        self._lanes, self._stop = 1, False
        self._start()

    @property
    def placed(self) -> bool:
        """False while the source waits for a node. It is then no member of the group."""
        return self._heartbeat.started

    def reconcile(self, detectors: dict[str, Any], lanes: int, stop: bool, metrics: MetricsDelta) -> None:
        self._detectors, self._lanes, self._stop = detectors, lanes, stop
        try:
            report = self._heartbeat.check()
        except ActorFailed as error:
            if not (self.placed or error.__cause__):  # it still waits for a node, and so will a new one
                self.close()
                self._start()
                return
            self._replace(f"{error} (at {self.report.waiting_for or 'a batch'})", metrics)
            return
        if report:
            self.report = report
            self._progressed |= bool(report.metrics.cameras)
            metrics.merge(report.metrics)
            if report.fatal:
                raise BemError(report.fatal)

    def close(self) -> None:
        ray.kill(self._source)

    def _start(self) -> None:
        cores = self._plan.settings.lane_cores or LEAST_LANE_CORES
        self._source = spawn(SourceActor, self._plan, num_cpus=cores)
        limits = self._plan.settings.hang_s, self._plan.settings.stall_s
        self._heartbeat = Heartbeat[LaneReport]("its source", self._ask, *limits, interval_s=0)
        self._known_detectors: set[str] = set()
        self._progressed: bool = False

    def _ask(self) -> Any:
        changed = self._detectors.keys() != self._known_detectors
        self._known_detectors = set(self._detectors)
        return self._source.report.remote(self._detectors if changed else None, self._lanes, self._stop)

    def _replace(self, why: str, metrics: MetricsDelta) -> None:
        self.close()
        self.report = LaneReport(partitions=self.report.partitions, stopped=self._stop)
        if not self._stop:
            metrics.count("restarts", "lane")
            metrics.notes.append(f"Replacing lane {self._plan.name}: {why}")
            self._retries.failed(why, self._progressed)
            self._start()
