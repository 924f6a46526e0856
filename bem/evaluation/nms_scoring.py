"""How well a way of suppressing does on samples."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from pydantic import BaseModel

from bem.core.boxes import Boxes
from bem.detectors.boxes import greedy_nms
from bem.evaluation.curves import Curve
from bem.labels.matching import Verdict
from bem.nms.learned import LearnedNms
from bem.nms.samples import Sample, Sampler

GREEDY_IOUS = tuple(step / 20 for step in range(6, 19))
COLUMNS = (
    # A heading, a field of Score and its format.
    ("AP50", "ap50", ".1%"),
    ("AP50 reported", "ap50_reported", ".1%"),
    ("Found", "found", ",.0f"),
    ("Near misses", "near_misses", ",.0f"),
    ("Phantoms", "phantoms", ",.0f"),
)
Choose = Callable[[Sample], Boxes]


class Score(BaseModel):
    """`ap50` is of boxes down to a very low score. The rest are of those that pass the threshold."""

    ap50: float | None
    ap50_reported: float | None
    found: float
    near_misses: float
    phantoms: float


def score(choose: Choose, samples: Sequence[Sample], sampler: Sampler, conf: float) -> Score:
    everything, reported, counts = Curve(), Curve(), np.zeros(len(Verdict), int)
    for sample in samples:
        matched = sampler.match_boxes(choose(sample), sample)
        everything.add(matched, sample.truth)
        over = matched.boxes.scores > conf
        reported.add(
            replace(matched, boxes=matched.boxes[over], verdicts=matched.verdicts[over]), sample.truth
        )
        counts += np.bincount(matched.verdicts[over], minlength=len(Verdict))
    return Score(
        ap50=everything.ap50(),
        ap50_reported=reported.ap50(),
        found=counts[Verdict.FOUND],
        near_misses=counts[Verdict.NEAR_MISS],
        phantoms=counts[Verdict.PHANTOM],
    )


def score_learned(nms: LearnedNms, samples: Sequence[Sample], sampler: Sampler) -> Score:
    return score(lambda sample: nms.choose(sample.proposals), samples, sampler, sampler.settings.conf)


def score_greedy(samples: Sequence[Sample], sampler: Sampler) -> dict[str, Score]:
    """Greedy NMS as it is set, and at the threshold that does best on these very samples."""

    def at(iou: float) -> Score:
        def choose(sample: Sample) -> Boxes:
            boxes = sample.candidates
            return boxes[greedy_nms(boxes.xyxy, boxes.scores, boxes.classes, iou)]

        return score(choose, samples, sampler, sampler.settings.conf)

    as_set = sampler.settings.nms_iou
    scores = {iou: at(iou) for iou in dict.fromkeys((as_set, *GREEDY_IOUS))}
    best = max(scores, key=lambda iou: scores[iou].ap50 or 0)
    return {f"greedy at {as_set:g}": scores[as_set], f"greedy at its best, {best:g}": scores[best]}


def split(samples: Sequence[Sample], share: float) -> tuple[list[Sample], list[Sample]]:
    """One camera's first `share` to train on, and the rest, as it was filmed, to test on."""
    frames = sorted({sample.seq for sample in samples})
    early = set(frames[: round(share * len(frames))])
    late = [sample for sample in samples if sample.seq not in early and not sample.mirrored]
    return [sample for sample in samples if sample.seq in early], late
