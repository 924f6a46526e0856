"""Keeps a camera's tracks: starts them, moves them and ends them."""

from collections.abc import Callable
from math import hypot, inf

import numpy as np

from bem.core.arrays import Picture
from bem.core.boxes import Xyxy, at_border, iou, stacked
from bem.core.clock import Clock
from bem.core.correlation import correlation
from bem.core.parameters import Parameters
from bem.core.results import Observation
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
        self.tracks.append(Track(self.next_id, label, living, preset, motion, box, box, box, *(now,) * 7))
        self.next_id += 1
        return self.tracks[-1]

    def predict(self, thumbnail: Picture | None, now: float, seconds: float) -> None:
        """Move the tracks that were seen lately. Where the picture has changed, their contents say how."""
        lost_s = self._parameters.lost_s
        moving = [
            t
            for t in self.tracks
            if not t.phantom and (t.observation or (not t.stationary and now - seconds - t.seen_at < lost_s))
        ]
        before, self._thumbnail = self._thumbnail, self._thumbnail if thumbnail is None else thumbnail
        plain = [
            t
            for t in moving
            if not t.stationary and not t.motion.cut and now - t.seen_at < self._parameters.carry_s
        ]
        if (
            plain
            and seconds
            and before is not None
            and thumbnail is not None
            and before.shape == thumbnail.shape
        ):
            guesses = np.array([track.motion.velocity for track in plain]) * seconds
            moves = flow(before, thumbnail, stacked(track.box for track in plain), guesses)
            for track, (x, y) in zip(plain, moves.tolist(), strict=True):
                track.motion.follow(x, y, seconds)
        for track in moving:
            track.motion.predict(min(seconds, lost_s))

    def update(
        self,
        observations: list[Observation],
        preset: int | None,
        picture: Picture,
        bounds: Xyxy,
        full_pass: bool,
        clock: Clock,
    ) -> None:
        """Give each track its box, and start tracks for the boxes that are left."""
        parameters, now = self._parameters, clock.now
        present = [track for track in self.at(preset) if track.state is not TrackState.LOST]
        sought = [
            t
            for t in present
            if t.stationary or t.phantom or now - t.seen_at <= parameters.lost_s + clock.step
        ]
        pairs = associate(sought, observations, parameters)
        had_box = {track for track in present if track.observation}
        for track in self.tracks:
            track.observation = track.place = None
        strong = [each for each in observations if each.strong]
        for index, seen in enumerate(observations):
            if paired := pairs.get(index) or self._start_for(seen, preset, now):
                track = paired
                crowded = any(
                    other.label == seen.label and 0 < iou(other.box, seen.box) < 0.5 for other in strong
                )
                self._move(track, seen, at_border(seen.box, bounds, 2), crowded)
                self._see(track, seen, picture, now)
                # What a cut-out makes of scenery says little about it.
                if seen.fresh and (full_pass or track.living or not seen.background.resembles):
                    self._score(track, seen.score)
                track.in_full_pass |= full_pass and seen.strong
        for track in present:
            if track.observation is None:
                if full_pass or track in had_box:
                    self._score(track, 0.0)
                if self._is_unchanged(track, picture):
                    track.present_at = now

    def reassociate(self, track: Track, now: float) -> None:
        """Let a track that is about to arrive go on as one that vanished near by, if there is one."""

        def leap(former: Track) -> float:
            """Under one if it could have got here, at a body's length a second."""
            left, top, right, bottom = former.last_box
            if not 0.5 < (track.box[3] - track.box[1]) / (bottom - top) < 2:
                return inf
            apart = hypot((left + right - track.box[0] - track.box[2]) / 2, bottom - track.box[3])
            return (
                apart
                / (bottom - top)
                / (self._parameters.reach + min(now - former.seen_at, self._parameters.return_s))
            )

        arrived = (other for other in self.at(track.preset) if other.arrived and other.label == track.label)
        former = min(
            (other for other in arrived if other.present_at < now),
            key=leap,
            default=None,
        )
        if former and leap(former) < 1:
            track.id, track.arrived, track.zones, track.settled = (
                former.id,
                True,
                former.zones,
                former.settled,
            )
            former.arrived = False
            self._end(former)

    def end_after_gap(self, picture: Picture) -> None:
        """Anything may have happened in a camera's silence, so only what still looks the same goes on."""
        for track in self.tracks:
            if not (track.phantom or track.state is TrackState.LOST or self._is_unchanged(track, picture)):
                self._end(track)

    def retire(self, preset: int | None, bounds: Xyxy, now: float) -> list[Track]:
        """End the tracks that have waited long enough. Returns those that had arrived and have now left."""
        for track in self.tracks:
            missed_s = now - (track.seen_at if track.gone else track.present_at)
            if track.observation is None and missed_s > self._patience_s(track, preset, bounds):
                self._end(track)
        if len(self.tracks) > MOST_TRACKS:
            self.tracks.sort(key=lambda track: (not track.claims, -track.present_at))
            for track in self.tracks[MOST_TRACKS:]:
                track.state = TrackState.REMOVED
        over = TrackState.LOST, TrackState.REMOVED
        departed = [
            track for track in self.tracks if track.arrived and (track.phantom or track.state in over)
        ]
        for track in departed:
            track.arrived, track.settled = False, None
        self.tracks = [track for track in self.tracks if track.state is not TrackState.REMOVED]
        return departed

    def remap(self, to: Callable[[Xyxy], Xyxy], tracks: list[Track]) -> None:
        for track in tracks:
            track.motion = Motion(to(track.box), self._parameters)
            track.last_box, track.origin, track.rest = to(track.last_box), to(track.origin), to(track.rest)
            track.settled = track.settled and to(track.settled)

    def _start_for(self, seen: Observation, preset: int | None, now: float) -> Track | None:
        if not (seen.strong or self._stands_out(seen, now)):
            return None
        track = self.start(seen.box, seen.label, seen.living, preset, now)
        if seen.background.resembles:
            track.looks = (
                self._parameters.looks // 2
            )  # the detector has looked at this before, and found nothing
        return track

    def _stands_out(self, seen: Observation, now: float) -> bool:
        """Whether a weak box shows a person where the background plainly is not, and nobody else is."""
        parameters, background = self._parameters, seen.background
        others = (
            t for t in self.tracks if t.living and not t.phantom and now - t.seen_at < parameters.carry_s
        )
        plain = seen.person and background.novel and background.similarity < parameters.stands_out
        return plain and not any(iou(seen.box, other.box) for other in others)

    def _move(self, track: Track, seen: Observation, cut: bool, crowded: bool) -> None:
        if not track.phantom:
            track.motion.update(seen.box, cut, crowded)
        elif (
            seen.fresh
            and seen.background.stillness == "returned"
            and iou(seen.box, track.box) > self._parameters.novel
        ):
            track.motion = Motion(seen.box, self._parameters)

    def _see(self, track: Track, seen: Observation, picture: Picture, now: float) -> None:
        parameters, was_stationary = self._parameters, track.stationary
        track.observation, track.last_box, track.last_score = seen, seen.box, seen.score
        track.seen_at = track.present_at = now
        if seen.strong:
            track.strong_at = now
        if seen.fresh:
            kept = 1 - 1 / parameters.looks**2  # old votes fade, since another thing may take its place
            track.votes = {label: kept * votes for label, votes in track.votes.items()}
            track.votes[seen.label] = track.votes.get(seen.label, 0) + seen.score
            if seen.label != track.label:
                track.label = max(track.votes, key=track.votes.__getitem__)
        # A kept box is no second opinion, unless the picture itself shows that something is there.
        track.sightings += seen.fresh or seen.background.novel
        if iou(track.box, track.rest) < 1 - parameters.same_box:
            track.rest, track.rest_since = track.box, now
        if track.sightings > 1 and now - track.rest_since >= parameters.settle_s:
            track.state = TrackState.STATIONARY
            if (seen.fresh or not was_stationary) and not track.phantom:
                track.patch = patch_of(picture, seen.box)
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
        if track.arrived and not at_border(track.last_box, bounds, track.motion.size / 8):
            return parameters.return_s
        return parameters.lost_s

    def _end(self, track: Track) -> None:
        """Someone who falls is lost to the detector, but their place does not show the background."""
        may_be_there = track.stationary or (track.place is not None and track.place.novel)
        keeps_claim = track.claims and may_be_there and not track.gone and track.state is not TrackState.LOST
        track.state = TrackState.LOST if keeps_claim else TrackState.REMOVED
