"""The detectors, which all lanes share: replaced when they fail, added and removed as the load changes."""

import logging
import math
import time
from dataclasses import dataclass
from typing import Any

import ray

from bem.errors import BemError
from bem_actors.actors.base import ActorFailed, Pulse, cause_of, spawn
from bem_actors.actors.detector import Detector, Loader
from bem_actors.monitoring.delta import Tally
from bem_actors.settings import Settings
from bem_actors.supervision.retry_budget import Patience
from bem_actors.supervision.sizing import Node, Sizing, wanted_detectors

log = logging.getLogger("bem")
REVIEW_INTERVAL_S = 5
LAGGING_FRAMES = 128
SHRINK_AFTER_REVIEWS = 24


def live_nodes() -> list[Node]:
    resources = [node["Resources"] for node in ray.nodes() if node["Alive"]]  # type: ignore[no-untyped-call]
    return [Node(each.get("CPU", 0), each.get("GPU", 0)) for each in resources]


@dataclass(slots=True)
class Member:
    actor: Any
    pulse: Pulse
    reviewed_worked_s: float = 0


class DetectorPool:
    def __init__(self, settings: Settings, sizing: Sizing, weights: Any, load: Loader) -> None:
        if sizing.gpu_share:
            settings = settings.model_copy(update={"device": "cuda"})
        self._settings, self._sizing = settings, sizing
        self._arguments = settings, sizing.threads, weights, load
        self._members: dict[str, Member] = {}
        self._spawned = 0
        self._most = settings.detectors or math.inf
        self._wanted = int(max(min(sizing.detectors(live_nodes()), self._most), 1))
        self._patience = Patience("Starting a detector", tries=4)
        self._reviewed_at = time.monotonic()
        self._idle_reviews = 0

    def ready(self) -> dict[str, Any]:
        return {name: member.actor for name, member in self._members.items() if member.pulse.started}

    def tend(self, lag: int, tally: Tally) -> None:
        for name, member in list(self._members.items()):
            try:
                member.pulse.check()
            except ActorFailed as error:
                self._bury(name, error, tally)
        if time.monotonic() - self._reviewed_at >= REVIEW_INTERVAL_S:
            self._review(lag)
        while len(self._members) < self._wanted:
            self._spawn()
        while len(self._members) > self._wanted:
            # Ray ends an actor once its calls are done and the lanes, too, have let go of it.
            del self._members[min(self._members, key=lambda name: self._members[name].pulse.started)]

    def close(self) -> None:
        for member in self._members.values():
            ray.kill(member.actor)

    def _spawn(self) -> None:
        """One that does not fit waits in Ray's queue, where an autoscaler sees it, until a node comes."""
        self._spawned += 1
        name, share = f"detector {self._spawned}", self._sizing.gpu_share
        resources = {"num_gpus": share} if share else {"num_cpus": self._sizing.threads}
        actor = spawn(Detector, **resources)
        actor.start.remote(*self._arguments)
        self._members[name] = Member(actor, Pulse(name, actor, self._settings.hang_s, self._settings.stall_s))

    def _bury(self, name: str, error: ActorFailed, tally: Tally) -> None:
        member = self._members.pop(name)
        ray.kill(member.actor)
        if not (member.pulse.started or member.pulse.vitals.loading or error.__cause__):
            return  # it never answered: it hangs, or still waits for a node, and then a new one waits as well
        cause = cause_of(error.__cause__ or error)
        if not member.pulse.started and isinstance(cause, BemError):
            raise BemError(str(cause))
        tally.count("restarts", "detector")
        tally.notes.append(f"Replacing a detector: {error}")
        self._patience.failed(str(error), progressed=member.pulse.started)

    def _review(self, lag: int) -> None:
        now = time.monotonic()
        elapsed, self._reviewed_at = now - self._reviewed_at, now
        ready = [member for member in self._members.values() if member.pulse.started]
        worked_s = 0.0
        for member in ready:
            total = member.pulse.vitals.busy_s + member.pulse.vitals.worked_s
            worked_s, member.reviewed_worked_s = worked_s + total - member.reviewed_worked_s, total
        if not ready:
            return
        wanted = wanted_detectors(len(ready), worked_s / elapsed / len(ready), lag > LAGGING_FRAMES)
        self._idle_reviews = self._idle_reviews + 1 if wanted < self._wanted else 0
        if wanted > self._wanted or self._idle_reviews >= SHRINK_AFTER_REVIEWS:
            self._wanted, self._idle_reviews = int(min(wanted, self._most)), 0
