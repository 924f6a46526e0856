"""The picture that goes with an event."""

import base64
from contextlib import suppress
from functools import lru_cache

from bem.errors import UnreadableFrame
from bem.media.drawing import annotate
from bem.media.pictures import measure, within
from bem_actors.kafka.errors import KafkaUnavailable
from bem_actors.kafka.frame_store import FrameStore, NoPicture
from bem_cli.notifying.events import Event
from bem_cli.publishing.encode import encode_jpeg
from bem_schemas import Detection, FrameEvent, ObjectEvent, SuppressionEvent

FETCH_TRIES = 3


class EventPictures:
    def __init__(self, store: FrameStore, max_side: int, max_pixels: int) -> None:
        self._max_side, self._max_pixels = max_side, max_pixels
        self._frame = lru_cache(maxsize=4)(store.picture)  # for retries, which may outlast the frame

    def jpeg(self, event: Event) -> bytes | None:
        """The event's frame with its box drawn. If that is gone, the event's own crop, or nothing."""
        if not (self._max_side and event.frame_id):
            return None
        with suppress(NoPicture, UnreadableFrame):
            for _ in range(FETCH_TRIES):
                with suppress(KafkaUnavailable):
                    return self._drawn(self._frame(event.frame_id), event)
        return base64.b64decode(event.crop) or None if isinstance(event, SuppressionEvent) else None

    def _drawn(self, image: bytes, event: Event) -> bytes:
        size = measure(image, self._max_pixels)
        width, height = within(size, self._max_side)
        boxes = []
        if isinstance(event, ObjectEvent | SuppressionEvent):
            x1, y1, x2, y2 = (at * width / size[0] for at in event.box)
            boxes = [Detection(label=event.label, score=event.score, raw_score=0, box=(x1, y1, x2, y2))]
        shown = FrameEvent(
            event_id=event.event_id,
            camera_id=event.camera_id,
            seq=0,
            ts_ms=event.ts_ms,
            width=width,
            height=height,
            state="ready",
            similarity=None,
            detections=boxes,
            suppressed=[],
        )
        return encode_jpeg(annotate(image, shown))
