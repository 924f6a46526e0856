"""When a track is sure enough, and enough of its own, to arrive."""

from math import inf

from bem.core.boxes import inside, is_part_of
from bem.core.clock import Clock
from bem.core.parameters import Parameters
from bem.tracking.track import Track
from bem.tracking.tracker import Tracker


def confirm_arrival(track: Track, tracker: Tracker, clock: Clock, parameters: Parameters) -> None:
    """For a track that is reported in this frame, with a box of its own."""
    if track.arrived or not _is_confirmed(track, clock, parameters):
        return
    if not _belongs_to_another(track, tracker, parameters):
        if not clock.sparse:
            tracker.reassociate(track, clock.now)
        track.arrived = True


def _is_confirmed(track: Track, clock: Clock, parameters: Parameters) -> bool:
    seen = track.observation
    differs = seen and (seen.background.similarity < parameters.identical or seen.mark == "real")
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
