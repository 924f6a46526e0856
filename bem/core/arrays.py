"""Names for the kinds of array in use."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
Picture = NDArray[Any]
"""uint8, height x width x 3 in OpenCV's BGR order, or height x width for grey."""
