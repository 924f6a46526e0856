"""Pictures for the page. A frame is read from Kafka only when it is asked for, by its event's id."""

from functools import lru_cache

from bem.core.arrays import Picture
from bem.media.pictures import decode, measure, within
from bem_actors.kafka.frame_store import FrameStore
from bem_cli.publishing.encode import encode_jpeg
from bem_schemas.base import Box

CLOSE_UP = 1.25


class Snapshots:
    def __init__(self, frames: FrameStore, max_pixels: int) -> None:
        self._frame, self._max_pixels = lru_cache(maxsize=16)(frames.picture), max_pixels

    def jpeg(self, frame_id: str, side: int, box: Box | None = None) -> bytes:
        """The frame, or a close-up of the box, at no more than `side` pixels."""
        image = self._frame(frame_id)
        size = measure(image, self._max_pixels)
        if box is None:
            return encode_jpeg(decode(image, within(size, side)))
        return encode_jpeg(_close_up(decode(image, size), box), max_side=side)


def _close_up(picture: Picture, box: Box) -> Picture:
    """A square around the box, in which all but the box is dimmed."""
    height, width = picture.shape[:2]
    x1, y1, x2, y2 = (
        round(min(max(at, 0), limit)) for at, limit in zip(box, (width, height) * 2, strict=True)
    )
    span = round(CLOSE_UP * max(x2 - x1, y2 - y1, 16))
    left = max(min((x1 + x2 - span) // 2, width - span), 0)
    top = max(min((y1 + y2 - span) // 2, height - span), 0)
    square = picture[top : top + span, left : left + span] // 2
    square[y1 - top : y2 - top, x1 - left : x2 - left] = picture[y1:y2, x1:x2]
    return square
