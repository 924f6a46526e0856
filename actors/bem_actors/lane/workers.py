"""A lane's sink and memories, and the calls that wait for them."""

from collections.abc import Callable
from functools import partial
from typing import Any

import ray

from bem.detectors.interface import ModelInfo
from bem_actors.actors.base import spawn_here
from bem_actors.actors.memory import MemoryActor
from bem_actors.actors.sink import COMMIT_LIMIT_S, SinkActor
from bem_actors.settings import Settings
from bem_actors.supervision.heartbeat import ActorFailed, Health, Heartbeat

CHECK_INTERVAL_S = 0.5


class Worker:
    """One actor, replaced at the start of an epoch if it has failed."""

    def __init__(self, name: str, start: Callable[[], Any], hang_s: float, stall_s: float) -> None:
        self._name, self._start, self._limits = name, start, (hang_s, stall_s)
        self._spawn()

    def begin(self) -> Any:
        """One caller's calls run in order, so this comes after all the work of the epoch before."""
        try:
            return self._begin()
        except ActorFailed, ray.exceptions.RayActorError:
            ray.kill(self.actor)
            self._spawn()
            return self._begin()

    def _begin(self) -> Any:
        self.heartbeat.check()
        return LaneWorkers.get([self.actor.begin.remote()], self.heartbeat.check)[0]

    def _spawn(self) -> None:
        self.actor = self._start()
        self.heartbeat = Heartbeat[Health](self._name, self.actor.ping.remote, *self._limits)


class LaneWorkers:
    """The source owns these actors, so Ray ends them with it."""

    def __init__(self, settings: Settings, info: ModelInfo, lane: str, memories: int) -> None:
        start_sink = partial(spawn_here, SinkActor, settings, f"{settings.group}-{lane}")
        start_memory = partial(spawn_here, MemoryActor, settings, info)
        self.sink = Worker("the sink", start_sink, settings.hang_s, COMMIT_LIMIT_S)
        self.memories = [
            Worker("a memory", start_memory, settings.hang_s, settings.stall_s) for _ in range(memories)
        ]

    def begin(self) -> list[str]:
        """Replace whoever has failed, end the last epoch's transaction, and empty the memories.

        Returns lines for the log.
        """
        notes: list[str] = self.sink.begin()
        for memory in self.memories:
            memory.begin()
        return notes

    def check(self) -> None:
        for worker in (self.sink, *self.memories):
            worker.heartbeat.check()

    @staticmethod
    def ready(references: list[Any]) -> bool:
        return not references or not ray.wait(references, num_returns=len(references), timeout=0)[1]

    @staticmethod
    def get(references: list[Any], check: Callable[[], object]) -> list[Any]:
        """Waits for the values for as long as `check` does not raise."""
        while True:
            try:
                return ray.get(references, timeout=CHECK_INTERVAL_S)
            except ray.exceptions.GetTimeoutError:
                check()
