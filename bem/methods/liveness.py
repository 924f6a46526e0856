"""Weighs the evidence that a track is alive, or is a phantom, into its `alive_s`."""

from math import inf

from bem.core.boxes import iou, is_part_of
from bem.core.clock import Clock
from bem.core.parameters import Parameters
from bem.core.results import Observation
from bem.tracking.track import Track, TrackState


def weigh(tracks: list[Track], background_after_s: float, clock: Clock, parameters: Parameters) -> None:
    """`tracks` are all of one preset."""
    for track in tracks:
        if seen := track.observation:
            _weigh_coming(track, seen, tracks, background_after_s, clock)
            if track.living:
                _weigh_stillness(track, seen, tracks, background_after_s, clock.now, parameters)
                _inherit(track, seen, tracks, parameters)
                if track.alive_s <= 0 and not seen.background.novel:
                    track.claim_since = clock.now
        elif track.phantom and track.place:
            if track.place.stillness in ("changed", "disturbed"):
                _wear(track, tracks, clock.now - track.weighed_at, parameters)
            track.weighed_at = clock.now


def _weigh_coming(
    track: Track, seen: Observation, others: list[Track], background_after_s: float, clock: Clock
) -> None:
    """What has travelled is alive however long it then lies still. What just appeared may be a poster."""
    if (
        track.sightings > 2
        and not (seen.background.resembles or track.phantom or clock.sparse)
        and track.has_travelled()
    ):
        track.alive_s, track.newcomer = inf, True
        track.origin, track.claim_since = track.last_box, clock.now
    elif seen.background.novel and not track.newcomer:
        lasts = seen.strong if clock.sparse else track.state is not TrackState.TENTATIVE and track.shown_s > 0
        # Furniture and posters also differ from the background while someone stands in front of them.
        scenery = not track.living or any(
            other.phantom and iou(other.box, track.box) > 0.5 for other in others
        )
        if lasts and not (
            scenery and any(other.claims and other.newcomer and iou(other.box, track.box) for other in others)
        ):
            track.alive_s, track.newcomer = background_after_s, True


def _weigh_stillness(
    track: Track,
    seen: Observation,
    others: list[Track],
    background_after_s: float,
    now: float,
    parameters: Parameters,
) -> None:
    elapsed_s = 0.0
    if seen.fresh:
        elapsed_s, track.weighed_at = now - track.weighed_at, now
    match seen.background.stillness:
        case "returned" if track.claims:
            track.alive_s = max(track.alive_s - elapsed_s * parameters.change_weight, 0)
        case "returned" if track.phantom or _is_proven(track, seen, others, parameters):
            track.alive_s = max(min(track.alive_s, -parameters.settle_s) - elapsed_s, -parameters.memory_s)
            track.origin, track.newcomer = track.last_box, False
        case "still" if track.claims:
            track.alive_s = max(track.alive_s - elapsed_s, 0)
        case "changed" | "disturbed" if track.phantom:
            _wear(track, others, elapsed_s, parameters)
        case "changed" if track.alive_s < background_after_s:
            track.alive_s = min(
                track.alive_s + min(elapsed_s, parameters.settle_s) * parameters.change_weight,
                background_after_s,
            )


def _wear(phantom: Track, others: list[Track], elapsed_s: float, parameters: Parameters) -> None:
    """A phantom that does not come back to its look wears off, unless someone is in the way."""
    if not any(
        other.claims
        and other.newcomer
        and other.observation
        and iou(other.box, phantom.box)
        and not is_part_of(other.box, phantom.box)
        for other in others
    ):
        phantom.alive_s = min(phantom.alive_s + min(elapsed_s, parameters.proof_s), 0)


def _is_proven(track: Track, seen: Observation, others: list[Track], parameters: Parameters) -> bool:
    """A second box on someone who has stirred is them too, though it has no evidence of its own."""
    return seen.background.similarity > parameters.identical and not any(
        other.claims and (is_part_of(track.box, other.box) or iou(track.box, other.box) > parameters.same_box)
        for other in others
    )


def _inherit(track: Track, seen: Observation, others: list[Track], parameters: Parameters) -> None:
    """The detector cuts a phantom up anew when something passes it, and finds someone again who was lost."""
    undecided = seen.background.resembles and not track.newcomer and track.alive_s < parameters.change_weight
    found_at_rest = track.stationary and not (track.phantom or seen.background.resembles)
    for other in others if undecided or found_at_rest else ():
        if other.alive_s < -parameters.settle_s and undecided:
            if is_part_of(track.box, other.box) and iou(track.box, other.box) > parameters.same_box / 2:
                track.alive_s = min(track.alive_s, other.alive_s)
        elif (
            other.state is TrackState.LOST
            and other.newcomer
            and found_at_rest
            and iou(track.box, other.box) > parameters.same_box / 2
        ):
            track.alive_s, track.newcomer = max(track.alive_s, other.alive_s), True
            track.claim_since = min(track.claim_since, other.claim_since)
            other.state = TrackState.REMOVED
