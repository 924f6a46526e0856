"""Pairs a frame's boxes with the tracks."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from bem.core.boxes import area, overlaps, stacked
from bem.core.results import Candidate
from bem.methods.rules import Rules
from bem.tracks.track import Track

WEAK_OVERLAP = 0.4
RELABELLED_OVERLAP = 0.6
"""A box of another class continues a track only where it plainly is the same thing: a van, car or truck."""


def match(tracks: list[Track], boxes: list[Candidate], rules: Rules, now: float) -> dict[int, Track]:
    """The track that each box continues, by the box's index."""
    if not tracks or not boxes:
        return {}
    found, expected = stacked(box.box for box in boxes), stacked(track.box for track in tracks)
    iou, held = (each.T for each in overlaps(expected, found))
    apart = (found[:, None, :2] + found[:, None, 2:] - expected[:, :2] - expected[:, 2:]) / 2
    nearness = 1 - np.hypot(apart[..., 0], apart[..., 1]) / [track.reach(now) for track in tracks]
    growth = area(found)[:, None] / area(expected)
    likeness = np.minimum(growth, 1 / growth)

    strong = np.array([rules.is_strong(box) for box in boxes])[:, None]
    same_label = np.equal.outer([box.label for box in boxes], [track.label for track in tracks])
    same_kind = np.equal.outer(
        [rules.suppressible[box.label] for box in boxes], [rules.suppressible[t.label] for t in tracks]
    )
    entering = (held > 0.8) & [track.hits <= 2 for track in tracks]  # at first only a sliver shows
    close = np.where(strong, (iou > 0.3) | entering | ((nearness > 0) & (likeness > 0.4)), iou > WEAK_OVERLAP)
    possible = np.where(same_label, close, same_kind & (iou > RELABELLED_OVERLAP))

    # Among equals, a track takes the better box, and a box the track that is established and was just seen.
    standing = [0.2 * track.arrived + 0.2 / (1 + 4 * (now - track.held_at)) for track in tracks]
    merit = np.array([0.5 * box.raw_score for box in boxes])[:, None] + 0.3 * strong
    fit = (iou + 0.3 * np.maximum(nearness, 0) * likeness) ** 2 + 0.1 * same_label
    rows, columns = linear_sum_assignment(
        fit * (1 + merit) * (1 + np.array(standing)) * possible, maximize=True
    )
    return {r: tracks[c] for r, c in zip(rows.tolist(), columns.tolist(), strict=True) if possible[r, c]}
