"""The gate, the detector and the memory, chained in one process."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from bem.camera import Camera, Outcome
from bem.core.frame import Frame
from bem.detectors.interface import Detector, InferenceRequest
from bem.errors import BrokenChain, UnreadableFrame
from bem.gate import Gate, GateResult
from bem.settings import PipelineSettings

BATCH = 16


@dataclass(frozen=True, slots=True)
class Refused:
    frame: Frame
    error: UnreadableFrame


class Pipeline:
    """Takes frames of any number of cameras, and remembers each camera between calls."""

    def __init__(self, settings: PipelineSettings, detector: Detector) -> None:
        settings.check_classes(detector.info.names)
        self._settings = settings
        self._detector = detector
        self._cameras: dict[str, tuple[Gate, Camera]] = {}

    def run(self, frames: Iterable[Frame], at_once: int = BATCH) -> Iterator[Outcome | Refused]:
        """One result for each frame, in order."""
        remaining = iter(frames)
        while batch := list(islice(remaining, at_once)):
            yield from self._run_batch(batch)

    def camera(self, camera_id: str) -> Camera:
        return self._stages(camera_id)[1]

    def _stages(self, camera_id: str) -> tuple[Gate, Camera]:
        if camera_id not in self._cameras:
            common = camera_id, self._settings, self._detector.info
            self._cameras[camera_id] = Gate(*common), Camera(*common, self._detector.detect)
        return self._cameras[camera_id]

    def _look(self, frame: Frame) -> tuple[GateResult | UnreadableFrame, InferenceRequest | None]:
        try:
            return self._stages(frame.camera_id)[0].look(frame)
        except UnreadableFrame as error:
            return error, None

    def _run_batch(self, frames: Sequence[Frame]) -> list[Outcome | Refused]:
        looks = [self._look(frame) for frame in frames]
        jobs = [job for _, job in looks if job]
        outputs = iter(self._detector.detect(jobs) if jobs else ())
        results: list[Outcome | Refused] = []
        for frame, (look, job) in zip(frames, looks, strict=True):
            gate, camera = self._stages(frame.camera_id)
            output = next(outputs) if job else None
            if isinstance(look, UnreadableFrame):
                results.append(Refused(frame, look))
            elif isinstance(output, UnreadableFrame):
                gate.reset()
                results.append(Refused(frame, output))
            else:
                try:
                    results.append(camera.update(look, output))
                except BrokenChain:
                    gate.reset()
                    results += self._run_batch([frame])
                    gate.reset()
        return results
