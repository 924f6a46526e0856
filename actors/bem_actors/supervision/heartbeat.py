"""Notices that an actor is dead, silent or stuck. Every kind of actor is watched this way."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import ray

from bem.errors import BemError

START_LIMIT_S = 90
"""How long an actor that is starting may be silent."""


@dataclass(slots=True)
class Health:
    busy_s: float = 0
    """How long the work in hand has taken so far."""
    worked_s: float = 0
    loading: bool = False


class ActorFailed(Exception):
    """An actor died, hangs or could not start."""


class Heartbeat[Answer: Health]:
    """Watches one actor without ever blocking. `ping` makes the call that the actor answers."""

    def __init__(
        self, name: str, ping: Callable[[], Any], hang_s: float, stall_s: float, interval_s: float = 1
    ) -> None:
        self._name, self._ping = name, ping
        self._hang_s, self._stall_s, self._interval_s = hang_s, stall_s, interval_s
        self._asked: Any = None
        self._asked_at = -float("inf")
        self.started = False

    def check(self) -> Answer | None:
        """Returns an answer that has come since the last check. Raises ActorFailed."""
        waited = time.monotonic() - self._asked_at
        due = waited >= self._interval_s
        answer = self._collect(waited) if self._asked is not None and (due or not self.started) else None
        if self._asked is None and due:
            self._asked, self._asked_at = self._ping(), time.monotonic()
        return answer

    def _collect(self, waited: float) -> Answer | None:
        try:
            answer: Answer = ray.get(self._asked, timeout=0)
        except ray.exceptions.GetTimeoutError:
            if waited > (self._hang_s if self.started else START_LIMIT_S):
                raise ActorFailed(f"{self._name} has not answered for {waited:.0f} s") from None
            return None
        except ray.exceptions.RayError as error:
            raise ActorFailed(f"{self._name} failed: {describe(error)}") from error
        self._asked, self.started = None, not answer.loading
        if answer.busy_s > self._stall_s:
            raise ActorFailed(f"{self._name} has been stuck for {answer.busy_s:.0f} s")
        return answer


def cause_of(error: BaseException) -> BaseException:
    """What was raised at first, without Ray's wrapping."""
    while isinstance(cause := getattr(error, "cause", None), BaseException):
        error = cause
    return error


def describe(error: BaseException) -> str:
    """One line."""
    cause = cause_of(error)
    if isinstance(cause, ray.exceptions.RayActorError):
        name = str(cause).partition("class_name: ")[2].partition("\n")[0].removesuffix("Actor")
        return f"the {name.lower() or 'actor'}'s process is gone"
    text = str(cause).strip().partition("\n")[0]
    name = type(cause).__name__
    return text if isinstance(cause, BemError | ActorFailed) or name in text else f"{name}: {text}"
