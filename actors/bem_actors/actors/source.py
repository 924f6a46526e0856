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
from bem_actors.actors.base import Actor, ActorFailed, cause_of, compute_in_turn, describe
from bem_actors.kafka.clients import KafkaAway
from bem_actors.kafka.topics import ensure_topics
from bem_actors.lane.batch import DetectorRefused
from bem_actors.lane.epoch import Epoch, LanePlan
from bem_actors.lane.intake import Intake, Rebalanced
from bem_actors.lane.poison_pills import Suspects
from bem_actors.lane.status import Board, Report
from bem_actors.lane.workers import Crew
from bem_actors.monitoring.delta import Tally
from bem_actors.supervision.retry_budget import Patience

FORESEEN = (ActorFailed, KafkaError, ray.exceptions.RayError, DetectorRefused, BemError)


class Source(Actor):
    def __init__(self, plan: LanePlan) -> None:
        super().__init__()
        compute_in_turn()
        self._plan = plan
        self._board = Board()
        self._suspects = Suspects()
        self._patience = Patience(f"Lane {plan.name}", tries=10)
        self._crew = Crew(plan.settings, plan.info, plan.name, plan.memories)
        self._intake: Intake | None = None
        self._handle = ray.get_runtime_context().current_actor
        threading.Thread(target=self._run, name="source", daemon=True).start()

    def report(self, detectors: Mapping[str, Any] | None, stop: bool) -> Report:
        """The supervisor's one call. It names the detectors whenever they have changed."""
        if detectors is not None:
            self._board.set_detectors(detectors)
        if stop:
            self._board.stopping.set()
        return self._board.collect()

    def begin_trial(self, event_id: str) -> None:
        self._suspects.begin_trial(event_id)

    def _run(self) -> None:
        try:
            while not self._board.stopping.is_set():
                self._run_epoch()
            if self._intake:
                with suppress(KafkaError, KafkaAway):
                    self._intake.leave()
        except Exception as error:
            self._board.report.fatal = describe(error)
        self._board.report.stopped = True

    def _run_epoch(self) -> None:
        self._board.turned_at = time.monotonic()
        self._board.report.waiting_for = "Kafka"
        try:
            ensure_topics(self._plan.settings)
            self._intake = self._intake or Intake(self._plan.settings, self._plan.name)
        except (KafkaAway, KafkaError):
            self._disconnect()
            self._board.stopping.wait(1)
            return
        epoch = Epoch(self._plan, self._intake, self._crew, self._board, self._suspects, self._handle)
        try:
            epoch.run()
        except Rebalanced:
            self._board.post(Tally(notes=[f"Lane {self._plan.name} rejoins: the group has changed"]))
        except Exception as error:
            self._board.report.waiting_for = "its recovery"
            self._recover(error, epoch.progressed)

    def _recover(self, error: Exception, progressed: bool) -> None:
        cause, why = cause_of(error), describe(error)
        if isinstance(error, BemError) and error is cause and not isinstance(error, KafkaAway):
            raise error
        if isinstance(cause, DetectorRefused):
            self._suspects.condemn(cause.errors)
            why, progressed = "the detector could not read a frame", True
        if isinstance(cause, FencedInstanceIdError):
            why = "another service in this group has the same `instance` name"
        if isinstance(error, KafkaError) and error is cause:
            self._disconnect()
        tally = Tally(notes=[f"Lane {self._plan.name} goes back to its last commit: {why}"])
        if not isinstance(cause, FORESEEN):
            tally.notes.append("".join(traceback.format_exception(error)))
        tally.count("restarts", "lane")
        self._board.post(tally)
        self._patience.failed(why, progressed)

    def _disconnect(self) -> None:
        intake, self._intake = self._intake, None
        if intake:
            with suppress(KafkaError):
                intake.close()
