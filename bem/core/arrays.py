"""Names for the kinds of array in use."""

from typing import Any, Protocol

from numpy.typing import NDArray

Array = NDArray[Any]
Picture = NDArray[Any]
"""uint8, height x width x 3 in OpenCV's BGR order, or height x width for grey."""


class LazyPicture(Protocol):
    """A picture whose pixels are made when they are read."""

    size: tuple[int, int]

    def read(self, least: tuple[int, int], grey: bool) -> Picture:
        """The whole picture, at its own size or at a smaller one that is no less than `least`."""


FrameImage = bytes | Picture | LazyPicture
"""The bytes are a JPEG or PNG file's."""
