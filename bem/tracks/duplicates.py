"""Doubles and parts: boxes that explain nothing that better boxes do not."""

from collections import defaultdict

import numpy as np

from bem.core.arrays import Array
from bem.core.boxes import iou, window
from bem.core.results import Candidate
from bem.core.view import CELL
from bem.methods.rules import Rules
from bem.tracks.track import Track

THINGS = -1
"""Classes that do not live count as one, since a van is also given as a car and a truck."""
KNOWN_APART_S = 1.0
"""A track that was seen clear of others for this long is somebody, though another now covers it."""
SURE_OF_TWIN, SURE_OF_PART = 0.7, 0.5
"""The scores from which a box is believed in spite of one just like it, and of a larger one round it."""


def mark_duplicates(
    followed: list[tuple[Candidate, Track]], rules: Rules, foreground: Array, step_s: float
) -> None:
    """`followed` comes best first."""
    taken: dict[int, Array] = defaultdict(lambda: np.zeros_like(foreground))
    kept: list[Candidate] = []
    for candidate, track in followed:
        living, strong = rules.suppressible[candidate.label], rules.is_strong(candidate)
        cells = window(candidate.box, CELL)
        covered = taken[candidate.label if living else THINGS][cells]
        cover = int(np.count_nonzero(covered)) / max(covered.size, 1)
        own = int(np.count_nonzero(foreground[cells] > covered)) / covered.size if cover else 1.0
        if not living:
            # Parked cars overlap and are no foreground, so only boxes that we would add are held back.
            double = cover > 0.3 and not strong and not track.stationary
        elif candidate.carried:
            double = cover > (0.3 if track.apart_s >= 0.3 else 0)
        elif not strong:
            double = cover > 0.1 and (own < 0.2 or track.apart_s < KNOWN_APART_S)
        else:
            double = cover > 0.4 and own < 0.4 and not _is_believed(candidate, track, kept)
            track.apart_s += step_s * (cover < 0.4)
        track.hidden = cover > 0.3 and (double or candidate.carried)
        if double:
            candidate.reason, candidate.score = "duplicate", candidate.score * own
        else:
            covered[:] = True
            kept.append(candidate)
            track.shown_s += step_s * strong


def _is_believed(candidate: Candidate, track: Track, better: list[Candidate]) -> bool:
    if any(other.label == candidate.label and iou(candidate.box, other.box) > 0.55 for other in better):
        return candidate.raw_score >= SURE_OF_TWIN
    return max(candidate.raw_score, track.score) >= SURE_OF_PART or track.shown_s > 0
