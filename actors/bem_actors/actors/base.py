"""What all actors share: how they start, and how they answer a heartbeat."""

import gc
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

import cv2
import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from bem_actors.supervision.cluster import REAL_HOME
from bem_actors.supervision.heartbeat import Health


class Actor:
    """Calls run one at a time, in order, and are never retried. Only `ping` runs beside them."""

    def __init__(self) -> None:
        if REAL_HOME in os.environ:
            os.environ["HOME"] = os.environ[REAL_HOME]
        self._busy_since: float | None = None
        self._worked_s = 0.0
        self._loading = False
        self._failure: Exception | None = None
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
    def ping(self) -> Health:
        self._raise_failure()
        return Health(self.busy_s(), self._worked_s, self._loading)

    def _raise_failure(self) -> None:
        """An actor that has set `_failure` is beyond use. Raising it from a ping gets the actor replaced."""
        if self._failure:
            raise self._failure


def compute_in_turn() -> None:
    """For this thread and those it starts: actors share cores, and each interruption costs one its cache."""
    cv2.setNumThreads(1)
    with suppress(AttributeError, OSError):  # only Linux has this, and a sandbox may refuse it
        os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))


def spawn(kind: type, *arguments: Any, **options: Any) -> Any:
    defaults = {"num_cpus": 0, "scheduling_strategy": "SPREAD", "enable_task_events": False}
    return _remote(kind).options(**defaults | options).remote(*arguments)


def spawn_here(kind: type, *arguments: Any) -> Any:
    """On the caller's node, within the cores that the caller has reserved."""
    node = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
    return spawn(kind, *arguments, scheduling_strategy=node)


@cache
def _remote(kind: type) -> Any:
    options: dict[str, Any] = {"concurrency_groups": {"ping": 1}}
    return ray.remote(**options)(kind)
