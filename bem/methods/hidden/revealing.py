"""Whether what was hidden at a place has turned out to be alive. Operators are woken for it: in doubt, no."""

from dataclasses import dataclass

from bem.background.background import Background
from bem.core.boxes import Xyxy, iou
from bem.core.clock import Clock
from bem.core.parameters import Parameters
from bem.methods.hidden.place import Place, in_front
from bem.tracking.track import Track

SAME_PLACE, CLEAR_OF_PLACE = 0.25, 0.1
"""A box's IoU with the place's."""


@dataclass(frozen=True, slots=True)
class Revealer:
    """The evidence of one frame. `tracks` are all of the places' preset."""

    tracks: list[Track]
    background: Background
    clock: Clock
    parameters: Parameters

    def weigh(self, place: Place) -> int | None:
        """The id of the track that the place has turned out to be, if any."""
        now, box = self.clock.now, place.box(self.background)
        seen = [track for track in self.tracks if track.living and track.observation and not track.phantom]
        own = [track for track in seen if self._began_at(track, place, box)]
        covering = in_front(box, self.tracks)
        if self._is_on_time(now, place) and any(track.living and track not in own for track in covering):
            place.passed_at = now
        if place.hidden_at == now:
            return None
        likeness = place.likeness(self.background)
        if likeness > self.parameters.resembles and not covering:
            place.note_intact(now)
            return None
        for track in own:
            if track.arrived and iou(track.last_box, box) < CLEAR_OF_PLACE:
                place.walker_id = track.id
        woken = [track for track in own if track.arrived and iou(track.last_box, box) > SAME_PLACE]
        if woken and place.intact_at - place.passed_at > self.parameters.return_s:
            track = max(woken, key=lambda each: each.id == place.track_id)
            place.track_id, place.woken = track.id, True
            if self._has_kept_stirring(place, track, likeness):
                return track.id
        empty = not covering and likeness < self.parameters.novel
        return place.walker_id if self._has_stayed_empty(place, empty) else None

    def _has_kept_stirring(self, place: Place, track: Track, likeness: float) -> bool:
        """For longer than one change of light would show."""
        parameters, now = self.parameters, self.clock.now
        if not (track.observation and track.observation.fresh):
            return False
        elapsed_s, place.weighed_at = min(now - place.weighed_at, parameters.settle_s), now
        stillness = track.observation.background.stillness
        if stillness == "changed" or (stillness == "disturbed" and likeness < parameters.novel):
            place.stirred_s += elapsed_s
        elif stillness in ("returned", "still") or likeness > parameters.resembles:
            place.stirred_s = 0.0
        return place.stirred_s >= parameters.stirs_s

    def _has_stayed_empty(self, place: Place, empty: bool) -> bool:
        if not empty:
            place.empty_since = None
        elif place.empty_since is None:
            place.empty_since = self.clock.now
        return place.empty_since is not None and self.clock.now - place.empty_since >= self.parameters.lost_s

    def _began_at(self, track: Track, place: Place, box: Xyxy) -> bool:
        """What moves is no longer like the background, so it gets a new track just as the hiding ends.

        Someone who then shifts in their seat may be lost, and found again under yet another id.
        """
        on_time = place.woken or self._is_on_time(track.born_at, place)
        return track.id == place.track_id or (on_time and iou(track.first_box, box) > SAME_PLACE)

    def _is_on_time(self, moment: float, place: Place) -> bool:
        return abs(moment - place.intact_at) <= self.parameters.return_s + self.clock.step
