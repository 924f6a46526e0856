"""Background Embedding Memory as published (Park, Lee and Lim, arXiv 2604.11714)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from pydantic import TypeAdapter

from bem.core import state
from bem.core.arrays import Array, FrameImage
from bem.core.boxes import Boxes, window
from bem.core.results import Candidate, FrameResult
from bem.core.view import View, fit
from bem.detectors.interface import DetectorOutput, InferenceRequest, ModelInfo
from bem.errors import UnreadableFrame
from bem.gate import GateResult
from bem.media.pictures import decode
from bem.methods.base import Method
from bem.methods.rules import Rules

Detect = Callable[[Sequence[InferenceRequest]], list[DetectorOutput | UnreadableFrame]]

WINDOW = 25
BOX_PADDING = 4
CANDIDATES = 300
"""The published constants assume a detector with no floor, which returns this many boxes."""
ALPHA_GAMMA = {"yolo": (0.2, 0.005), "detr": (0.5, 0.1), "world": (0.7, 0.05)}


def rescore(scores: Array, similarity: float, alpha: float, gamma: float) -> Array:
    """`scores` come best first."""
    from scipy.special import expit, logit  # slow to import, and most processes never get here

    ranks = np.arange(1, len(scores) + 1)
    result: Array = expit(logit(scores) - alpha / gamma * ranks / (CANDIDATES + 1) / max(similarity, 0.01))
    return result


@dataclass
class _Facts:
    model: str


_FACTS = TypeAdapter(_Facts)


class _Window:
    """Sums of each pixel over a window of frames, with and without what was detected."""

    def __init__(self, view: View) -> None:
        self.view = view
        self.frames = 0
        shape = view.scaled[1], view.scaled[0]
        self._all = np.zeros((*shape, 3), np.uint16)
        self._clear = np.zeros((*shape, 3), np.uint16)
        self._clear_count = np.zeros((*shape, 1), np.uint8)

    def add(self, image: FrameImage, xyxy: Array) -> None:
        picture = decode(image, self.view.scaled)
        clear = np.ones_like(self._clear_count)
        for box in (xyxy - self.view.offset * 2).tolist():
            clear[window(box, 1, BOX_PADDING * self.view.scale)] = 0
        self._all += picture
        self._clear += picture * clear
        self._clear_count += clear
        self.frames += 1

    def background(self) -> Array:
        clear_mean = self._clear / np.maximum(self._clear_count, 1)
        return np.where(self._clear_count, clear_mean, self._all / self.frames).round().astype(np.uint8)


class Paper(Method):
    def __init__(self, rules: Rules, info: ModelInfo, detect: Detect) -> None:
        super().__init__(rules)
        self._info = info
        self._detect = detect
        self.reset()

    def reset(self) -> None:
        self._window: _Window | None = None
        self._prototype: Array | None = None
        self._unsaved = True

    def judge(self, gated: GateResult, output: DetectorOutput | None, boxes: Boxes) -> FrameResult:
        assert output is not None and output.embedding is not None and gated.image is not None
        result = super().judge(gated, output, boxes)
        candidates = result.candidates
        if self._prototype is None:
            result.state = "warming_up"
        else:
            result.similarity = float(_unit(output.embedding) @ self._prototype)
            self._rescore(candidates, result.similarity)
        if self._window is None or self._window.view != gated.view:
            self._window = _Window(gated.view)
        self._window.add(gated.image, np.array([candidate.box for candidate in candidates]).reshape(-1, 4))
        if self._window.frames == WINDOW:
            self._renew(self._window)
        return result

    def _rescore(self, candidates: list[Candidate], similarity: float) -> None:
        raw = np.array([candidate.raw_score for candidate in candidates])
        scores = rescore(raw, similarity, *ALPHA_GAMMA[self._info.family])
        for candidate, score in zip(candidates, scores.tolist(), strict=True):
            candidate.score = score
            if score <= self.rules.thresholds[candidate.label]:
                candidate.reason = "background"

    def _renew(self, full: _Window) -> None:
        view = fit(*full.view.scaled, max(full.view.scaled), self._info.stride)
        [output] = self._detect([InferenceRequest(full.background(), view, floor=0.99, embed=True)])
        assert isinstance(output, DetectorOutput) and output.embedding is not None
        self._prototype, self._window, self._unsaved = _unit(output.embedding), None, True

    def snapshot(self, everything: bool, busy: bool) -> dict[str, bytes]:
        if not self._unsaved:
            return {}
        self._unsaved = False
        arrays = {} if self._prototype is None else {"prototype": self._prototype}
        return {"embedding": state.pack(_FACTS, _Facts(self._info.fingerprint), arrays)}

    def restore(self, part: str, data: bytes) -> None:
        if part == "embedding":
            facts, arrays = state.unpack(_FACTS, data)
            if facts.model != self._info.fingerprint:
                raise state.UnusableState("model", "it was learned with another model")
            self._prototype = arrays.get("prototype")


def _unit(vector: Array) -> Array:
    unit: Array = vector.astype(np.float32) / max(float(np.linalg.norm(vector)), 1e-9)
    return unit
