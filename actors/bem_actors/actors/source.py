"""Leads a lane: runs one epoch after another, each from the last commit. There is no other recovery."""

import threading
import time
import traceback
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import ray
from kafka.errors import FencedInstanceIdError, KafkaError

from bem.errors import BemError
from bem_actors.actors.base import Actor, compute_in_turn
from bem_actors.kafka.errors import KafkaUnavailable, TheirTopicMissing, TopicDeleted
from bem_actors.kafka.topics import ensure_topics
from bem_actors.lane.batch import DetectorRefused
from bem_actors.lane.consumer import LaneConsumer, Rebalanced, StaleAssignment
from bem_actors.lane.epoch import Epoch, LanePlan
from bem_actors.lane.poison_pills import PoisonPills
from bem_actors.lane.status import LaneReport, LaneStatus
from bem_actors.lane.workers import LaneWorkers
from bem_actors.monitoring.delta import MetricsDelta
from bem_actors.supervision.heartbeat import ActorFailed, cause_of, describe
from bem_actors.supervision.retry_budget import RetryBudget

EXPECTED_ERRORS = (ActorFailed, KafkaError, ray.exceptions.RayError, DetectorRefused, BemError)


class SourceActor(Actor):
    def __init__(self, plan: LanePlan) -> None:
        super().__init__()
        compute_in_turn()
        self._plan = plan
        self._status = LaneStatus()
        self._poison_pills = PoisonPills()
        self._retries = RetryBudget(f"Lane {plan.name}", tries=10)
        self._workers = LaneWorkers(plan.settings, plan.info, plan.name, plan.memories)
        self._consumer: LaneConsumer | None = None
        self._handle = ray.get_runtime_context().current_actor
        threading.Thread(target=self._run, name="source", daemon=True).start()

    def report(self, detectors: Mapping[str, Any] | None, lanes: int, stop: bool) -> LaneReport:
        """The supervisor's one call. It names the detectors whenever they have changed."""
        self._status.lanes = lanes
        if detectors is not None:
            self._status.set_detectors(detectors)
        if stop:
            self._status.stopping.set()
        return self._status.collect()

    def begin_isolated_retry(self, event_id: str) -> None:
        self._poison_pills.begin_isolated_retry(event_id)

    def _run(self) -> None:
        try:
            while not self._status.stopping.is_set():
                self._run_epoch()
            self._leave_group()
        except Exception as error:
            self._status.report.fatal = describe(error)
        self._status.report.stopped = True

    def _run_epoch(self) -> None:
        self._status.polled_at = time.monotonic()
        self._status.report.waiting_for = "Kafka"
        try:
            ensure_topics(self._plan.settings)
            self._consumer = self._consumer or LaneConsumer(self._plan.settings, self._plan.name)
        except (KafkaUnavailable, KafkaError, TheirTopicMissing) as error:
            if isinstance(error, TheirTopicMissing):
                self._status.report.waiting_for = f"the topic {self._plan.settings.frames_topic}"
            self._disconnect()
            self._status.stopping.wait(1)
            return
        epoch = Epoch(
            self._plan, self._consumer, self._workers, self._status, self._poison_pills, self._handle
        )
        try:
            epoch.run()
        except Rebalanced:
            self._status.post(MetricsDelta(notes=[f"Lane {self._plan.name} rejoins: the group has changed"]))
        except StaleAssignment:
            self._status.post(
                MetricsDelta(notes=[f"Lane {self._plan.name} rejoins: some partitions have no lane"])
            )
            self._leave_group()
            self._status.stopping.wait(1)  # the group's leader may not know of them yet
        except TopicDeleted as gone:
            self._status.post(MetricsDelta(notes=[f"Lane {self._plan.name} starts anew: {gone} was deleted"]))
            self._disconnect()
        except Exception as error:
            self._status.report.waiting_for = "its recovery"
            self._recover(error, epoch.progressed)

    def _recover(self, error: Exception, progressed: bool) -> None:
        cause, why = cause_of(error), describe(error)
        if isinstance(error, BemError) and error is cause and not isinstance(error, KafkaUnavailable):
            raise error
        if isinstance(cause, DetectorRefused):
            self._poison_pills.quarantine(cause.errors)
            why, progressed = "the detector could not read a frame", True
        if isinstance(cause, FencedInstanceIdError):
            why = "another service in this group has the same `instance` name"
        if isinstance(error, KafkaError) and error is cause:
            self._disconnect()
        metrics = MetricsDelta(notes=[f"Lane {self._plan.name} goes back to its last commit: {why}"])
        if not isinstance(cause, EXPECTED_ERRORS):
            metrics.notes.append("".join(traceback.format_exception(error)))
        metrics.count("restarts", "lane")
        self._status.post(metrics)
        self._retries.failed(why, progressed)

    def _leave_group(self) -> None:
        consumer, self._consumer = self._consumer, None
        if consumer:
            with suppress(KafkaError, KafkaUnavailable):
                consumer.leave()

    def _disconnect(self) -> None:
        consumer, self._consumer = self._consumer, None
        if consumer:
            with suppress(KafkaError):
                consumer.close()
