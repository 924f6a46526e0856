"""Precision and recall at every threshold, as counts by score: long footage takes no more room."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cache

import numpy as np

from bem.core.arrays import Array
from bem.labels.matching import MatchResult, Verdict
from bem.labels.truth import FrameLabels

RECALL_STEPS = np.linspace(0, 1, 101)


@cache
def _floors(bins: int) -> Array:
    """The least score in each bin. Half lie near 0, where rescoring crowds scores that still differ."""
    tiny = np.exp(-np.geomspace(700, -np.log(0.01), bins // 2 - 1, endpoint=False))
    return np.r_[0, tiny, np.linspace(0.01, 1, bins // 2, endpoint=False)]  # type: ignore[no-any-return]


@dataclass
class Curve:
    bins: int = 20_000
    labelled: Counter[str] = field(default_factory=Counter)
    counts: dict[str, Array] = field(default_factory=dict)
    """For each class, its found and its false boxes by score."""

    def add(self, matched: MatchResult, truth: FrameLabels, scores: Array | None = None) -> None:
        """`scores` replace the boxes' own, and must keep their order."""
        self.labelled.update(truth.names[truth.scored].tolist())
        scores = matched.boxes.scores if scores is None else scores
        bins = np.searchsorted(_floors(self.bins), scores, "right") - 1
        false = (matched.verdicts != Verdict.FOUND).astype(int)
        for name in set(matched.boxes.classes.tolist()):
            rows = (matched.boxes.classes == name) & (matched.verdicts != Verdict.IGNORED)
            np.add.at(self._of(name), (false[rows], bins[rows]), 1)

    def merge(self, other: Curve) -> None:
        self.labelled.update(other.labelled)
        for name, counts in other.counts.items():
            self._of(name)[:] += counts

    def _of(self, name: str) -> Array:
        if name not in self.counts:
            self.counts[name] = np.zeros((2, self.bins), np.int32)
        return self.counts[name]

    def thresholds(self) -> Array:
        return _floors(self.bins)[::-1]

    def above(self, name: str | None = None) -> tuple[Array, Array]:
        """Found and false boxes as the threshold falls from 1 to 0, of one class or of all."""
        chosen = (counts for key, counts in self.counts.items() if name in (None, key))
        found, false = sum(chosen, np.zeros((2, self.bins), int))[:, ::-1].cumsum(1)
        return found, false

    def precision(self) -> Array:
        """As the threshold falls. Where no box is left, precision is 1, as in Ultralytics' curves."""
        found, false = self.above()
        return np.where(found + false > 0, found / np.maximum(found + false, 1), 1)

    def p_auc(self) -> float:
        return float(self.precision() @ -np.diff(self.thresholds(), prepend=1))

    def ap50(self) -> float | None:
        """COCO's: the best precision at or beyond each of 101 recalls, averaged over the classes."""
        averages = []
        for name, labelled in self.labelled.items():
            found, false = self.above(name)
            best = np.maximum.accumulate((found / np.maximum(found + false, 1))[::-1])[::-1]
            averages.append(np.append(best, 0)[np.searchsorted(found / labelled, RECALL_STEPS)].mean())
        return float(np.mean(averages)) if averages else None

    def false_when_found(self, wanted: int) -> int | None:
        """The false boxes at the highest threshold that finds `wanted`; None if none does."""
        found, false = self.above()
        return int(false[np.searchsorted(found, wanted)]) if wanted <= found[-1] else None
