"""Whether what was hidden at a place has turned out to be alive. Operators are woken for it: in doubt, no."""

from dataclasses import dataclass

from bem.background.background import Background
from bem.core.boxes import Xyxy, iou
from bem.core.clock import Clock
from bem.core.parameters import Parameters
from bem.methods.hidden.place import Place, in_front
from bem.tracking.track import Track


@dataclass(frozen=True, slots=True)
class Revealer:
    """The evidence of one frame. `tracks` are all of the places' preset."""

    tracks: list[Track]
    background: Background
    clock: Clock
    parameters: Parameters

    def stirring(self, place: Place, track: Track | None) -> int | None:
        """Its track, if that has arrived and has changed for longer than one change of light would show."""
        if not (track and track.observation and track.observation.fresh):
            return None
        elapsed_s, place.weighed_at = self.clock.now - place.weighed_at, self.clock.now
        match track.observation.background.stillness:
            case "changed":
                place.stirred_s += min(elapsed_s, self.parameters.settle_s)
            case "returned" | "still":
                place.stirred_s = 0.0
        return track.id if track.arrived and place.stirred_s >= self.parameters.stirs_s else None

    def walked_away(self, place: Place) -> int | None:
        """A track that began there and went, if the place is then plainly without what was hidden."""
        parameters, now, box = self.parameters, self.clock.now, place.box(self.background)
        own = [track for track in self.tracks if self._began_at(track, place, box)]
        covering = in_front(box, self.tracks)
        if any(track.living and track not in own for track in covering):
            place.passed_at = now
        for track in own:
            if track.arrived and iou(track.last_box, box) < parameters.same_box / 4:
                place.walker_id = track.id
            elif place.hidden_at < now and track.born_at - place.passed_at > parameters.return_s:
                self._hand_over(place, track)
        if covering or place.hidden_at == now:
            place.empty_since = None
            return None
        likeness = place.likeness(self.background)
        if likeness > parameters.resembles:
            place.intact_at, place.walker_id = now, None
        if likeness >= parameters.novel:
            place.empty_since = None
        elif place.empty_since is None:
            place.empty_since = now
        elif now - place.empty_since >= parameters.lost_s:
            return place.walker_id
        return None

    def _began_at(self, track: Track, place: Place, box: Xyxy) -> bool:
        """What moves is no longer like the background, so it gets a new track just as the hiding ends."""
        if track.phantom or not (track.living and track.observation):
            return False
        on_time = abs(track.born_at - place.intact_at) <= self.parameters.return_s + self.clock.step
        return track.id == place.track_id or (on_time and iou(track.first_box, box) > 0.25)

    def _hand_over(self, place: Place, track: Track) -> None:
        if track.arrived and not any(t.id == place.track_id and t.arrived for t in self.tracks):
            place.track_id = track.id
