"""When a track becomes news."""

from collections.abc import Iterator

from bem.core.boxes import iou, overlaps, stacked
from bem.core.results import Candidate, TrackEvent, TrackEventType
from bem.core.view import View
from bem.methods.rules import Rules
from bem.tracks.track import Track

CONFIRMED_S = 0.55
"""Longer than an insect is in view, shorter than a runner."""
IN_DOUBT_S = 10.0
"""A person whom the memory can neither explain nor protect arrives after this long."""


def happenings(
    reported: list[tuple[Candidate, Track]], lost: list[Track], rules: Rules, view: View
) -> list[TrackEvent]:
    present = [track for _, track in reported]
    news: list[tuple[Track, TrackEventType, list[str]]] = []
    for candidate, track in reported:
        if not candidate.carried:
            news += ((track, *each) for each in _milestones(candidate, track, present, rules, view))
    news += ((track, "left", rules.zones_of(track.seen, view)) for track in lost if track.arrived)
    return [
        TrackEvent(what, track.id, track.label, track.score, track.seen, zones) for track, what, zones in news
    ]


def _milestones(
    candidate: Candidate, track: Track, present: list[Track], rules: Rules, view: View
) -> Iterator[tuple[TrackEventType, list[str]]]:
    zones = rules.zones_of(track.seen, view)
    if not track.arrived:
        if not _has_arrived(candidate, track, present, rules):
            return
        track.arrived, track.zones = True, zones
        yield "arrived", zones
    if entered := [zone for zone in zones if zone not in track.zones]:
        track.zones += entered
        yield "entered", entered
    # Once for each place: stretching or turning round is no reason to settle again.
    if track.stationary and not (track.settled and iou(track.box, track.settled) > 0.2):
        track.settled = track.box
        yield "settled", zones


def is_confirmed(track: Track) -> bool:
    return track.shown_s >= CONFIRMED_S


def _has_arrived(candidate: Candidate, track: Track, present: list[Track], rules: Rules) -> bool:
    living = rules.suppressible[track.label]
    if not (is_confirmed(track) and (track.protected or (living and track.shown_s > IN_DOUBT_S))):
        return False
    if not (living or track.has_travelled or _is_new_by_itself(candidate, present, rules)):
        return False
    # What someone carries, or a second name for the same thing, is no arrival of its own.
    hosts = stacked(
        other.box
        for other in present
        if other.arrived and other.label != track.label and (rules.suppressible[other.label] or not living)
    )
    return not (overlaps(stacked([track.box]), hosts)[1] > (0.6 if living else 0.5)).any()


def _is_new_by_itself(thing: Candidate, present: list[Track], rules: Rules) -> bool:
    """Furniture also differs from the background while someone stands in front of it."""
    alive = (track for track in present if rules.suppressible[track.label] and track.protected)
    return thing.novel and not any(iou(thing.box, track.box) for track in alive)
