"""Pairs a frame's boxes with the tracks, in one assignment."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from bem.core.boxes import area, overlaps, stacked
from bem.core.parameters import Parameters
from bem.core.results import Observation
from bem.tracking.track import Track


def associate(
    tracks: list[Track], observations: list[Observation], parameters: Parameters
) -> dict[int, Track]:
    """The track that each observation continues, by the observation's index."""
    if not tracks or not observations:
        return {}
    found, expected = stacked(each.box for each in observations), stacked(track.box for track in tracks)
    iou = overlaps(found, expected)[0]
    apart = (found[:, None, :2] + found[:, None, 2:] - expected[:, :2] - expected[:, 2:]) / 2
    growth = area(found)[:, None] / np.maximum(area(expected), 1)
    distance = np.hypot(apart[..., 0], apart[..., 1]) / [_reach(track, parameters) for track in tracks]
    nearness = (1 - distance) * np.minimum(growth, 1 / growth)

    choices = []
    for row, column in zip(
        *(each.tolist() for each in np.nonzero((iou > parameters.same_box) | (nearness > 0))), strict=True
    ):
        seen, track = observations[row], tracks[column]
        if _may_continue(seen, track, iou.item(row, column), nearness.item(row, column), parameters):
            choices.append((row, column, seen, track))
    # A passer-by's track must not stay behind on a phantom.
    on_phantoms = {
        row for row, column, _, track in choices if track.phantom and iou[row, column] > parameters.novel
    }
    merit = np.zeros_like(iou)
    for row, column, seen, track in choices:
        if not (track.newcomer and row in on_phantoms):
            fit = iou.item(row, column) + max(nearness.item(row, column), 0) / 2
            # Among equal fits, the better box, the same class and the established track win.
            established = track.arrived or track.phantom
            merit[row, column] = (
                fit
                * (1 + seen.score + seen.strong)
                * (2 + (seen.label == track.label))
                * (1 + 2 * established)
            )
    rows, columns = linear_sum_assignment(merit, maximize=True)
    return {
        row: tracks[column]
        for row, column in zip(rows.tolist(), columns.tolist(), strict=True)
        if merit[row, column]
    }


def _may_continue(
    seen: Observation, track: Track, iou: float, nearness: float, parameters: Parameters
) -> bool:
    background = seen.background
    if seen.living != track.living:
        return False
    if track.phantom:
        # While the light or the camera changes, nothing matches well.
        least = parameters.stands_out if background.stillness == "unknown" else parameters.resembles
        return iou > parameters.same_box and not background.novel and background.similarity > least
    is_scenery = background.stillness == "returned" or background.similarity > parameters.identical
    if track.newcomer and background.resembles and is_scenery:
        return False  # the place looked like this before the track came
    return iou > parameters.same_box or (seen.strong and seen.label == track.label and nearness > 0.1)


def _reach(track: Track, parameters: Parameters) -> float:
    """How far from its box a track's centre may turn up, in pixels."""
    size = track.motion.size
    return parameters.reach * size + (0 if track.stationary else 2 * min(track.motion.spread, size))
