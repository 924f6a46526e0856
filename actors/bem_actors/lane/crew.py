"""The sink and the memories of one epoch. They end with it, so no stale result can reach the next."""

import time

import ray

from bem.detectors.interface import ModelInfo
from bem_actors.actors.base import Pulse, spawn
from bem_actors.actors.memory import Memory
from bem_actors.actors.sink import COMMIT_LIMIT_S, Sink
from bem_actors.settings import Settings

START_LIMIT_S = 90


class Crew:
    def __init__(self, settings: Settings, info: ModelInfo, lane: str, memories: int) -> None:
        self.sink = spawn(Sink, settings, f"{settings.group}-{lane}")
        self.memories = [spawn(Memory, settings, info) for _ in range(memories)]
        self._pulses = [
            Pulse("the sink", self.sink, START_LIMIT_S, settings.hang_s, COMMIT_LIMIT_S),
            *(Pulse("a memory", m, START_LIMIT_S, settings.hang_s, settings.stall_s) for m in self.memories),
        ]

    def wait_until_started(self) -> None:
        """After this the sink has fenced its predecessor, and that one's transaction has ended."""
        self.check()
        while not all(pulse.started for pulse in self._pulses):
            time.sleep(0.05)
            self.check()

    def check(self) -> None:
        for pulse in self._pulses:
            pulse.check()

    def close(self) -> None:
        for actor in (self.sink, *self.memories):
            ray.kill(actor)
