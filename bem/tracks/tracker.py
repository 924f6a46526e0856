"""Keeps a camera's tracks: starts them, bridges their gaps and ends them."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from bem.core.arrays import Picture
from bem.core.boxes import Xyxy, iou, overlaps, stacked
from bem.core.results import Candidate
from bem.methods.rules import Rules
from bem.tracks.flow import flow
from bem.tracks.gaps import SOUGHT_S, UNACCOUNTED_S, Surroundings, at_border, carries, patience_s, signature
from bem.tracks.matching import match
from bem.tracks.protection import Protection
from bem.tracks.track import Track

MOST_TRACKS = 400
STANDS_OUT, AT_REST, SCENERY = 0.6, 0.9, 0.96
"""Similarities with the background."""


@dataclass(slots=True)
class Tracker:
    tracks: list[Track] = field(default_factory=list)
    protection: Protection = field(default_factory=Protection)
    next_id: int = 1

    def living(self, rules: Rules) -> list[Track]:
        """The protected tracks of classes that could be suppressed."""
        return [track for track in self.tracks if track.protected and rules.suppressible[track.label]]

    def advance(
        self, before: Picture | None, after: Picture, bounds: Xyxy, now: float, step_s: float
    ) -> None:
        """Move each track with what its box showed, or at its own pace where that cannot be followed."""
        moving = [track for track in self.tracks if not track.stationary]
        moves = np.array([track.glide(now, step_s) for track in moving])
        plain = [row for row, track in enumerate(moving) if track.can_be_followed(now)]
        if plain and before is not None:
            moves[plain] = flow(before, after, stacked(moving[row].box for row in plain), moves[plain])
        for track, (x, y) in zip(moving, moves.tolist(), strict=True):
            track.move((x, y), bounds)

    def update(
        self,
        boxes: list[Candidate],
        rules: Rules,
        scene: Surroundings,
        bounds: Xyxy,
        now: float,
        step_s: float,
    ) -> list[tuple[Candidate, Track]]:
        """The boxes to report, each with its track: those seen, then those carried."""
        reported = []
        sought = [
            t for t in self.tracks if t.stationary or scene.upset or now - t.held_at <= SOUGHT_S + step_s
        ]
        pairs = match(sought, boxes, rules, now)
        crowded = _crowded(boxes, rules)
        for index, candidate in enumerate(boxes):
            strong, track = rules.is_strong(candidate), pairs.get(index)
            if not (strong or _continues(candidate, track) or self._stands_out(candidate, track, rules)):
                continue
            if track:
                track.see(candidate.box, candidate.raw_score, crowded[index], bounds, now)
            else:
                track = self._start(candidate, now)
            if strong:
                track.strong_at, track.label = now, candidate.label
                track.strong_s += step_s
            if track.stationary:
                track.signature = signature(scene.picture, track.box).tobytes()
            if not track.protected:
                self.protection.consider(track, candidate, rules.suppressible[track.label], scene, step_s)
            if now - track.strong_at <= max(track.strong_s, 1) or _is_parked(track, rules):
                candidate.box = track.box
                reported.append((candidate, track))
        for track in self.tracks:
            if track.seen_at < now and carries(track, rules.suppressible[track.label], scene, now):
                score = 0.8 * min(track.score, track.raw_score)
                reported.append(
                    (Candidate(track.box, track.label, track.raw_score, score, carried=True), track)
                )
        for candidate, track in reported:
            candidate.track_id, candidate.stationary = track.id, track.stationary
            candidate.score = max(candidate.score, rules.thresholds[candidate.label])
        return reported

    def reunite(
        self, candidate: Candidate, track: Track, scene: Surroundings, bounds: Xyxy, now: float
    ) -> None:
        """Let a track that began in mid-picture go on as one that vanished near by, if there is one."""
        if at_border(track.origin, bounds):
            return
        missed = (t for t in self.tracks if t.arrived and t.label == track.label and now - t.held_at > 0.25)
        # Someone at rest may only be covered.
        vanished = [other for other in missed if not (other.stationary and scene.is_occupied(other.box))]
        former = min(vanished, key=lambda other: other.leap_to(track, now), default=None)
        if former and former.leap_to(track, now) < 1:
            self.tracks.remove(former)
            track.id = candidate.track_id = former.id
            track.arrived, track.protected, track.zones = True, True, former.zones

    def drop(self, background: list[Candidate], rules: Rules) -> None:
        """End the unprotected tracks of what has turned out to be background."""
        for track in self.tracks:
            free = not track.protected and rules.suppressible[track.label]
            if free and any(iou(track.box, candidate.box) > 0.6 for candidate in background):
                track.strong_s = track.novel_s = 0.0
                track.held_at = -3 * UNACCOUNTED_S

    def retire(
        self, rules: Rules, scene: Surroundings, bounds: Xyxy, now: float, step_s: float
    ) -> list[Track]:
        """Remove and return the tracks that are lost."""
        self.tracks.sort(key=lambda track: -track.held_at)
        kept, lost = [], self.tracks[MOST_TRACKS:]
        for track in self.tracks[:MOST_TRACKS]:
            missed_s = now - track.held_at
            if missed_s <= 2.5 * step_s:
                kept.append(track)
                continue
            unaccounted = scene.upset or (
                track.stationary and not (track.protected and scene.is_empty(track.box))
            )
            if missed_s <= patience_s(track, unaccounted, bounds):
                kept.append(track)
                continue
            lost.append(track)
            if track.protected and rules.suppressible[track.label]:
                # Someone who falls is lost to the detector, yet their place does not show the background.
                for box in {track.box, track.seen}:
                    if unaccounted or scene.is_occupied(box):
                        self.protection.guard(box, now)
        self.tracks = kept
        return lost

    def remap(self, to: Callable[[Xyxy], Xyxy]) -> None:
        for track in self.tracks:
            track.remap(to)
        for guard in self.protection.guards:
            guard.box = to(guard.box)

    def relabel(self, labels: dict[int, str], names: tuple[str, ...], now: float) -> None:
        """Number the classes as this model does. One that it lacks keeps only its protection."""
        tracks, self.tracks = self.tracks, []
        for track in tracks:
            if labels[track.label] in names:
                track.label = names.index(labels[track.label])
                self.tracks.append(track)
            elif track.protected:
                self.protection.guard(track.box, now)

    def _stands_out(self, candidate: Candidate, own: Track | None, rules: Rules) -> bool:
        """A weak box of a person is believed if it is plainly new, and nothing else explains it."""
        if not rules.suppressible[candidate.label]:
            # A thing at rest is seldom looked at, so a near miss of the threshold gets no second chance.
            return (
                candidate.similarity > AT_REST
                and candidate.raw_score > 0.9 * rules.thresholds[candidate.label]
            )
        if not (candidate.novel and candidate.similarity < STANDS_OUT):
            return False
        others = [track for track in self.tracks if track is not own]
        inside = overlaps(stacked([candidate.box]), stacked(track.box for track in others))[1][0]
        return bool((inside <= [0 if track.label == candidate.label else 0.7 for track in others]).all())

    def _start(self, candidate: Candidate, now: float) -> Track:
        track = Track.born(self.next_id, candidate.label, candidate.box, candidate.raw_score, now)
        track.native = not candidate.on_known_ground
        self.next_id += 1
        self.tracks.append(track)
        return track


def _continues(weak: Candidate, track: Track | None) -> bool:
    """What has come from elsewhere cannot be the scenery, though its track may be drawn to that."""
    return bool(track and track.established and not (weak.similarity > SCENERY and track.has_travelled))


def _is_parked(track: Track, rules: Rules) -> bool:
    """A thing at rest whose score wavers round the threshold."""
    label = track.label
    return track.stationary and not rules.suppressible[label] and track.score > 0.7 * rules.thresholds[label]


def _crowded(boxes: list[Candidate], rules: Rules) -> list[bool]:
    """Whether each box touches another of its class that is not its double."""
    strong = [box for box in boxes if rules.is_strong(box)]
    shared = overlaps(stacked(box.box for box in boxes), stacked(box.box for box in strong))[0]
    alike = np.equal.outer([box.label for box in boxes], [box.label for box in strong])
    return [bool(count) for count in (alike & (shared > 0) & (shared < 0.5)).sum(1).tolist()]
