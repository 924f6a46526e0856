"""One method's tracks against the labelled identities: IDF1, and its arrivals."""

from collections import Counter
from collections.abc import Mapping

import motmetrics
import numpy as np

from bem.core.arrays import Array
from bem.core.boxes import overlaps
from bem.evaluation.methods import Tracks
from bem.labels.matching import MATCH_IOU, MatchResult, Verdict, match_boxes
from bem.labels.truth import FrameLabels


class TrackCounter:
    """For one camera. Its `counts` may be added to those of other cameras."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._matches = motmetrics.MOTAccumulator(auto_id=True)
        self._identities: set[int] = set()
        self._arrivals_of: Counter[int] = Counter()

    def add_boxes(self, matched: MatchResult, tracks: Tracks, truth: FrameLabels) -> None:
        """A reported box that has no track counts against IDF1, as a wrong identity does."""
        counted, ids = matched.verdicts != Verdict.IGNORED, tracks.ids[matched.rows]
        self._counts.update(boxes=int(counted.sum()), labelled=int(truth.scored.sum()))
        boxes, labels = _first_of_each_id(ids, counted), _first_of_each_id(truth.ids, truth.scored)
        iou = overlaps(truth.xyxy[labels], matched.boxes.xyxy[boxes])[0]
        fits = (iou >= MATCH_IOU) & (truth.names[labels, None] == matched.boxes.classes[boxes])
        self._matches.update(truth.ids[labels], ids[boxes], np.where(fits, 1 - iou, np.nan))

    def add_arrivals(self, tracks: Tracks, truth: FrameLabels, classes: Mapping[str, str]) -> None:
        """An arrival is false if it touches no label. Otherwise it is that of the label that it fits best."""
        self._identities.update(truth.ids[truth.scored].tolist())
        matched = match_boxes(tracks.arrivals, truth, classes)
        false = matched.verdicts == Verdict.PHANTOM
        self._counts.update(arrivals=len(false), false_arrivals=int(false.sum()))
        fit = overlaps(matched.boxes.xyxy, truth.xyxy)[0] * (matched.boxes.classes[:, None] == truth.names)
        self._arrivals_of.update(int(truth.ids[row.argmax()]) for row in fit[~false] if row.any())

    def counts(self) -> Counter[str]:
        """The counts that need identities are left out if a label that is scored has none."""
        counts = Counter({name: self._counts[name] for name in ("arrivals", "false_arrivals")})
        if min(self._identities, default=-1) < 0:
            return counts
        arrivals = [self._arrivals_of[identity] for identity in self._identities]
        counts.update(
            identities=len(arrivals),
            identities_arrived=sum(count > 0 for count in arrivals),
            repeated_arrivals=sum(count - 1 for count in arrivals if count),
            boxes_and_labels=self._counts["boxes"] + self._counts["labelled"],
        )
        if self._counts["labelled"]:
            found = motmetrics.metrics.create().compute(
                self._matches, metrics=["idtp"], return_dataframe=False
            )
            counts["right_identity"] = int(found["idtp"])
        return counts


def _first_of_each_id(ids: Array, chosen: Array) -> Array:
    """motmetrics takes each id once a frame, and label files sometimes repeat one."""
    rows = np.flatnonzero(chosen & (ids >= 0))
    return rows[np.unique(ids[rows], return_index=True)[1]]
