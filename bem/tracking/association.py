"""Pairs a frame's boxes with the tracks, in one assignment."""

from collections.abc import Iterable
from math import inf

import numpy as np

from bem.core.boxes import area, iou, overlaps, stacked
from bem.core.parameters import Parameters
from bem.core.results import Observation
from bem.tracking.track import Track


def associate(
    tracks: list[Track], observations: list[Observation], parameters: Parameters
) -> dict[int, Track]:
    """The track that each observation continues, by the observation's index."""
    from scipy.optimize import linear_sum_assignment  # slow to import, for processes that never track

    if not tracks or not observations:
        return {}
    found, expected = stacked(each.box for each in observations), stacked(track.box for track in tracks)
    shared = overlaps(found, expected)[0]
    apart = (found[:, None, :2] + found[:, None, 2:] - expected[:, :2] - expected[:, 2:]) / 2
    growth = area(found)[:, None] / np.maximum(area(expected), 1)
    distance = np.hypot(apart[..., 0], apart[..., 1]) / [_reach(track, parameters) for track in tracks]
    nearness = np.maximum(1 - distance, 0) * np.minimum(growth, 1 / growth)

    merit = np.zeros_like(shared)
    for row, column in np.argwhere((shared > parameters.same_box) | (nearness > 0.1)).tolist():
        seen, track, overlap = observations[row], tracks[column], shared.item(row, column)
        close = overlap > parameters.same_box or (
            seen.strong and seen.label == track.label and not track.phantom
        )
        if close and seen.living == track.living and _fits_background(seen, track, observations, parameters):
            # Among equal fits, the better box, the same class and the established track win.
            standing = (1 + seen.score + seen.strong) * (2 + (seen.label == track.label))
            established = 3 if track.arrived or track.phantom else 1
            merit[row, column] = (overlap + nearness.item(row, column) / 2) * standing * established
    pairs = zip(*linear_sum_assignment(merit, maximize=True), strict=True)
    return {int(row): tracks[column] for row, column in pairs if merit[row, column]}


def may_be_phantom(seen: Observation, others: Iterable[Observation | None], parameters: Parameters) -> bool:
    """Someone in front spoils a phantom's likeness. If they have a box of their own, this is not theirs."""
    similarity = seen.background.similarity
    people = (
        o.box for o in others if o and o.strong and o.living and o.background.similarity < parameters.novel
    )
    return similarity > parameters.resembles or (
        similarity > parameters.novel and any(iou(box, seen.box) for box in people)
    )


def _fits_background(
    seen: Observation, track: Track, others: list[Observation], parameters: Parameters
) -> bool:
    """A phantom takes only what looks like the background, and whatever came from elsewhere never does."""
    if track.phantom:
        return may_be_phantom(seen, others, parameters)
    if seen.mark == "not_real" and track.alive_s:
        return track.alive_s < inf and iou(seen.box, track.box) > 0.5
    similarity, resembles, _, stillness = seen.background
    is_scenery = resembles and (stillness == "returned" or similarity > parameters.identical)
    return not (is_scenery and track.newcomer and track.alive_s)


def _reach(track: Track, parameters: Parameters) -> float:
    """How far from its box a track's centre may turn up, in pixels."""
    size = track.motion.size
    return parameters.reach * size + (0 if track.stationary else 2 * min(track.motion.spread, size))
