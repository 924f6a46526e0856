"""The paper's own experiments, on a detector with next to no floor: two observations and a sweep."""

from dataclasses import dataclass, field
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.stats import spearmanr

from bem.core.arrays import Array
from bem.evaluation.curves import Curve
from bem.evaluation.methods import shifted
from bem.labels.matching import MatchResult
from bem.labels.truth import FrameLabels
from bem.methods.paper import WINDOW, rescore

ALPHAS = (0.1, 0.2, 0.5, 0.7, 1.0)
GAMMAS = (0.001, 0.005, 0.01, 0.05, 0.1, 1.0)
BINS = 4000


class Stretch(NamedTuple):
    """Consecutive frames: their mean similarity and count of labelled objects, and the detector's P-AUC."""

    similarity: float
    objects: float
    p_auc: float


@dataclass
class PaperStudy:
    stretches: list[Stretch] = field(default_factory=list)
    control: Curve = field(default_factory=lambda: Curve(BINS))
    sweep: dict[tuple[float, float], Curve] = field(
        default_factory=lambda: {pair: Curve(BINS) for pair in product(ALPHAS, GAMMAS)}
    )
    _frames: list[tuple[float, int]] = field(default_factory=list)
    _curve: Curve = field(default_factory=lambda: Curve(BINS))

    def add(self, scores: Array, matched: MatchResult, truth: FrameLabels, similarity: float | None) -> None:
        """`scores` are those of all the candidates. Rescoring keeps their order, and so the verdicts."""
        self.control.add(matched, truth, shifted(matched.boxes.scores))
        for (alpha, gamma), curve in self.sweep.items():
            rescored = (
                scores if similarity is None else rescore(scores.astype(float), similarity, alpha, gamma)
            )
            curve.add(matched, truth, rescored[matched.rows])
        if similarity is None:
            return
        self._frames.append((similarity, int(truth.scored.sum())))
        self._curve.add(matched, truth)
        if len(self._frames) == WINDOW:
            mean_similarity, objects = np.mean(self._frames, 0).tolist()
            self.stretches.append(Stretch(mean_similarity, objects, self._curve.p_auc()))
            self._frames, self._curve = [], Curve(BINS)

    def merge(self, other: PaperStudy) -> None:
        self.stretches += other.stretches
        self.control.merge(other.control)
        for pair, curve in other.sweep.items():
            self.sweep[pair].merge(curve)

    def correlation(self, measure: str) -> float | None:
        """Spearman's, of similarity with another field of the stretches. None if either never varies."""
        pairs = np.array([(stretch.similarity, getattr(stretch, measure)) for stretch in self.stretches])
        return float(spearmanr(pairs).statistic) if len(pairs) > 2 and np.ptp(pairs, axis=0).all() else None
