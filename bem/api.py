"""The Python API: the service's pipeline in the caller's own process."""

# Some annotations name what is imported only for type checks, and `inspect.signature` would evaluate them.
from __future__ import annotations

import warnings
from collections import Counter, deque
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import ValidationError

from bem.camera import Outcome
from bem.classes import LabelWatch, living_classes
from bem.core.arrays import Picture
from bem.core.frame import Frame
from bem.core.given import GivenBoxes, bad_boxes, read_boxes
from bem.detectors.first_layers import WithFirstLayers
from bem.errors import BemError
from bem.media.options import SourceOptions
from bem.media.read_ahead import read_ahead
from bem.media.sources import Source
from bem.media.timestamps import clock_warning
from bem.media.video import DEFAULT_FPS
from bem.nms.load import load_detector_with_nms
from bem.pipeline import BATCH, Pipeline, Refused
from bem.settings import PipelineSettings
from bem_schemas import FrameEvent

if TYPE_CHECKING:
    import supervision

    from bem.labels.detections import DetectionsFile


class Filter:
    """A detector with a memory for each camera. Keywords are settings: `conf=0.4`, `method="paper"`.

    Use it from one thread at a time.
    """

    def __init__(
        self, model: str | Path | None = None, *, settings: PipelineSettings | None = None, **changes: Any
    ) -> None:
        if model is not None:
            changes["model"] = str(model)
        base = settings or PipelineSettings()
        try:
            self.settings = type(base).model_validate(dict(base) | changes) if changes else base
        except ValidationError as error:
            raise _refusal(error) from None
        given = self.settings.model_copy(update={"boxes": "given", "nms_weights": None})
        self._detector = load_detector_with_nms(self.settings)
        if self.settings.boxes == "model":
            self._detector = WithFirstLayers(self._detector, lambda: load_detector_with_nms(given))
        self.names = self._detector.info.names
        """The names of the classes, to which given boxes add theirs."""
        self.reset()

    def reset(self) -> None:
        """Forget every camera that `update` has seen."""
        self._pipeline = Pipeline(self.settings, self._detector)
        self._seen: Counter[str] = Counter()
        self._label_watches: dict[str, LabelWatch] = {}

    def update(
        self,
        image: bytes | Picture,
        camera_id: str = "camera",
        ts_ms: float | None = None,
        detections: Sequence[Mapping[str, Any]] | supervision.Detections | None = None,
    ) -> Outcome:
        """A camera's next frame: a BGR picture, or a JPEG or PNG file's bytes.

        Without `ts_ms`, frames are taken to be 100 ms apart. Raises UnreadableFrame, which harms nothing.
        `detections` are your own detector's, as `[{"label", "score", "box"}]` or from supervision.
        """
        if not isinstance(image, bytes | np.ndarray):
            raise TypeError(f"a frame is a BGR numpy array or a file's bytes, not {type(image).__name__}")
        seq = self._seen[camera_id]
        self._seen[camera_id] += 1
        ts_ms = round(1000 * seq / DEFAULT_FPS if ts_ms is None else ts_ms)
        if not seq and (warning := clock_warning(ts_ms)):
            warnings.warn(f"Camera {camera_id!r}: {warning}", stacklevel=2)
        boxes = None if detections is None else read_boxes(_rows_of(detections))
        [result] = self._pipeline.run([Frame(camera_id, f"{camera_id}/{seq}", seq, ts_ms, image, boxes)])
        if isinstance(result, Refused):
            raise result.error
        if boxes is not None:
            self._note_labels(camera_id, boxes)
        elif not seq:
            self._warn_of_classes(camera_id)
        return result

    def _note_labels(self, camera_id: str, boxes: GivenBoxes) -> None:
        self.names += tuple(label for label in dict.fromkeys(boxes.labels) if label not in self.names)
        if camera_id not in self._label_watches:
            self._label_watches[camera_id] = LabelWatch(self.settings, camera_id)
        if warning := self._label_watches[camera_id].see(boxes):
            warnings.warn(f"Camera {camera_id!r}: {warning}", stacklevel=3)

    def _warn_of_classes(self, camera_id: str) -> None:
        for remark in living_classes(self.settings, self._detector.info.names, camera_id):
            if remark.warns:
                warnings.warn(remark.text, stacklevel=3)

    def run(
        self, source: str | Path, camera_id: str | None = None, fps: float | None = None, **options: Any
    ) -> Iterator[Outcome]:
        """Each frame of a video, image folder or camera, with a fresh memory. A bad frame gets a warning.

        The keywords are `aspect`, `ca_file` and `verify_tls`.
        """
        try:
            given = SourceOptions(**options)
        except ValidationError as error:
            raise _refusal(error) from None
        with Source(source, fps, options=given) as opened, closing(self.follow(opened, camera_id)) as results:
            self._warn_of_classes(camera_id or opened.name)
            for frame, result in results:
                if isinstance(result, Refused):
                    warnings.warn(f"{opened.place(frame.seq)}: {result.error}", stacklevel=2)
                else:
                    yield result

    def follow(
        self, source: Source, camera_id: str | None = None, detections: DetectionsFile | None = None
    ) -> Generator[tuple[Frame, Outcome | Refused]]:
        """Like `run`, with each frame beside its result. Close it before the source."""
        waiting: deque[Frame] = deque()
        failure: list[BemError] = []

        def noted(frames: Iterator[Frame]) -> Iterator[Frame]:
            try:
                for frame in frames:
                    waiting.append(frame)
                    yield frame
            except BemError as error:
                failure.append(error)  # the frames before a break still get their results

        read = source.lazy_frames(camera_id)
        with closing(read_ahead(detections.onto(read, source) if detections else read)) as frames:
            pipeline = Pipeline(self.settings, self._detector)
            for result in pipeline.run(noted(frames), 1 if source.live else BATCH):
                yield waiting.popleft(), result
        if failure:
            raise failure[0]


def _rows_of(detections: Any) -> Any:
    """supervision's `Detections` as a list. It may lack names or scores, which are then numbers and 1."""
    if not hasattr(detections, "xyxy") or not hasattr(detections, "class_id"):
        return detections
    count, scores = len(detections.xyxy), detections.confidence
    labels = detections.data.get("class_name", detections.class_id if count else [])
    if labels is None:
        raise bad_boxes("they have neither `class_name` in `data` nor `class_id`")
    rows = zip(labels, np.ones(count) if scores is None else scores, detections.xyxy.tolist(), strict=True)
    return [{"label": str(label), "score": float(score), "box": box} for label, score, box in rows]


def _refusal(error: ValidationError) -> BemError:
    return BemError("; ".join(f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors()))


def to_supervision(event: FrameEvent | Outcome, names: tuple[str, ...]) -> supervision.Detections:
    """The kept boxes. `names` (see `Filter.names`) numbers the classes; an untracked box has the id -1."""
    try:
        import supervision
    except ModuleNotFoundError as error:
        raise BemError("to_supervision needs supervision: pip install 'supervision>=0.34'") from error

    kept = (event if isinstance(event, FrameEvent) else event.event).detections
    return supervision.Detections(
        xyxy=np.array([box.box for box in kept], np.float32).reshape(-1, 4),
        confidence=np.array([box.score for box in kept], np.float32),
        class_id=np.array([names.index(box.label) for box in kept], int),
        tracker_id=np.array([-1 if box.track_id is None else box.track_id for box in kept], int),
        data={
            "class_name": np.array([box.label for box in kept], str),
            "stationary": np.array([box.stationary for box in kept], bool),
            "carried": np.array([box.carried for box in kept], bool),
        },
    )
