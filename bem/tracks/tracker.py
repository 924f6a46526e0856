"""Keeps a camera's tracks: starts them, bridges their gaps and ends them."""

from dataclasses import dataclass, field
from typing import Protocol

import cv2
import numpy as np

from bem.arrays import Picture
from bem.boxes import Xyxy, iou, overlaps, stacked, window
from bem.findings import Finding
from bem.gate.look import THUMB
from bem.memory.pixels import correlation
from bem.rules import Rules
from bem.tracks.matching import match
from bem.tracks.p import P
from bem.tracks.track import Track

MOST_TRACKS = 400
MOST_GUARDS = 64
ESTABLISHED_S = 0.3
"""Seen strongly for this long, and twice, a track may take weak boxes and be carried."""
CARRIED_S = 0.3
LOST_S = 1.5
LOST_AT_REST_S = 5.0
GUARD_S = 24 * 3600.0
SIGNATURE_SIDE = 12
UNCHANGED = 0.85


class Surroundings(Protocol):
    """What the tracker asks of the background."""

    picture: Picture
    upset: bool

    def is_empty(self, box: Xyxy) -> bool: ...


@dataclass(slots=True)
class Guard:
    """Where someone protected was lost from sight without being seen to go."""

    box: Xyxy
    until: float


@dataclass(slots=True)
class Tracker:
    tracks: list[Track] = field(default_factory=list)
    guards: list[Guard] = field(default_factory=list)
    next_id: int = 1

    def update(
        self, boxes: list[Finding], rules: Rules, scene: Surroundings, bounds: Xyxy, now: float, step_s: float
    ) -> list[tuple[Finding, Track]]:
        """The boxes to report, each with its track: those seen, then those carried."""
        reported = []
        pairs = match(self.tracks, boxes, rules, now)
        for index, finding in enumerate(boxes):
            strong, track = rules.is_strong(finding), pairs.get(index)
            if track and (strong or _established(track) or (P["wstart"] and finding.novel)):
                track.see(finding.box, finding.raw_score, bounds, now)
                finding.box = track.box
            elif strong or (P["wstart"] and finding.novel):
                track = self._start(finding, now)
            else:
                continue
            if strong:
                track.strong_at, track.label = now, finding.label
                track.strong_s += step_s
            if track.stationary:
                track.signature = _signature(scene.picture, track.box).tobytes()
            if strong or now - track.strong_at <= max(track.strong_s, 1):
                finding.score = max(finding.score, rules.thresholds[finding.label])
                reported.append((finding, track))
        for track in self.tracks:
            if track.seen_at < now and self._carries(track, scene, bounds, now):
                score = max(min(track.score, track.raw_score) * 0.8, rules.thresholds[track.label])
                reported.append(
                    (Finding(track.expected(now), track.label, track.raw_score, score, carried=True), track)
                )
        return reported

    def retire(self, rules: Rules, scene: Surroundings, now: float, step_s: float) -> list[Track]:
        """Remove and return the tracks that are lost."""
        self.tracks.sort(key=lambda track: -track.held_at)
        kept, lost = [], self.tracks[MOST_TRACKS:]
        for track in self.tracks[:MOST_TRACKS]:
            hidden = (
                track.stationary and not (track.protected and scene.is_empty(track.box))
                if track.held_at < now
                else False
            )
            patience = LOST_AT_REST_S if hidden or scene.upset else P["lost"]
            if now - track.held_at <= max(patience, 2.5 * step_s):
                kept.append(track)
                continue
            lost.append(track)
            if track.protected and rules.suppressible[track.label] and (hidden or scene.upset):
                self.guard(track.box, now)
        self.tracks = kept
        return lost

    def guard(self, box: Xyxy, now: float) -> None:
        """Protect whoever is in a place: their track if they have one, else the next to start there."""
        there = [track for track in self.tracks if track.seen_at == now and iou(track.box, box) > 0.5]
        for track in there:
            track.protected = True
        if not there:
            self.guards = [Guard(box, now + GUARD_S), *self.guards][:MOST_GUARDS]

    def release_guards(self, scene: Surroundings, now: float) -> None:
        self.guards = [g for g in self.guards if now < g.until and not scene.is_empty(g.box)]

    def relabel(self, labels: dict[int, str], names: tuple[str, ...], now: float) -> None:
        """Number the classes as this model does. One that it lacks keeps only its protection."""
        tracks, self.tracks = self.tracks, []
        for track in tracks:
            if labels[track.label] in names:
                track.label = names.index(labels[track.label])
                self.tracks.append(track)
            elif track.protected:
                self.guards.append(Guard(track.box, now + GUARD_S))

    def _start(self, finding: Finding, now: float) -> Track:
        track = Track.born(self.next_id, finding.label, finding.box, finding.raw_score, now)
        track.native = not finding.on_known_ground
        self.next_id += 1
        self.tracks.append(track)
        for guard in self.guards:
            if iou(guard.box, track.box) > 0.3:
                track.protected = True
                self.guards.remove(guard)
                break
        return track

    def _carries(self, track: Track, scene: Surroundings, bounds: Xyxy, now: float) -> bool:
        """Whether a track that has no box is still to be reported."""
        if not _established(track):
            return False
        missed_s = now - track.seen_at
        if track.stationary and track.signature:
            before = np.frombuffer(track.signature, np.uint8)
            unchanged = correlation(before, _signature(scene.picture, track.box)) > UNCHANGED
            if unchanged and not (track.protected and scene.is_empty(track.box)):
                track.held_at = now
                return now - track.strong_at <= track.strong_s
        if scene.upset:
            return missed_s <= LOST_S and track.protected
        box = track.expected(now)
        in_view = (
            overlaps(stacked([box]), stacked([bounds]))[1][0, 0] > P["vis"]
            and min(box[2] - box[0], box[3] - box[1]) > 8
        )
        return (
            missed_s <= (P["rest_carry"] if track.stationary else P["carry"])
            and in_view
            and not scene.is_empty(box)
        )


def _established(track: Track) -> bool:
    return track.hits >= 2 and track.strong_s >= P["est"]


def _signature(picture: Picture, box: Xyxy) -> Picture:
    part = picture[window(box, THUMB)]
    if part.size == 0:
        return np.zeros((SIGNATURE_SIDE, SIGNATURE_SIDE), np.uint8)
    return cv2.resize(part, (SIGNATURE_SIDE, SIGNATURE_SIDE))
