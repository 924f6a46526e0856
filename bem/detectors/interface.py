"""What a detector is given and what it returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

from bem.core.arrays import Array, FrameImage, Picture
from bem.core.boxes import Boxes
from bem.core.view import View
from bem.errors import UnreadableFrame

FEATURE_DIMS = 32
PADDING = 114
"""The grey of a view's padding and of a canvas's unused area."""


class Tile(NamedTuple):
    """A rectangle of the view and its place on the canvas. All are multiples of a cell."""

    x: int
    y: int
    width: int
    height: int
    to_x: int
    to_y: int


@dataclass(frozen=True, slots=True)
class Canvas:
    """Parts of one view, packed into a picture of `size` (width, height)."""

    size: tuple[int, int]
    tiles: tuple[Tile, ...]
    scales: tuple[float, ...] = ()
    """For each tile, the canvas's pixels to one of the view's. Empty if all are at the view's scale."""

    @property
    def area(self) -> int:
        return self.size[0] * self.size[1]


@dataclass(frozen=True, slots=True)
class InferenceRequest:
    """One forward pass: over `canvas`, or over the whole view if there is none."""

    image: FrameImage
    view: View
    floor: float
    """Boxes that score no more than this are left out."""
    canvas: Canvas | None = None
    embed: bool = False
    raw: bool = False
    """Leave NMS to the caller. A model that has no NMS takes no notice."""
    features_only: bool = False
    """The boxes come with the frame, so only the model's first layers need run."""
    rescaled: Canvas | None = None
    """Parts of the view at larger scales, to find boxes in by a pass of their own."""

    @property
    def pixels(self) -> int:
        """How many the model is shown, in all its passes."""
        return (self.canvas or self.view).area + (self.rescaled.area if self.rescaled else 0)


class Raw(NamedTuple):
    """What a learned NMS reads, besides the boxes."""

    side_logits: Array
    """For each box, the last layer of the head's box branch."""
    picture: Picture
    """The model's input."""


@dataclass(frozen=True, slots=True)
class DetectorOutput:
    """The result of a request, in the pixels of its canvas or view. Boxes come best first, after NMS."""

    xyxy: Array
    scores: Array
    classes: Array
    features: Array
    """Rows x columns x FEATURE_DIMS: a shallow layer pooled to cells, neither centred nor normalised."""
    grey: Picture
    """What the model was shown, in grey."""
    embedding: Array | None = None
    """The backbone's last map averaged over space, if the request asked for it."""
    raw: Raw | None = None
    """Set if the request asked for it. The boxes are then those before NMS."""
    rescaled: Boxes | None = None
    """What the request's rescaled canvas showed, in that canvas's pixels."""


@dataclass(frozen=True, slots=True)
class ModelInfo:
    """What the gate and the memory need to know of a model."""

    names: tuple[str, ...]
    family: Literal["yolo", "world", "detr"]
    fingerprint: str
    """The same for the same weights on any back end. Stored prototypes name it."""
    stride: int = 32
    takes_canvases: bool = True
    """False for a model that must see whole frames."""
    magnifies: bool = False
    """Whether a request may have a rescaled canvas."""


class Detector(Protocol):
    info: ModelInfo

    def detect(self, requests: Sequence[InferenceRequest]) -> list[DetectorOutput | UnreadableFrame]:
        """One result for each request, in order. No result depends on the other requests of its batch."""
        ...
