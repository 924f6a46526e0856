"""The figures of a comparison, as `bem eval --json` writes them."""

from collections import Counter

from pydantic import BaseModel

from bem.evaluation.curves import Curve
from bem.evaluation.detection_counts import COUNTS
from bem.evaluation.methods import ALONE
from bem.evaluation.paper_study import Stretch
from bem.evaluation.records import Comparison, MethodRecord


class Areas(BaseModel):
    ap50: float | None
    p_auc: float


class MethodResult(Areas):
    labelled: int
    found: int
    phantoms: int
    near_misses: int
    momentary_misses: int
    lost: int
    gained: int
    phantoms_removed: float | None
    real_lost: float | None
    false_positives: int
    false_positives_at_equal_recall: int | None


class TrackResult(BaseModel):
    """Of the classes that are scored. The figures that may be None need labels with ids."""

    arrivals: int
    false_arrivals: int
    false_arrivals_per_hour: float
    identities: int | None
    identities_arrived: int | None
    repeated_arrivals: int | None
    idf1: float | None


class ClassResult(BaseModel):
    """`arrivals` is None for a method without tracks, and the last two for a class without labels."""

    detector: int
    reported: int
    hidden: int
    added: int
    arrivals: int | None
    found: int | None
    phantoms: int | None


class SweepPoint(Areas):
    alpha: float
    gamma: float


class PaperResult(BaseModel):
    similarity_against_objects: float | None
    similarity_against_p_auc: float | None
    stretches: list[Stretch]
    detector: Areas
    control: Areas
    sweep: list[SweepPoint]


class SequenceResult(BaseModel):
    """Without labels, `classes`, `methods` and `tracks` are empty."""

    name: str
    frames: int
    seconds: float
    classes: dict[str, str]
    notes: list[str]
    methods: dict[str, MethodResult]
    tracks: dict[str, TrackResult]
    by_class: dict[str, dict[str, ClassResult]]
    """For each method, every class that it or the detector reported, the most frequent first."""
    paper: PaperResult | None


class Results(BaseModel):
    advice: str
    model: str
    conf: float
    imgsz: int
    warm_up_s: float
    sequences: list[SequenceResult]
    total: SequenceResult | None
    """Of `sequences`, which are those with labels."""
    unlabelled: list[SequenceResult]


def summarise(comparison: Comparison) -> SequenceResult:
    scored = comparison.methods if comparison.classes else {}
    return SequenceResult(
        name=comparison.name,
        frames=comparison.frames,
        seconds=round(comparison.seconds, 3),
        classes=comparison.classes,
        notes=comparison.notes,
        methods={name: _method(comparison, name) for name in scored},
        tracks={
            name: _tracks(record.tracks, comparison.seconds)
            for name, record in scored.items()
            if record.tracks is not None
        },
        by_class={name: _classes(record, comparison) for name, record in comparison.methods.items()},
        paper=_paper(comparison) if "paper" in scored else None,
    )


def _areas(curve: Curve) -> Areas:
    return Areas(ap50=curve.ap50(), p_auc=curve.p_auc())


def _method(comparison: Comparison, name: str) -> MethodResult:
    detections = comparison.methods[name].detections
    counts, alone = detections.counts, comparison.methods[ALONE].detections.counts
    return MethodResult(
        **dict(_areas(detections.curve)),
        **{count: counts[count] for count in COUNTS},
        phantoms_removed=1 - counts["phantoms"] / alone["phantoms"] if alone["phantoms"] else None,
        real_lost=1 - counts["found"] / alone["found"] if alone["found"] else None,
        false_positives=counts["phantoms"] + counts["near_misses"],
        false_positives_at_equal_recall=comparison.candidates.false_when_found(counts["found"]),
    )


def _tracks(counts: Counter[str], seconds: float) -> TrackResult:
    by_identity = "identities", "identities_arrived", "repeated_arrivals"
    both = counts["boxes_and_labels"]
    return TrackResult(
        arrivals=counts["arrivals"],
        false_arrivals=counts["false_arrivals"],
        false_arrivals_per_hour=3600 * counts["false_arrivals"] / seconds,
        **{name: counts[name] if counts["identities"] else None for name in by_identity},
        idf1=2 * counts["right_identity"] / both if both else None,
    )


def _classes(record: MethodRecord, comparison: Comparison) -> dict[str, ClassResult]:
    ranked = sorted(record.classes.by_class.items(), key=lambda item: -item[1]["detector"] - item[1]["added"])
    return {
        name: ClassResult(
            **{kind: counts[kind] for kind in ("detector", "reported", "hidden", "added")},
            **{kind: counts[kind] if name in comparison.classes else None for kind in ("found", "phantoms")},
            arrivals=None if record.tracks is None else counts["arrivals"],
        )
        for name, counts in ranked
    }


def _paper(comparison: Comparison) -> PaperResult:
    study = comparison.study
    return PaperResult(
        similarity_against_objects=study.correlation("objects"),
        similarity_against_p_auc=study.correlation("p_auc"),
        stretches=study.stretches,
        detector=_areas(comparison.candidates),
        control=_areas(study.control),
        sweep=[SweepPoint(alpha=a, gamma=g, **dict(_areas(curve))) for (a, g), curve in study.sweep.items()],
    )
