"""A lane's sink and memories."""

from collections.abc import Callable
from functools import partial
from typing import Any

import ray

from bem.detectors.interface import ModelInfo
from bem_actors.actors.base import ActorFailed, Pulse, spawn
from bem_actors.actors.memory import Memory
from bem_actors.actors.sink import COMMIT_LIMIT_S, Sink
from bem_actors.settings import Settings


class Member:
    def __init__(self, name: str, start: Callable[[], Any], hang_s: float, stall_s: float) -> None:
        self._name, self._start, self._limits = name, start, (hang_s, stall_s)
        self._spawn()

    def begin(self) -> None:
        """One caller's calls run in order, so this comes after all the work of the epoch before."""
        try:
            self._wait(self.actor.begin.remote())
        except (ActorFailed, ray.exceptions.RayActorError):
            ray.kill(self.actor)
            self._spawn()
            self._wait(self.actor.begin.remote())

    def _spawn(self) -> None:
        self.actor = self._start()
        self.pulse = Pulse(self._name, self.actor, *self._limits)

    def _wait(self, reference: Any) -> None:
        self.pulse.check()
        while not ray.wait([reference], timeout=0.2)[0]:
            self.pulse.check()
        ray.get(reference)


class Crew:
    """The source owns these actors, so Ray ends them with it."""

    def __init__(self, settings: Settings, info: ModelInfo, lane: str, memories: int) -> None:
        start_sink = partial(spawn, Sink, settings, f"{settings.group}-{lane}")
        start_memory = partial(spawn, Memory, settings, info)
        self.sink = Member("the sink", start_sink, settings.hang_s, COMMIT_LIMIT_S)
        self.memories = [
            Member("a memory", start_memory, settings.hang_s, settings.stall_s) for _ in range(memories)
        ]

    def begin(self) -> None:
        """Replace whoever has failed, end the last epoch's transaction, and empty the memories."""
        for member in (self.sink, *self.memories):
            member.begin()

    def check(self) -> None:
        for member in (self.sink, *self.memories):
            member.pulse.check()
