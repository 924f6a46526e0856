"""One method's boxes against the labels, counted over frames."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from bem.core.arrays import Array
from bem.evaluation.curves import Curve
from bem.labels.matching import MatchResult, Verdict
from bem.labels.truth import FrameLabels

COUNTS = ("labelled", "found", "phantoms", "near_misses", "momentary_misses", "lost", "gained")
ABSENT, FOUND, JUST_MISSED = range(3)


@dataclass
class DetectionCounts:
    counts: Counter[str] = field(default_factory=Counter)
    curve: Curve = field(default_factory=Curve)
    _before: Array = field(default_factory=lambda: np.zeros(0, int))

    def add(self, matched: MatchResult, alone: MatchResult, truth: FrameLabels, links: Array) -> None:
        """`alone` is the detector's own result; `links` are the labels' rows in the frame before."""
        before = np.append(self._before, ABSENT)[links]
        just_missed = truth.scored & (before == FOUND)
        self._before = np.select([matched.found, just_missed], [FOUND, JUST_MISSED], ABSENT)
        marks = {
            "labelled": truth.scored,
            "found": matched.found,
            "phantoms": matched.verdicts == Verdict.PHANTOM,
            "near_misses": matched.verdicts == Verdict.NEAR_MISS,
            "momentary_misses": matched.found & (before == JUST_MISSED),
            "lost": alone.found & ~matched.found,
            "gained": matched.found & ~alone.found,
        }
        self.counts.update({name: int(marked.sum()) for name, marked in marks.items()})
        self.curve.add(matched, truth)

    def merge(self, other: DetectionCounts) -> None:
        self.counts.update(other.counts)
        self.curve.merge(other.curve)
