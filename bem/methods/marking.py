"""Carries out an operator's "not real" and "real" on the regional method's tracks, and undoes them."""

from dataclasses import dataclass
from math import inf

from bem.background.background import Background
from bem.core.boxes import Xyxy, inside, iou, stacked
from bem.core.clock import Clock
from bem.core.parameters import Parameters
from bem.core.view import View
from bem.errors import BemError
from bem.methods.base import NeedsConfirmation
from bem.methods.hidden.places import HiddenPlaces
from bem.methods.marks import Look, look_of
from bem.methods.rules import Rules
from bem.tracking.track import Track, TrackState
from bem.tracking.tracker import Tracker
from bem_schemas import Command, Mark
from bem_schemas.layout import Verdict

BEFORE_ALL = -1.0
"""A claim since this time is older than all that the background knows."""


@dataclass(frozen=True, slots=True)
class Marking:
    """The methods raise BemError, and have then changed nothing."""

    tracker: Tracker
    hidden: HiddenPlaces
    preset: int | None
    view: View
    rules: Rules
    clock: Clock
    parameters: Parameters

    def learn(self, command: Command, background: Background) -> Mark:
        marks, view, parameters = self.rules.marks, self.view, self.parameters
        if background.scenes.lost:
            raise BemError("the camera's picture is just changing: try again in a moment")
        region, label = self._place(command)
        within = self._within(region, self.tracker.at(self.preset))
        if not within:
            raise BemError("nothing is detected there, so nothing would be hidden: try again while it is")
        for track in within:
            if real := marks.protecting(track.box, view, parameters):
                raise BemError(f"mark {real.mark_id} says that it is real: undo that first")
        if not command.box:
            self._check_clear(region, command.track_id)
        known = [marks.hiding(track.last_box, view, background.picture, parameters) for track in within]
        if all(known) and all(track.phantom for track in within) and known[0]:
            raise BemError(f"mark {known[0].mark_id} already says that it is not real")
        came = [self._name(track) for track in within if track.claims or track.arrived]
        if came and not command.confirmed:
            raise NeedsConfirmation(f"it would hide what was seen to arrive or move: {', '.join(came)}.")

        new = (track for track, mark in zip(within, known, strict=True) if mark is None)
        looks = [look_of(track.last_box, view, background.picture) for track in new]
        mark = known[0] if known[0] and not looks else self._add("not_real", region, label, looks)
        for track in within:
            track.alive_s, track.newcomer = -parameters.memory_s, False
            if track.state is TrackState.LOST:
                track.state = TrackState.REMOVED
        background.adopt(region)
        return mark

    def protect(self, command: Command) -> Mark:
        marks = self.rules.marks
        region, label = self._place(command)
        shares = self.view.to_shares(region)
        covering = (m for m in marks.given.values() if m.verdict == "real" and inside(shares, m.region) > 0.9)
        if same := next(covering, None):
            raise BemError(f"mark {same.mark_id} already says that it is real")
        mark = self._add("real", region, label, [])
        for other in list(marks.given.values()):
            if other.verdict == "not_real" and inside(other.region, shares) > 0.8:
                self.bring_back(marks.remove(other.mark_id)[1])
        for track in self.tracker.tracks:
            if marks.protecting(track.box, self.view, self.parameters):
                track.alive_s = max(track.alive_s, 0)
        self._end_hiding(shares)
        return mark

    def bring_back(self, looks: list[Look]) -> None:
        """The background has learned them by now, so they count as having just appeared."""
        tracker, living = self.tracker, self.rules.suppressible
        for look in looks:
            self._end_hiding(look.box)
            box = self.view.from_shares(look.box)
            hidden = self._within(box, [track for track in tracker.tracks if track.phantom])
            for track in hidden:
                if track.living:
                    track.alive_s, track.state = 0, TrackState.REMOVED
                else:
                    track.alive_s, track.arrived = 0, True
            # The next track that is at rest there takes this claim over.
            if any(track.living for track in hidden) or (any(living) and not hidden):
                claim = tracker.start(box, living.index(True), True, self.preset, self.clock.now)
                claim.state, claim.claim_since = TrackState.LOST, BEFORE_ALL
                claim.alive_s, claim.newcomer = self.rules.background_after_s, True

    def _end_hiding(self, shares: Xyxy) -> None:
        """What an operator has had reported again is not `revealed`. If it is hidden anew, that is news."""
        self.hidden.drop(
            [p for p in self.hidden.places if inside(p.shares, shares) > self.parameters.same_box]
        )

    def _place(self, command: Command) -> tuple[Xyxy, str | None]:
        """The region that a command names, and the class of what is there."""
        view, tracks = self.view, [track for track in self.tracker.at(self.preset) if not track.ended]
        if command.box:
            if max(map(abs, command.box)) <= 1:
                size = "{}x{}".format(*view.frame)
                raise BemError(f"give the box in pixels, not in shares of the frame, which is {size}")
            [region] = map(tuple, view.from_frame(stacked([command.box]).clip(0, view.frame * 2)).tolist())
            if not (region[0] < region[2] and region[1] < region[3]):
                raise BemError("the box lies outside the frame, which is {}x{}".format(*view.frame))
            best = max(self._within(region, tracks), key=lambda t: iou(t.box, region), default=None)
            return region, self.rules.names[best.label] if best else None
        if command.hidden_id is not None:
            if place := self.hidden.find(command.hidden_id):
                return view.from_shares(place.shares), place.label
            raise BemError(f"no place {command.hidden_id!r} is hidden any more: give its box instead")
        for track in tracks:
            if track.id == command.track_id:
                return track.last_box, self.rules.names[track.label]
        raise BemError(f"no object with the track id {command.track_id} is in view")

    def _within(self, region: Xyxy, tracks: list[Track]) -> list[Track]:
        """Furniture that only reaches into a region is not meant."""
        return [t for t in tracks if inside(t.box, region) > (self.parameters.same_box if t.living else 0.8)]

    def _check_clear(self, region: Xyxy, track_id: int | None) -> None:
        """Whoever is in the way would be taken for a part of it."""
        for other in self.tracker.at(self.preset):
            overlap = max(inside(other.box, region), 2 * inside(region, other.box))
            walker = other.id != track_id and other.living and other.alive_s == inf and other.observation
            if walker and overlap > self.parameters.same_box:
                raise BemError(f"{self._name(other)} is in front of it: try again when it is in full view")

    def _add(self, verdict: Verdict, region: Xyxy, label: str | None, looks: list[Look]) -> Mark:
        return self.rules.marks.add(verdict, self.view.to_shares(region), label, self.clock.ts_ms or 0, looks)

    def _name(self, track: Track) -> str:
        lost = track.state is TrackState.LOST
        return "someone lost from sight" if lost else f"{self.rules.names[track.label]} {track.id}"
