"""Keeps a camera's tracks: starts them, moves them and ends them."""

from collections.abc import Callable
from math import hypot, inf

import numpy as np

from bem.core.arrays import Picture
from bem.core.boxes import Xyxy, at_border, iou, overlaps, stacked
from bem.core.clock import Clock
from bem.core.correlation import correlation
from bem.core.parameters import Parameters
from bem.core.results import Observation, ObservedFrame
from bem.tracking.association import associate
from bem.tracking.flow import flow
from bem.tracking.motion import Motion
from bem.tracking.track import Track, TrackState, patch_of

MOST_TRACKS = 400
"""More than a detector gives boxes."""


class Tracker:
    def __init__(self, parameters: Parameters) -> None:
        self._parameters = parameters
        self.tracks: list[Track] = []
        self.next_id = 1
        self._thumbnail: Picture | None = None

    def at(self, preset: int | None) -> list[Track]:
        return [track for track in self.tracks if track.preset == preset]

    def start(self, box: Xyxy, label: int, living: bool, preset: int | None, now: float) -> Track:
        motion = Motion(box, self._parameters)
        self.tracks.append(Track(self.next_id, label, living, preset, motion, *(box,) * 4, *(now,) * 7))
        self.next_id += 1
        return self.tracks[-1]

    def predict(self, thumbnail: Picture | None, now: float, seconds: float) -> None:
        """Move the tracks that were seen lately. Where the picture has changed, their contents say how."""
        lost_s, carry_s = self._parameters.lost_s, self._parameters.carry_s
        moving = [
            t for t in self.tracks if now - seconds - t.seen_at < lost_s and not (t.phantom or t.parked)
        ]
        if thumbnail is not None:
            before, self._thumbnail = self._thumbnail, thumbnail
            plain = [t for t in moving if now - t.seen_at < carry_s and not (t.stationary or t.motion.cut)]
            if plain and seconds and before is not None and before.shape == thumbnail.shape:
                guesses = np.array([track.motion.velocity for track in plain]) * seconds
                moves = flow(before, thumbnail, stacked(track.box for track in plain), guesses)
                for track, (x, y) in zip(plain, moves.tolist(), strict=True):
                    track.motion.follow(x, y, seconds)
        for track in moving:
            track.motion.predict(min(seconds, lost_s))

    def update(self, frame: ObservedFrame, clock: Clock) -> None:
        """Give each track its box, and start tracks for the boxes that are left."""
        now, observations = clock.now, frame.observations
        present = [track for track in self.at(frame.preset) if not track.ended]
        since = now - clock.step - self._parameters.lost_s
        sought = [track for track in present if track.stationary or track.phantom or track.seen_at >= since]
        pairs = associate(sought, observations, self._parameters)
        had_box = {track for track in present if track.observation}
        for track in self.tracks:
            track.observation = track.place = None
        for index, (seen, crowded) in enumerate(zip(observations, _crowded(observations), strict=True)):
            if paired := pairs.get(index) or self._start_for(seen, frame.preset, now):
                self._see(paired, seen, crowded, frame, now)
        for track in present:
            if track.observation is None:
                if frame.full_pass or track in had_box:
                    self._score(track, 0.0)
                believed_s = max(track.shown_s, self._parameters.memory_s)
                if now - track.seen_at < believed_s and self._is_unchanged(track, frame.picture):
                    track.present_at = now

    def reassociate(self, track: Track, now: float) -> None:
        """Let a track that is about to arrive go on as one that vanished near by, if there is one."""

        def leap(former: Track) -> float:
            """Under one if it could have got here, at a body's length a second."""
            left, top, right, bottom = former.last_box
            if not 0.5 < (track.box[3] - track.box[1]) / (bottom - top) < 2:
                return inf
            lengths = self._parameters.reach + min(now - former.seen_at, self._parameters.return_s)
            apart = hypot((left + right - track.box[0] - track.box[2]) / 2, bottom - track.box[3])
            return apart / (bottom - top) / lengths

        alike = (other for other in self.at(track.preset) if other.arrived and other.label == track.label)
        former = min((other for other in alike if other.present_at < now), key=leap, default=None)
        if former and leap(former) < 1:
            track.id, track.visit = former.id, former.visit
            former.arrived, former.visit = False, None
            track.alive_s = max(track.alive_s, former.alive_s)
            self._end(former)

    def end_after_gap(self, picture: Picture) -> None:
        """Anything may have happened in a camera's silence, so only what still looks the same goes on."""
        for track in self.tracks:
            if not (track.phantom or track.ended or self._is_unchanged(track, picture)):
                track.state = TrackState.LOST if track.claims else TrackState.REMOVED

    def end_where(self, is_masked: Callable[[Xyxy], bool]) -> None:
        """Under a new mask, someone at rest would be carried on as if the detector only missed them."""
        for track in self.tracks:
            if track.stationary and track.observation is None and is_masked(track.last_box):
                self._end(track)

    def retire(self, preset: int | None, bounds: Xyxy, now: float) -> list[Track]:
        """End the tracks that have waited long enough. Returns those that had arrived and have now left."""
        for track in self.tracks:
            missed_s = now - (track.seen_at if track.gone else track.present_at)
            if track.observation is None and missed_s > self._patience_s(track, preset, bounds):
                self._end(track)
        if len(self.tracks) > MOST_TRACKS:
            self.tracks.sort(key=lambda track: (track.ended, not track.claims, -track.present_at))
            for track in self.tracks[MOST_TRACKS:]:
                track.state = TrackState.REMOVED
        departed = [track for track in self.tracks if track.arrived and (track.phantom or track.ended)]
        for track in departed:
            track.arrived = False
        self.tracks = [track for track in self.tracks if track.state is not TrackState.REMOVED]
        return departed

    def remap(self, to: Callable[[Xyxy], Xyxy], tracks: list[Track]) -> None:
        for track in tracks:
            track.motion = Motion(to(track.box), self._parameters)
            track.last_box, track.origin, track.rest = to(track.last_box), to(track.origin), to(track.rest)
            track.first_box = to(track.first_box)
            if visit := track.visit:
                visit.stance, visit.sides = to(visit.stance), {}
                visit.settled = visit.settled and to(visit.settled)

    def _start_for(self, seen: Observation, preset: int | None, now: float) -> Track | None:
        parameters, background = self._parameters, seen.background
        if not seen.strong:
            # A weak box is believed if it shows a person where neither the background nor anyone else is.
            if not (seen.person and background.novel and background.similarity < parameters.stands_out):
                return None
            lately = (t for t in self.tracks if now - t.seen_at < parameters.carry_s and not t.phantom)
            if any(other.living and iou(seen.box, other.box) for other in lately):
                return None
        track = self.start(seen.box, seen.label, seen.living, preset, now)
        # If its place is as it was, the detector has looked at it before and found nothing.
        track.looks = parameters.looks // 2 * background.resembles
        return track

    def _see(self, track: Track, seen: Observation, crowded: bool, frame: ObservedFrame, now: float) -> None:
        parameters, was_stationary = self._parameters, track.stationary
        track.observation, track.last_box, track.last_score = seen, seen.box, seen.score
        track.seen_at = track.present_at = now
        if not (track.phantom or track.parked):
            track.motion.update(seen.box, at_border(seen.box, frame.bounds, 2), crowded)
        if seen.strong:
            track.strong_at, track.in_full_pass = now, track.in_full_pass or frame.full_pass
        if seen.fresh:
            track.vote(seen.label, seen.score, parameters.looks)
            # What a cut-out makes of scenery says little about it.
            if frame.full_pass or track.living or not seen.background.resembles:
                self._score(track, seen.score)
        # A kept box is no second opinion, unless the picture itself shows that something is there.
        track.sightings += seen.fresh or seen.background.novel
        if iou(track.box, track.rest) < 1 - parameters.same_box:
            track.rest, track.rest_since = track.box, now
        if track.sightings > 1 and now - track.rest_since >= parameters.settle_s:
            track.state = TrackState.STATIONARY
            if (seen.fresh or not was_stationary) and track.alive_s > 0:
                track.patch = patch_of(frame.picture, seen.box)
        elif track.sightings > 1 and now - track.born_at >= parameters.carry_s:
            track.state = TrackState.CONFIRMED

    def _score(self, track: Track, score: float) -> None:
        track.looks = min(track.looks + 1, self._parameters.looks)
        track.mean_score += (score - track.mean_score) / track.looks

    def _is_unchanged(self, track: Track, picture: Picture) -> bool:
        """Whether a track at rest still shows in the picture, whatever the detector says."""
        if track.patch is None or not track.stationary or not track.alive_s > 0:
            return False
        return correlation(track.patch, patch_of(picture, track.last_box)) > self._parameters.novel

    def _patience_s(self, track: Track, preset: int | None, bounds: Xyxy) -> float:
        parameters = self._parameters
        if track.state is TrackState.LOST:
            return 0 if track.gone else min(track.alive_s, parameters.claim_s)
        if track.phantom or (track.stationary and track.preset not in (preset, None)):
            return parameters.horizon_s
        if track.stationary and not track.gone:
            return parameters.memory_s
        # Its last steps may have been missed, or lost in a crash, so where it was heading counts too.
        went_out = any(at_border(box, bounds, track.motion.size / 8) for box in (track.last_box, track.box))
        return parameters.return_s if track.arrived and not went_out else parameters.lost_s

    def _end(self, track: Track) -> None:
        """Someone who falls is lost to the detector, but their place does not show the background."""
        may_be_there = track.stationary or (track.place is not None and track.place.novel)
        keeps_claim = track.claims and may_be_there and not (track.gone or track.ended)
        track.state = TrackState.LOST if keeps_claim else TrackState.REMOVED


def _crowded(observations: list[Observation]) -> list[bool]:
    """Whether each box touches a strong one of its class that is not its double."""
    boxes, labels = stacked(each.box for each in observations), [each.label for each in observations]
    rivals = np.equal.outer(labels, labels) * [each.strong for each in observations]
    shared = overlaps(boxes, boxes)[0] * rivals
    return [any(row) for row in ((shared > 0) & (shared < 0.5)).tolist()]
