"""What the gate does differently for a frame that brings its own boxes."""

from dataclasses import replace

from bem.core.given import MOST_LABELS, GivenBoxes, bad_boxes
from bem.core.view import View
from bem.detectors.interface import InferenceRequest
from bem.gate.result import GateResult
from bem.settings import PipelineSettings


class GivenSource:
    """The detector that is not ours, as one camera's gate knows it."""

    def __init__(self, settings: PipelineSettings) -> None:
        self._settings = settings
        self._labels: set[str] = set()

    def check(self, boxes: GivenBoxes | None, view: View) -> None:
        """Raises UnreadableFrame."""
        if boxes is None:
            # To take no list for an empty one would silently hide everyone from a producer that misnames it.
            if self._settings.boxes == "given":
                raise bad_boxes('none came, and `boxes` is set to "given". If nothing was found, send []')
            return
        if self._settings.method == "paper":
            raise bad_boxes("the method `paper` needs the model's own")
        boxes.check_within(*view.frame)
        if len(self._labels.union(boxes.labels)) > MOST_LABELS:
            raise bad_boxes(
                f"this camera has had {MOST_LABELS} different labels, and takes no more until a restart. "
                "A label names a class, not one object"
            )

    def attach(
        self, boxes: GivenBoxes | None, gated: GateResult, request: InferenceRequest | None
    ) -> tuple[GateResult, InferenceRequest | None]:
        """The boxes ride on to the camera, and the model is asked for its features alone."""
        if boxes is None:
            return gated, request
        self._labels.update(boxes.labels)
        return replace(gated, given=boxes), request and replace(request, features_only=True)
