"""What the publisher needs of a source's frames, each for the least work."""

import simplejpeg
from av import VideoFrame
from av.video.reformatter import VideoReformatter

from bem.core.arrays import Picture
from bem.errors import UnreadableFrame
from bem.gate.motion import thumbnail_size
from bem.media.pictures import decode, measure, within
from bem.media.planes import FORMATS, has_planes, jpeg_planes, luma
from bem.media.sources import Capture, Source
from bem_actors.settings.publish import Caps
from bem_cli.publishing.encode import frame_bytes


class CaptureEncoder:
    def __init__(self, source: Source, caps: Caps, max_pixels: int) -> None:
        self._source, self._caps, self._max_pixels = source, caps, max_pixels
        self._scaler = VideoReformatter()

    def thumbnail(self, capture: Capture, imgsz: int) -> Picture | None:
        """What change is measured on. None if the capture cannot be read."""
        max_side = self._caps.max_side
        if isinstance(capture, bytes):
            try:
                size = thumbnail_size(within(measure(capture, self._max_pixels), max_side), imgsz)
                return decode(capture, size, grey=True)
            except UnreadableFrame:
                return None
        size = thumbnail_size(within((capture.width, capture.height), max_side), imgsz)
        if capture.format.name in FORMATS:
            return luma(capture, size)
        return decode(self._scaler.reformat(capture, format="gray", threads=1).to_ndarray(), size, grey=True)

    def encode(self, capture: Capture) -> bytes:
        quality, max_side = self._caps.quality, self._caps.max_side
        if isinstance(capture, VideoFrame) and has_planes(
            capture, size := self._source.size_for(capture, max_side)
        ):
            data: bytes = simplejpeg.encode_jpeg_yuv_planes(
                *jpeg_planes(capture, size, self._scaler), quality
            )
            return data
        return frame_bytes(self._source.image_of(capture, max_side), quality, max_side, self._max_pixels)
