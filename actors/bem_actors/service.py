"""The whole service, as a context manager."""

# Some annotations name what is imported only for type checks, and `inspect.signature` would evaluate them.
from __future__ import annotations

import logging
import threading
import time
from contextlib import ExitStack, closing
from functools import partial
from typing import TYPE_CHECKING, Self

from bem.detectors.devices import device_of
from bem.detectors.weights import find_first_layers, find_weights
from bem.errors import BemError
from bem.nms.load import load_detector_with_nms, load_nms
from bem_actors.kafka.errors import KafkaUnavailable
from bem_actors.kafka.topics import ensure_topics
from bem_actors.monitoring.metrics import Metrics
from bem_actors.monitoring.server import serve
from bem_actors.settings import Settings
from bem_actors.supervision import cluster
from bem_actors.supervision.weights_bundle import WeightsBundle

if TYPE_CHECKING:
    from bem_actors.actors.detector import Loader
    from bem_actors.supervision.supervisor import Supervisor

log = logging.getLogger("bem")
TICK_S = 0.5
QUICK_TICK_S = 0.1
DRAIN_LIMIT_S = 20
UNHEALTHY_AFTER_S = 60
REMIND_S = 60
LOAD = partial(load_detector_with_nms, precompile=True, split_frames=False)


class Service:
    """Entering returns once frames are being taken. Leaving drains, and stops every process.

    With `wait_for_kafka`, a broker that is away at the start is waited for, and not an error.
    `load` makes the detector, in its actor, from the settings and a number of threads.
    """

    metrics_port: int

    def __init__(self, settings: Settings, wait_for_kafka: bool = False, load: Loader = LOAD) -> None:
        self._settings, self._wait_for_kafka, self._load = settings, wait_for_kafka, load
        self._waiting_for: str | None = "its start"
        self._reconciled_at: float | None = None
        self._remind_at = time.monotonic() + REMIND_S
        self._error: Exception | None = None
        self._stopping, self._stopped = threading.Event(), threading.Event()

    @property
    def ready(self) -> bool:
        return self._waiting_for is None

    def check(self) -> None:
        """Raises the reason, if the service has stopped itself."""
        if self._error:
            raise self._error

    def wait(self) -> None:
        """Until the service stops itself, which raises the reason."""
        self._stopped.wait()
        self.check()

    def __enter__(self) -> Self:
        settings, metrics = self._settings, Metrics()
        with ExitStack() as stack:
            probes = {"/healthz": self._ill, "/readyz": self._not_ready}
            server = serve(settings.metrics_host, settings.metrics_port, metrics.registry, probes)
            self.metrics_port = stack.enter_context(server)
            settings, weights = _locate_weights(settings)
            partitions = self._prepare_kafka()
            stack.enter_context(cluster.connected(settings))
            from bem_actors.supervision.supervisor import Supervisor  # only now may Ray be imported

            instance = settings.instance_name(self.metrics_port)
            supervisor = Supervisor(settings, instance, partitions, metrics, weights, self._load)
            stack.enter_context(closing(supervisor))
            thread = threading.Thread(
                target=self._supervise, args=[supervisor], name="supervisor", daemon=True
            )
            thread.start()
            stack.callback(thread.join)
            stack.callback(self._stopping.set)
            while not (self.ready or self._stopped.wait(0.05)):
                pass
            self.check()
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def _prepare_kafka(self) -> int:
        while True:
            try:
                return ensure_topics(self._settings)
            except KafkaUnavailable as error:
                if not self._wait_for_kafka:
                    raise
                if self._waiting_for != "Kafka":
                    log.warning("%s Waiting for it.", error)
                self._waiting_for = "Kafka"
                time.sleep(TICK_S)

    def _supervise(self, supervisor: Supervisor) -> None:
        try:
            while not self._stopping.wait(TICK_S if self.ready else QUICK_TICK_S):
                supervisor.reconcile()
                self._set_waiting_for(supervisor.waiting_for)
            self._waiting_for = "its end"
            deadline = time.monotonic() + DRAIN_LIMIT_S
            while supervisor.draining and time.monotonic() < deadline:
                supervisor.reconcile(stop=True)
                time.sleep(QUICK_TICK_S)
        except Exception as error:
            self._error, self._waiting_for = error, "its end"
        self._stopped.set()

    def _set_waiting_for(self, what: str | None) -> None:
        if what is None and not self.ready:
            log.info("Ready")
        elif what and self.ready:
            log.warning("Not ready: waiting for %s", what)
        elif what and time.monotonic() > self._remind_at:
            log.warning("Still waiting for %s", what)
        if what is None or time.monotonic() > self._remind_at:
            self._remind_at = time.monotonic() + REMIND_S
        self._waiting_for, self._reconciled_at = what, time.monotonic()

    def _not_ready(self) -> str | None:
        return self._waiting_for and f"waiting for {self._waiting_for}"

    def _ill(self) -> str | None:
        if self._error:
            return "stopping after an error"
        late = self._reconciled_at and time.monotonic() - self._reconciled_at > UNHEALTHY_AFTER_S
        return "the supervisor is stuck" if late else None


def _locate_weights(settings: Settings) -> tuple[Settings, dict[str, WeightsBundle] | None]:
    """Any download happens here, once, and a wrong model or device is refused before Ray starts."""
    weights = find_weights(settings).absolute()
    nms = settings.nms_weights and settings.nms_weights.expanduser().absolute()
    first = None if (found := find_first_layers(settings).absolute()) == weights else found
    paths = {"model": str(weights), "first_layers": first and str(first), "nms_weights": nms}
    settings = settings.model_copy(update=paths)
    load_nms(settings, weights)
    if not cluster.ray_address(settings):
        # Ray also counts GPUs that torch cannot use, and would size the detectors for those.
        return settings.model_copy(update={"device": "cpu"} if device_of(settings) == "cpu" else {}), None
    if settings.device not in ("auto", "cpu", "cuda"):
        raise BemError("On a Ray cluster the device is auto, cpu or cuda: Ray chooses each detector's GPU")
    files = {"model": weights, "first_layers": first, "nms_weights": nms}
    return settings, {setting: WeightsBundle.pack(path) for setting, path in files.items() if path}
