"""The figures of a comparison, as JSON and as rows of a table."""

from pydantic import BaseModel

from bem.evaluation.comparison import Comparison
from bem.evaluation.curves import Curve
from bem.evaluation.methods import ALONE
from bem.evaluation.paper_study import Stretch
from bem.evaluation.tally import COUNTS

COLUMNS = (
    # A heading, a field of MethodResult and its format.
    ("Found", "found", ","),
    ("Real lost", "real_lost", ".2%"),
    ("Phantoms", "phantoms", ","),
    ("Phantoms removed", "phantoms_removed", ".1%"),
    ("Near misses", "near_misses", ","),
    ("Momentary misses", "momentary_misses", ","),
    ("False", "false_positives", ","),
    ("False by threshold", "false_positives_at_equal_recall", ","),
    ("AP50", "ap50", ".1%"),
    ("P-AUC", "p_auc", ".1%"),
)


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

    def cells(self) -> list[str]:
        return [shown(getattr(self, name), spec) for _, name, spec in COLUMNS]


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
    name: str
    frames: int
    classes: dict[str, str]
    notes: list[str]
    methods: dict[str, MethodResult]
    paper: PaperResult | None


class Results(BaseModel):
    model: str
    conf: float
    imgsz: int
    warm_up_s: float
    sequences: list[SequenceResult]
    total: SequenceResult


def shown(value: float | None, spec: str) -> str:
    return "-" if value is None else format(value, spec)


def summarise(comparison: Comparison) -> SequenceResult:
    return SequenceResult(
        name=comparison.name,
        frames=comparison.frames,
        classes=comparison.classes,
        notes=comparison.notes,
        methods={name: _method(comparison, name) for name in comparison.tallies},
        paper=_paper(comparison) if "paper" in comparison.tallies else None,
    )


def _areas(curve: Curve) -> Areas:
    return Areas(ap50=curve.ap50(), p_auc=curve.p_auc())


def _method(comparison: Comparison, name: str) -> MethodResult:
    counts, alone = comparison.tallies[name].counts, comparison.tallies[ALONE].counts
    return MethodResult(
        **dict(_areas(comparison.tallies[name].curve)),
        **{count: counts[count] for count in COUNTS},
        phantoms_removed=1 - counts["phantoms"] / alone["phantoms"] if alone["phantoms"] else None,
        real_lost=1 - counts["found"] / alone["found"] if alone["found"] else None,
        false_positives=counts["phantoms"] + counts["near_misses"],
        false_positives_at_equal_recall=comparison.candidates.false_when_found(counts["found"]),
    )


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
