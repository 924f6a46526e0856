"""Which tracks are reported, and why the others are not."""

from math import inf

from bem.core.boxes import inside, iou
from bem.core.parameters import Parameters
from bem.core.results import Candidate, Observation
from bem.core.view import CELL
from bem.methods.rules import Rules
from bem.tracking.track import Track


def classify(tracks: list[Track], rules: Rules, now: float, parameters: Parameters) -> dict[Track, Candidate]:
    """The boxes to publish. Every box over its threshold is one, with a reason if it is not reported."""
    published: dict[Track, Candidate] = {}
    reported: list[Track] = []
    for track in sorted(tracks, key=lambda track: (track.observation is None, -track.last_score)):
        seen, threshold = track.observation, rules.thresholds[track.label]
        strong = seen if seen and seen.strong else None
        if not (strong or _bridges_gap(track, now, parameters)):
            continue
        if seen and _is_background(track, seen, tracks, rules, parameters):
            if strong:
                score = threshold * (1 - min(max(seen.background.similarity, 0), 1))
                published[track] = Candidate(seen.box, seen.label, seen.score, score, "background")
        elif _is_duplicate(track, reported, rules, parameters):
            if strong:
                published[track] = Candidate(strong.box, strong.label, strong.score, 0.0, "duplicate")
        else:
            reported.append(track)
            # A track's vote must never turn a person into an animal.
            label = strong.label if strong and strong.person else track.label
            score = max(seen.score if seen else 0.0, threshold)
            published[track] = Candidate(
                track.box, label, track.last_score, score, None, track.id, track.stationary, seen is None
            )
    return published


def _bridges_gap(track: Track, now: float, parameters: Parameters) -> bool:
    """Whether a track is believed in a frame in which its box is weak or missing."""
    seen = track.observation
    if track.phantom or track.gone or track.ended:
        return False
    if not track.living:
        new = seen is not None and not seen.background.resembles
        return new and now - track.strong_at <= (
            track.shown_s if track.arrived and track.stationary else parameters.carry_s
        )
    if seen and seen.person and seen.background.novel:
        return seen.fresh or track.stationary or seen.background.similarity < parameters.stands_out
    # Whoever is known to be alive is believed for as long again as they have been seen.
    alive = track.alive_s >= parameters.change_weight
    if now - track.strong_at > (max(track.shown_s, parameters.proof_s) if alive else parameters.carry_s):
        return False
    if seen:
        return (
            seen.background.novel
            or not track.newcomer
            or (track.stationary and not seen.background.resembles)
        )
    occupied = track.place is not None and track.place.novel
    if track.stationary:
        return alive and track.in_full_pass and track.present_at == now
    return occupied and not track.motion.cut and now - track.seen_at <= parameters.carry_s


def _is_background(
    track: Track, seen: Observation, others: list[Track], rules: Rules, parameters: Parameters
) -> bool:
    """A cut-out of the picture can fool the detector, so scenery must also show in a full pass."""
    if track.phantom or seen.mark == "real":
        return track.phantom
    sure = seen.score >= parameters.sure
    if track.living:
        # A cell's features hardly show someone who is narrower than it, so the key frames decide.
        stirs = seen.box[2] - seen.box[0] < CELL and seen.background.stillness == "changed"
        return seen.background.resembles and not (sure or stirs or track.newcomer or track.in_full_pass)
    if track.arrived or not rules.may_be_scenery[track.label]:
        return False
    # Someone who passes also makes the furniture differ from the background.
    passers = (other for other in others if other.living and other.observation and not other.phantom)
    if (track.newcomer or not seen.background.resembles) and not any(iou(o.box, track.box) for o in passers):
        return False
    confirmed = track.in_full_pass or track.alive_s == inf
    if sure and (seen.fresh or confirmed):
        return False
    weak = track.mean_score < parameters.thing_mean * rules.thresholds[track.label]
    return weak or not (confirmed or (sure and not seen.background.resembles))


def _is_duplicate(track: Track, better: list[Track], rules: Rules, parameters: Parameters) -> bool:
    """The more of a box the better ones explain, the higher it must score, now and on average."""
    box, seen = track.box, track.observation
    score = seen.score if seen else 0.0
    if score >= parameters.sure and not track.living:
        return False
    # A van is also given as a truck, and a part of a person, faintly, as an animal or a bag.
    any_class = not (track.living and (rules.is_person[track.label] or (seen and seen.strong)))
    alike = (
        o.box
        for o in better
        if o.label == track.label
        or (any_class and (o.living == track.living or (o.living and inside(box, o.box) > 0.5)))
    )
    others = [other for other in alike if inside(box, other)]
    if not others:
        return False
    if score < parameters.sure and max(iou(box, other) for other in others) > parameters.twin:
        return True
    cover = sum(inside(box, other) for other in others)
    if not (track.arrived and seen and seen.strong):  # it may be one box round several
        cover = max(cover, *(inside(other, box) for other in others))
    least = parameters.duplicate_score / 2
    most = parameters.duplicate_score if track.shown_s >= parameters.confirm_s else parameters.sure
    return (score + track.mean_score) / 2 < least + (most - least) * min(cover, 1) ** 4
