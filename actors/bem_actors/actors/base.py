"""What all actors share: how they start, and how a dead or hung one is noticed."""

import gc
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any, NamedTuple

import cv2
import ray

from bem.errors import BemError
from bem_actors.supervision.cluster import REAL_HOME

PING_INTERVAL_S = 1
START_LIMIT_S = 90
"""How long an actor that is starting may be silent."""


class Vitals(NamedTuple):
    busy_s: float = 0
    """How long the work in hand has taken so far."""
    worked_s: float = 0
    loading: bool = False


class Actor:
    """Calls run one at a time, in order, and are never retried. Only `ping` runs beside them."""

    def __init__(self) -> None:
        if REAL_HOME in os.environ:
            os.environ["HOME"] = os.environ[REAL_HOME]
        self._busy_since: float | None = None
        self._worked_s = 0.0
        gc.freeze()  # Ray has all its workers collect garbage at once, and walking the imports takes 50 ms

    @contextmanager
    def working(self) -> Iterator[None]:
        self._busy_since = began = time.monotonic()
        try:
            yield
        finally:
            self._busy_since = None
            self._worked_s += time.monotonic() - began

    def busy_s(self) -> float:
        since = self._busy_since
        return 0 if since is None else time.monotonic() - since

    @ray.method(concurrency_group="ping")
    def ping(self) -> Vitals:
        return Vitals(self.busy_s(), self._worked_s)


def compute_in_turn() -> None:
    """For this thread and those it starts: actors share cores, and each interruption costs one its cache."""
    cv2.setNumThreads(1)
    with suppress(AttributeError, OSError):  # only Linux has this, and a sandbox may refuse it
        os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))


def spawn(kind: type, *arguments: Any, **resources: float) -> Any:
    """Only detectors reserve cores: a lane must be able to start on a cluster that they fill."""
    options = {"num_cpus": 0, "scheduling_strategy": "SPREAD", "enable_task_events": False} | resources
    return _remote(kind).options(**options).remote(*arguments)


@cache
def _remote(kind: type) -> Any:
    options: dict[str, Any] = {"concurrency_groups": {"ping": 1}}
    return ray.remote(**options)(kind)


class ActorFailed(Exception):
    """An actor died, hangs or could not start."""


class Pulse:
    """Watches one actor without ever blocking."""

    def __init__(self, name: str, actor: Any, hang_s: float, stall_s: float) -> None:
        self._name, self._actor = name, actor
        self._hang_s, self._stall_s = hang_s, stall_s
        self._asked: Any = None
        self._asked_at = -float("inf")
        self.started = False
        self.vitals = Vitals()

    def check(self) -> None:
        """Raises ActorFailed."""
        waited = time.monotonic() - self._asked_at
        if self._asked is None:
            if waited >= PING_INTERVAL_S:
                self._asked, self._asked_at = self._actor.ping.remote(), time.monotonic()
            return
        if waited < PING_INTERVAL_S and self.started:
            return
        try:
            self.vitals = ray.get(self._asked, timeout=0)
        except ray.exceptions.GetTimeoutError:
            if waited > (self._hang_s if self.started else START_LIMIT_S):
                raise ActorFailed(f"{self._name} has not answered for {waited:.0f} s") from None
            return
        except ray.exceptions.RayError as error:
            raise ActorFailed(f"{self._name} failed: {describe(error)}") from error
        self._asked, self.started = None, not self.vitals.loading
        if self.vitals.busy_s > self._stall_s:
            raise ActorFailed(f"{self._name} has been stuck for {self.vitals.busy_s:.0f} s")
        self.check()


def cause_of(error: BaseException) -> BaseException:
    """What was raised at first, without Ray's wrapping."""
    while isinstance(cause := getattr(error, "cause", None), BaseException):
        error = cause
    return error


def describe(error: BaseException) -> str:
    """One line."""
    cause = cause_of(error)
    if isinstance(cause, ray.exceptions.RayActorError):
        name = str(cause).partition("class_name: ")[2].partition("\n")[0]
        return f"the {name.lower() or 'actor'}'s process is gone"
    text = str(cause).strip().partition("\n")[0]
    name = type(cause).__name__
    return text if isinstance(cause, BemError | ActorFailed) or name in text else f"{name}: {text}"
