"""Weighs the evidence that a track is alive, or is a phantom, into its `alive_s`."""

from dataclasses import dataclass
from math import inf

from bem.core.boxes import Xyxy, inside, iou, is_part_of
from bem.core.clock import Clock
from bem.core.parameters import Parameters
from bem.core.results import Observation, Resemblance
from bem.tracking.association import may_be_phantom
from bem.tracking.track import Track, TrackState


@dataclass(frozen=True, slots=True)
class Liveness:
    """The evidence of one frame. `tracks` are all of one preset."""

    tracks: list[Track]
    clock: Clock
    background_after_s: float
    parameters: Parameters

    def weigh(self) -> None:
        now = self.clock.now
        for track in self.tracks:
            if (seen := track.observation) and seen.mark:
                self._obey_mark(track, seen)
            elif seen:
                self._weigh_coming(track, seen)
                if track.living:
                    self._weigh_stillness(track, seen.background, seen.fresh)
                    self._inherit(track, seen)
                    if track.alive_s <= 0 and not seen.background.novel:
                        track.claim_since = now
            elif track.phantom and track.place:
                self._weigh_stillness(track, track.place, fresh=True)

    def _obey_mark(self, track: Track, seen: Observation) -> None:
        """What is marked real gets no more than it needs, so that it soon wears off if the mark is undone."""
        track.weighed_at = self.clock.now
        if seen.mark == "real":
            self._weigh_coming(track, seen)
            track.alive_s = max(track.alive_s, self.parameters.change_weight * track.living)
        else:
            track.alive_s, track.newcomer = -self.parameters.memory_s, False
            track.origin, track.claim_since = track.last_box, self.clock.now

    def _weigh_coming(self, track: Track, seen: Observation) -> None:
        """What has travelled is alive however long it then lies still. What just appeared may be a poster."""
        followed = track.sightings > 2 and not (self.clock.sparse or track.phantom)
        if followed and not seen.background.resembles and track.has_travelled():
            track.alive_s, track.newcomer, track.origin = inf, True, track.last_box
            # A box can waver over the limit long after its object has stopped. The picture then shows that.
            if seen.background.stillness != "still":
                track.claim_since = self.clock.now
        elif seen.background.novel and not track.newcomer:
            confirmed = track.state is not TrackState.TENTATIVE and track.shown_s > 0
            # Furniture and posters also differ from the background while someone stands in front of them.
            scenery = not track.living or any(t.phantom and iou(t.box, track.box) > 0.5 for t in self.tracks)
            if (seen.strong if self.clock.sparse else confirmed) and not (scenery and self._in_front(track)):
                # A second box on something that appeared earlier must not begin its hour again.
                wholes = (t.alive_s for t in self.tracks if t.newcomer and is_part_of(track.box, t.box))
                track.alive_s = max(track.alive_s, min([self.background_after_s, *wholes]))
                track.newcomer = True

    def _weigh_stillness(self, track: Track, background: Resemblance, fresh: bool) -> None:
        parameters, alive_s = self.parameters, track.alive_s
        elapsed_s = self.clock.now - track.weighed_at if fresh else 0.0
        track.weighed_at += elapsed_s
        match background.stillness:
            case "returned" if track.claims:
                track.alive_s = max(alive_s - elapsed_s * parameters.change_weight, 0)
            case "returned" if track.observation and background.resembles:
                if not track.phantom and self._is_claimed(track.box):
                    return
                track.alive_s = max(min(alive_s, -parameters.settle_s) - elapsed_s, -parameters.memory_s)
                track.origin, track.newcomer = track.last_box, False
            case "still" if track.claims:
                track.alive_s = max(alive_s - elapsed_s, 0)
            case "changed" | "disturbed" if track.phantom:
                # A phantom that does not come back to its look wears off, slowly while someone is in the way.
                others = (t.box for t in self._in_front(track) if not is_part_of(t.box, track.box))
                covered = any(inside(track.box, box) > parameters.same_box / 4 for box in others)
                worn_s = min(elapsed_s, parameters.proof_s) / (parameters.change_weight if covered else 1)
                track.alive_s = min(alive_s + worn_s, 0)
            case "changed" if alive_s < self.background_after_s:
                gained_s = min(elapsed_s, parameters.settle_s) * parameters.change_weight
                track.alive_s = min(alive_s + gained_s, self.background_after_s)

    def _in_front(self, track: Track) -> list[Track]:
        return [t for t in self.tracks if t.newcomer and t.living and t.observation and iou(t.box, track.box)]

    def _is_claimed(self, box: Xyxy) -> bool:
        """A second box on someone who is alive is them too, though it has no evidence of its own."""
        claims = (track.box for track in self.tracks if track.claims)
        return any(is_part_of(box, other) or iou(box, other) > self.parameters.same_box for other in claims)

    def _inherit(self, track: Track, seen: Observation) -> None:
        """The detector cuts a phantom up anew when something passes it, and finds again who was lost."""
        parameters, others = self.parameters, (other.observation for other in self.tracks)
        undecided = not track.newcomer and track.alive_s < parameters.change_weight
        undecided = undecided and may_be_phantom(seen, others, parameters)
        found_at_rest = track.stationary and not (track.phantom or seen.background.resembles)
        for other in self.tracks if undecided or found_at_rest else ():
            if iou(track.box, other.box) <= parameters.same_box / 2:
                continue
            if undecided and other.alive_s < -parameters.settle_s and is_part_of(track.box, other.box):
                track.alive_s = min(track.alive_s, other.alive_s)
            elif found_at_rest and other.state is TrackState.LOST and other.newcomer:
                track.alive_s, track.newcomer = max(track.alive_s, other.alive_s), True
                track.claim_since = min(track.claim_since, other.claim_since)
                other.state = TrackState.REMOVED
