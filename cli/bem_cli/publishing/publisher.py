"""Several cameras over one Kafka producer."""

import logging
import time
from collections.abc import Mapping
from contextlib import closing, suppress
from typing import Self

from kafka.errors import KafkaTimeoutError

from bem_actors.kafka import clients
from bem_actors.kafka.topic_checks import topic_settings
from bem_actors.settings import Settings
from bem_actors.settings.publish import PublishSettings, SourceSettings
from bem_cli.publishing.arguments import check_cameras
from bem_cli.publishing.camera import CameraPublisher, HasRoom
from bem_cli.publishing.sender import LINGER, FrameSender

log = logging.getLogger(__name__)

CLOSING_S = 3
FOR_EVER_MS = 2**31 - 1


class Publisher:
    """Entering starts the cameras. Leaving stops them, and gives their last frames a moment to arrive."""

    def __init__(
        self, settings: Settings, cameras: Mapping[str, SourceSettings], has_room: HasRoom = lambda *_: True
    ) -> None:
        self._producer = clients.producer(settings, delivery_timeout_ms=FOR_EVER_MS, **LINGER)
        self._topic, self._max_bytes = settings.topics.frames, _largest_frame(settings)
        self._settings, self._has_room = settings, has_room
        self.cameras = [
            CameraPublisher(camera_id, source, settings, self.sender(), has_room)
            for camera_id, source in cameras.items()
        ]
        """All that it has had, with those that were removed."""

    def update(self, publish: PublishSettings) -> None:
        """Starts, stops and restarts cameras to match. If it raises BemError, nothing has changed."""
        current = {camera.camera_id: camera for camera in self.cameras if not camera.stopping.is_set()}
        new = {
            camera_id: source
            for camera_id, source in publish.cameras.items()
            if not (camera_id in current and current[camera_id].is_set_as(source, publish))
        }
        check_cameras(new)
        for camera_id in sorted(current.keys() - publish.cameras.keys()):
            log.info("%r: removed", camera_id)
            current[camera_id].stopping.set()
        settings = self._settings.model_copy(update={"publish": publish})
        for camera_id, source in new.items():
            log.info("%r: %s", camera_id, "changed" if camera_id in current else "added")
            if camera_id in current:
                current[camera_id].stopping.set()
            self.cameras.append(CameraPublisher(camera_id, source, settings, self.sender(), self._has_room))
            self.cameras[-1].start()

    def sender(self) -> FrameSender:
        return FrameSender(self._producer, self._topic, self._max_bytes)

    def __enter__(self) -> Self:
        for camera in self.cameras:
            camera.start()
        return self

    def is_running(self) -> bool:
        return any(camera.is_alive() for camera in self.cameras)

    def __exit__(self, *exception: object) -> None:
        for camera in self.cameras:
            camera.stopping.set()
        deadline = time.monotonic() + CLOSING_S
        for camera in self.cameras:
            camera.join(max(deadline - time.monotonic(), 0))
        with suppress(KafkaTimeoutError):  # each sender knows what is unconfirmed
            self._producer.close(timeout=1)


def _largest_frame(settings: Settings) -> int:
    """The topic may have been made with a lower limit than ours, and Kafka's refusal does not name it."""
    topic = settings.topics.frames
    with closing(clients.admin(settings)) as admin:
        limit = topic_settings(admin, [topic])[topic].get("max.message.bytes")
    return min(settings.max_frame_bytes, int(limit or settings.max_frame_bytes))
