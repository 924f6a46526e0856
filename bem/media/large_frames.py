"""A large video frame that is turned into a picture only when it is read, and only as large as it is needed.

Most frames are needed only as a grey thumbnail. All of a 4K frame in BGR costs as much as decoding it does.
"""

import threading

import av
from av.video.reformatter import VideoReformatter

from bem.core.arrays import Picture
from bem.media.pictures import Size
from bem.media.planes import halved_frame, luma

LARGE_SIDE = 1920


class _OwnReformatter(threading.local):
    """One for each thread, since it is costly to make and must not be shared."""

    def __init__(self) -> None:
        self.reformat = VideoReformatter().reformat


_reformatter = _OwnReformatter()


class LargeFrame:
    """A `LazyPicture` of a frame for which `has_planes` holds."""

    def __init__(self, frame: av.VideoFrame) -> None:
        self._frame, self.size = frame, (frame.width, frame.height)

    def read(self, least: Size, grey: bool) -> Picture:
        frame = self._frame
        if grey:
            return luma(frame, least)
        while (
            frame.width >= 2 * least[0]
            and frame.height >= 2 * least[1]
            and not (frame.width | frame.height) % 4
        ):
            frame = halved_frame(frame)
        return _reformatter.reformat(frame, format="bgr24", threads=1).to_ndarray()
