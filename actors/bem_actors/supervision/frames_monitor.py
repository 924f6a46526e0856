"""Watches the topic of frames from outside the lanes, so that lag shows while they are down."""

import threading
from contextlib import closing

from kafka.errors import KafkaError

from bem.errors import BemError
from bem_actors.kafka import clients
from bem_actors.kafka.lag import frame_offsets
from bem_actors.kafka.retention import RetentionGuard
from bem_actors.settings import Settings

INTERVAL_S = 2


class FramesMonitor(threading.Thread):
    def __init__(self, settings: Settings) -> None:
        super().__init__(name="frames monitor", daemon=True)
        self._settings = settings
        self._retention = RetentionGuard(settings)
        self.lag: dict[int, int] | None = {}
        """By partition. None while Kafka is away."""
        self.stopping = threading.Event()

    def run(self) -> None:
        while not self.stopping.is_set():
            try:
                self._watch()
            except BemError, KafkaError:
                self.lag = None
                self.stopping.wait(1)

    def _watch(self) -> None:
        with closing(clients.admin(self._settings, request_timeout_ms=10_000)) as admin:
            while not self.stopping.is_set():
                offsets = frame_offsets(admin, self._settings)
                self.lag = {partition: each.lag for partition, each in offsets.items()}
                if not self._settings.frames_topic:  # nothing is deleted from a topic that is not ours
                    self._retention.enforce(admin, offsets)
                self.stopping.wait(INTERVAL_S)
