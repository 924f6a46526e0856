"""A lane's run from the last commit until a fault, a rebalance or the end."""

import time
from collections import Counter
from contextlib import ExitStack, closing
from typing import Any, NamedTuple

import ray

from bem.detectors.interface import ModelInfo
from bem_actors.kafka.state import HOME_PARTITION, StateReader
from bem_actors.lane.batch import Batch
from bem_actors.lane.batcher import Batcher
from bem_actors.lane.committer import Committer
from bem_actors.lane.intake import Intake
from bem_actors.lane.ledger import Flight, Ledger
from bem_actors.lane.poison_pills import Suspects
from bem_actors.lane.registry import Roster
from bem_actors.lane.status import Board
from bem_actors.lane.workers import Crew
from bem_actors.settings import Settings

TURN_S = 0.5
RETIRE_INTERVAL_S = 1


class LanePlan(NamedTuple):
    settings: Settings
    info: ModelInfo
    name: str
    """Stable across restarts: the instance and the lane's number."""
    lanes: int
    memories: int


class Epoch:
    def __init__(
        self, plan: LanePlan, intake: Intake, crew: Crew, board: Board, suspects: Suspects, source: Any
    ) -> None:
        self._plan, self._intake, self._board, self._suspects = plan, intake, board, suspects
        self._crew, self._source = crew, source
        self._ledger = Ledger()
        self._next_batch_at = self._next_retire_at = 0.0

    @property
    def progressed(self) -> bool:
        """Batch 0 holds no frame."""
        return self._ledger.committed > 0

    def run(self) -> None:
        """Returns only when the lane is told to stop."""
        with ExitStack() as stack:
            self._begin(stack)
            stack.callback(self._blame)
            while not self._board.stopping.is_set():
                self._turn()
            self._drain()

    def _begin(self, stack: ExitStack) -> None:
        settings, info, _, _, memories = self._plan
        report = self._board.report
        report.waiting_for = "the consumer group"
        report.partitions = self._intake.join()
        report.waiting_for = "its sink and memories"
        self._crew.begin()
        # Offsets first: once they are stable, the state that was committed with them is in its topic.
        starts = self._intake.rewind(report.partitions)
        report.waiting_for = "the cameras' state"
        self._state = stack.enter_context(closing(StateReader(settings)))
        for partition in {HOME_PARTITION, *report.partitions}:
            self._state.catch_up(partition)
        self._roster = Roster(settings, info, self._state, memories)
        self._batcher = Batcher(settings, self._roster, self._suspects)
        self._committer = Committer(
            self._crew, self._ledger, self._intake.group, self._board, self._batcher, self._suspects
        )
        self._committer.start()
        stack.callback(self._committer.join)
        stack.callback(self._committer.stopping.set)
        # With a first commit for every partition, frames that expire unread there are noticed.
        self._send(Batch(0, offsets=starts), {})

    def _turn(self) -> None:
        self._check()
        detectors = self._board.detectors()
        self._board.report.cameras = len(self._roster)
        if self._ledger.committed >= 0:
            self._board.report.waiting_for = None if detectors else "a detector"
        credits = 1 + 2 * -(-len(detectors) // self._plan.lanes)
        if not detectors:
            time.sleep(0.1)
        if not (detectors and self._ledger.wait_for_credit(credits, TURN_S)):
            self._intake.poll(0)
            return
        # Under light load, batches leave `batch_wait_ms` apart; a lone frame after a pause leaves at once.
        time.sleep(max(self._next_batch_at - time.monotonic(), 0))
        self._intake.poll(0 if self._intake.backlog else TURN_S)
        began = time.monotonic()
        batch = Batch(self._ledger.next_number)
        self._state.expire()
        full = self._batcher.fill(batch, self._intake.backlog)
        if began >= self._next_retire_at:
            self._next_retire_at = began + RETIRE_INTERVAL_S
            self._retire(batch, self._plan.settings.idle_s)
        if batch.offsets or batch.steps:
            wait_ms = 0 if full or self._intake.behind else self._plan.settings.batch_wait_ms
            self._next_batch_at = began + wait_ms / 1000
            batch.tally.observe(time.monotonic() - began, "stage_seconds", "source")
            self._send(batch, detectors)

    def _retire(self, batch: Batch, idle_s: float) -> None:
        self._roster.retire(batch, idle_s, self._ledger.committed)

    def _send(self, batch: Batch, detectors: dict[str, Any]) -> None:
        flight, awaited = Flight(batch), []
        busy = Counter(other.detector for other in self._ledger.flights())
        name = min(detectors, key=busy.__getitem__, default="")
        if batch.jobs:
            flight.detector, first = name, next(iter(batch.jobs))
            if self._suspects.must_run_alone(first):
                trial = self._suspects.known_good, batch.jobs[first], first, self._source
                outputs, flight.detected = detectors[name].try_alone.remote(*trial)
            else:
                outputs, flight.detected = detectors[name].detect.remote(list(batch.jobs.values()))
            awaited.append(outputs)
        helper = detectors.get(name) if self._plan.settings.method == "paper" else None
        for index, steps in batch.steps.items():
            outgoing, applied = self._crew.memories[index].actor.apply.remote(steps, awaited, helper)
            flight.outgoing.append(outgoing)
            flight.applied.append(applied)
        self._ledger.add(flight)

    def _check(self) -> None:
        self._board.turned_at = time.monotonic()
        if self._committer.error:
            raise self._committer.error

    def _drain(self) -> None:
        """Finish what is in flight, then store all that each camera has learned."""
        self._board.report.waiting_for = "its last commit"
        while True:
            while not self._ledger.wait_for_credit(1, TURN_S):
                self._check()
            if not self._roster:
                return
            batch = Batch(self._ledger.next_number)
            self._retire(batch, idle_s=0)
            self._send(batch, {})

    def _blame(self) -> None:
        """Note which frames were with a detector that has failed."""
        present: list[str] = []
        for flight in self._ledger.flights():
            if flight.detector and _failed(flight.detected):
                self._board.shun(flight.detector)
                present += flight.batch.jobs
        self._suspects.crashed(present)


def _failed(reference: Any) -> bool:
    try:
        ray.get(reference, timeout=0)
    except ray.exceptions.GetTimeoutError:
        return False
    except ray.exceptions.RayError:
        return True
    return False
