"""Which tracks are reported, and why the others are not."""

from bem.core.boxes import inside, iou
from bem.core.parameters import Parameters
from bem.core.results import Candidate, Observation
from bem.methods.rules import Rules
from bem.tracking.track import Track, TrackState


def classify(tracks: list[Track], rules: Rules, now: float, parameters: Parameters) -> dict[Track, Candidate]:
    """The boxes to publish. Every box over its threshold is one, with a reason if it is not reported."""
    published: dict[Track, Candidate] = {}
    reported: list[Track] = []
    for track in sorted(tracks, key=lambda track: (track.observation is None, -track.last_score)):
        seen, threshold = track.observation, rules.thresholds[track.label]
        strong = seen if seen and seen.strong else None
        if not (strong or _bridges_gap(track, now, parameters)):
            continue
        if seen and _is_background(track, seen, rules, parameters):
            if strong:
                score = threshold * (1 - max(seen.background.similarity, 0))
                published[track] = Candidate(seen.box, seen.label, seen.score, score, "background")
        elif _is_duplicate(track, reported, rules, parameters):
            if strong:
                published[track] = Candidate(strong.box, strong.label, strong.score, 0.0, "duplicate")
        else:
            reported.append(track)
            score = max(seen.score if seen else 0.0, threshold)
            published[track] = Candidate(
                track.box,
                track.label,
                track.last_score,
                score,
                None,
                track.id,
                track.stationary,
                seen is None,
            )
    return published


def _bridges_gap(track: Track, now: float, parameters: Parameters) -> bool:
    """Whether a track is believed in a frame in which its box is weak or missing."""
    seen = track.observation
    if track.phantom or track.gone or track.state is TrackState.LOST:
        return False
    if seen and seen.person and seen.background.novel:
        return seen.fresh or track.stationary or seen.background.similarity < parameters.stands_out
    # What is known to be alive is believed for as long again as it has been seen.
    alive = track.alive_s >= parameters.change_weight and (track.living or track.stationary)
    if now - track.strong_at > (
        max(track.shown_s, parameters.proof_s * track.living) if alive else parameters.carry_s
    ):
        return False
    if seen:
        return (
            seen.background.novel
            or not track.newcomer
            or (track.stationary and not seen.background.resembles)
        )
    if not track.living:
        return False
    if track.stationary:
        return alive and track.in_full_pass and track.present_at == now
    occupied = track.place is not None and track.place.novel
    return occupied and not track.motion.cut and now - track.seen_at <= parameters.carry_s


def _is_background(track: Track, seen: Observation, rules: Rules, parameters: Parameters) -> bool:
    if track.phantom:
        return True
    if track.newcomer or seen.background.novel:
        return False
    # A cut-out of the picture can fool the detector where the whole picture never has.
    unconfirmed = not track.in_full_pass and seen.background.resembles
    if track.living:
        return unconfirmed and seen.score < parameters.sure
    weak = seen.score < parameters.sure and track.mean_score < rules.thresholds[track.label]
    return rules.may_be_scenery[track.label] and (unconfirmed or weak)


def _is_duplicate(track: Track, better: list[Track], rules: Rules, parameters: Parameters) -> bool:
    """The more of a box the better ones explain, the higher it must score, now and on average."""
    box, seen = track.box, track.observation
    # A van is also given as a car and as a truck, and a person, faintly, as an animal.
    any_class = not (track.living and (rules.is_person[track.label] or (seen and seen.strong)))
    alike = (o.box for o in better if o.label == track.label or (any_class and o.living == track.living))
    others = [other for other in alike if inside(box, other)]
    if not others:
        return False
    score = seen.score if seen else 0.0
    if score < parameters.sure and max(iou(box, other) for other in others) > parameters.twin:
        return True
    cover = min(
        max(sum(inside(box, other) for other in others), *(inside(other, box) for other in others)), 1
    )
    least = parameters.duplicate_score / 2
    most = parameters.duplicate_score if track.shown_s >= parameters.confirm_s else parameters.sure
    return (score + track.mean_score) / 2 < least + (most - least) * cover**4
