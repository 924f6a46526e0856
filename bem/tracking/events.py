"""When a track becomes news."""

from collections.abc import Callable, Iterator
from math import inf

from bem.core.boxes import Xyxy, inside, iou, is_part_of
from bem.core.clock import Clock
from bem.core.parameters import Parameters
from bem.core.results import TrackEvent, TrackEventType
from bem.tracking.track import Track
from bem.tracking.tracker import Tracker

Zones = Callable[[Xyxy], list[str]]


def announce(
    reported: list[Track], tracker: Tracker, zones_of: Zones, clock: Clock, parameters: Parameters
) -> Iterator[TrackEvent]:
    """The arrivals, entries and settlings of the tracks that are reported in this frame."""
    for track in reported:
        if track.observation is None:
            continue
        if not track.arrived:
            if not _is_confirmed(track, clock, parameters) or _belongs_to_another(track, tracker, parameters):
                continue
            if not clock.sparse:
                tracker.reassociate(track, clock.now)
        zones = zones_of(track.last_box)
        if not track.arrived:
            track.arrived, track.zones = True, zones
            yield event("arrived", track, zones)
        if entered := [zone for zone in zones if zone not in track.zones]:
            track.zones = track.zones + entered
            yield event("entered", track, entered)
        # Once for each place: stretching or turning round is no reason to settle again.
        if track.stationary and not (track.settled and iou(track.box, track.settled)):
            track.settled = track.box
            yield event("settled", track, zones)


def event(kind: TrackEventType, track: Track, zones: list[str]) -> TrackEvent:
    return TrackEvent(kind, track.id, track.label, track.last_score, track.last_box, zones)


def _is_confirmed(track: Track, clock: Clock, parameters: Parameters) -> bool:
    differs = track.observation and track.observation.background.similarity < parameters.identical
    if track.alive_s >= parameters.change_weight and (track.newcomer or differs):
        return track.shown_s >= parameters.confirm_s or (clock.sparse and track.newcomer)
    # In doubt, report: this is a person or an animal that has had time to prove a phantom, and has not.
    had_time = track.shown_s >= parameters.memory_s and track.sightings > parameters.looks
    return had_time and track.living and track.in_full_pass and track.preset is not None


def _belongs_to_another(track: Track, tracker: Tracker, parameters: Parameters) -> bool:
    """What someone carries, a second box on one thing, or a piece of a phantom is no arrival of its own."""
    stands_out = track.observation and track.observation.background.similarity < parameters.stands_out
    for host in tracker.at(track.preset):
        if host.phantom and not stands_out and is_part_of(track.box, host.box):
            return True
        if host.arrived and host.observation and inside(track.box, host.box) > 0.5:
            if host.label != track.label and (host.living or not track.living):
                return True
            second_box = track.last_score < parameters.sure or is_part_of(track.box, host.box)
            if second_box and track.stationary and track.alive_s < inf:
                return True
    return False
