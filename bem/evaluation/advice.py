"""Which method to use on this footage, and how to set it."""

import shlex
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from bem.evaluation.methods import ALONE, DEFAULT, METHODS
from bem.evaluation.results import MethodResult, SequenceResult
from bem.evaluation.tables import all_classes
from bem.settings import PipelineSettings

MOST_LOST = 0.01
"""A method may find this share fewer real boxes than the detector alone."""
CLEARLY_FEWER = 0.8
"""The others cost several times the default's CPU, so they must cut its false boxes to under this share."""
DETECTOR_SETTINGS = ("model", "boxes", "imgsz", "conf", "nms_iou", "nms_weights")


class Advice(NamedTuple):
    method: str
    text: str


def advise(
    total: SequenceResult | None, unlabelled: Sequence[SequenceResult], settings: PipelineSettings
) -> Advice:
    if total is None:
        return _without_labels(unlabelled, settings)
    name = _best(total.methods)
    chosen, alone = total.methods[name], total.methods[ALONE]
    text = f"Use {name}: {_command(name, settings)}. "
    if name == ALONE:
        text += "No other method that was compared and that the service can run has fewer false boxes "
        return Advice(name, text + f"without losing over {MOST_LOST:.0%} of the real ones.")
    text += (
        f"It gives {chosen.false_positives:,} false boxes where the detector alone gives "
        f"{alone.false_positives:,}. Of the detector's {alone.found:,} real boxes it loses {chosen.lost:,}, "
        f"and it gains {chosen.gained:,}."
    )
    rest = all_classes({label: each for label, each in total.by_class[name].items() if each.found is None})
    if rest.hidden or rest.added:
        text += f" In classes without labels it hides {rest.hidden:,} boxes and adds {rest.added:,}."
    return Advice(name, text)


def _best(methods: Mapping[str, MethodResult]) -> str:
    safe = {
        name: result.false_positives
        for name, result in methods.items()
        if METHODS[name].flags is not None and (result.real_lost or 0) <= MOST_LOST
    }
    fewest = min(safe, key=safe.__getitem__)
    return DEFAULT if DEFAULT in safe and safe[fewest] >= CLEARLY_FEWER * safe[DEFAULT] else fewest


def _without_labels(sequences: Sequence[SequenceResult], settings: PipelineSettings) -> Advice:
    compared = list(sequences[0].by_class)
    name = DEFAULT if DEFAULT in compared else compared[-1]
    counts = [all_classes(sequence.by_class[name]) for sequence in sequences]
    return Advice(
        name,
        f"Start with {DEFAULT}: {_command(DEFAULT, settings)}. Without labels the methods cannot be ranked. "
        f"Of the detector's {sum(each.detector for each in counts):,} boxes, {name} hides "
        f"{sum(each.hidden for each in counts):,}, and it adds {sum(each.added for each in counts):,}: "
        "check their crops in the report that `--html` writes.",
    )


def _command(method: str, settings: PipelineSettings) -> str:
    """With those of the detector's settings that the comparison did not leave at their defaults."""
    own, defaults = METHODS[method].flags or (), PipelineSettings()
    words = ["bem", "run", *own]
    for name in DETECTOR_SETTINGS:
        flag, value = f"--{name.replace('_', '-')}", getattr(settings, name)
        if value != getattr(defaults, name) and flag not in own:
            words += flag, str(value)
    return f"`{shlex.join(words)}`"
