"""Hands finished batches to the sink. While one transaction runs, the next gathers."""

import threading
import time
from typing import Any

import ray
from kafka.structs import ConsumerGroupMetadata

from bem_actors.lane.batch import Offsets
from bem_actors.lane.batcher import Batcher, pixels
from bem_actors.lane.ledger import Flight, Ledger
from bem_actors.lane.poison_pills import Suspects
from bem_actors.lane.status import Board
from bem_actors.lane.workers import Crew
from bem_actors.monitoring.delta import Tally

TURN_S = 0.5


class Committer(threading.Thread):
    def __init__(
        self,
        crew: Crew,
        ledger: Ledger,
        group: ConsumerGroupMetadata,
        board: Board,
        batcher: Batcher,
        suspects: Suspects,
    ) -> None:
        super().__init__(name="committer", daemon=True)
        self._crew, self._ledger, self._group = crew, ledger, group
        self._board, self._batcher, self._suspects = board, batcher, suspects
        self.stopping = threading.Event()
        self.error: Exception | None = None

    def run(self) -> None:
        try:
            while not self.stopping.is_set():
                self._crew.check()
                if self._ledger.wait_for_work(TURN_S):
                    self._wait(self._ledger.flights()[0].applied)
                    self._commit(*self._ledger.due(_finished))
        except Exception as error:
            self.error = error

    def _wait(self, references: list[Any]) -> list[Any]:
        while True:
            try:
                return ray.get(references, timeout=TURN_S)
            except ray.exceptions.GetTimeoutError:
                self._crew.check()
                if self.stopping.is_set():
                    raise

    def _commit(self, flights: list[Flight], offsets: Offsets) -> None:
        tally = Tally()
        for flight in flights:
            tally.merge(flight.batch.tally)
            for part in self._wait(flight.applied):
                tally.merge(part)
            if flight.detector:
                tally.merge(self._learn_from_detector(flight))
        numbers = range(flights[0].batch.number, flights[-1].batch.number + 1)
        own = [message for flight in flights for message in flight.batch.outgoing]
        theirs = [reference for flight in flights for reference in flight.outgoing]
        (seconds,) = self._wait(
            [self._crew.sink.actor.commit.remote(numbers, offsets, self._group, own, *theirs)]
        )
        self._ledger.settle(len(flights))
        self._suspects.settle(offsets)
        tally.observe(seconds, "stage_seconds", "sink")
        now = time.time()
        stamps = (stamp for flight in flights for stamp in flight.batch.timestamps_ms)
        tally.samples["latency_seconds",] += (max(now - stamp / 1000, 0) for stamp in stamps)
        self._board.post(tally)

    def _learn_from_detector(self, flight: Flight) -> Tally:
        tally: Tally = self._wait([flight.detected])[0]
        jobs = list(flight.batch.jobs.values())
        self._suspects.passed(jobs[-1])
        self._batcher.learn_pace(sum(map(pixels, jobs)), sum(tally.samples["stage_seconds", "detector"]))
        return tally


def _finished(flight: Flight) -> bool:
    return not flight.applied or not ray.wait(flight.applied, num_returns=len(flight.applied), timeout=0)[1]
