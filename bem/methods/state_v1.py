"""Reads the regional method's state of format 1 as format 2."""

from math import inf
from typing import Any

from pydantic import BaseModel

from bem.background.alignment import register
from bem.core.arrays import Array
from bem.core.parameters import Parameters
from bem.methods.state_schema import (
    Box,
    StoredScene,
    StoredScenes,
    StoredStay,
    StoredTrack,
    StoredTracks,
    StoredView,
    StoredVisit,
)

# What the release's own constants were.
READY_S, SETTLES_S, DOUBT_S, DOUBTFUL_STIRS = 3.0, 2.0, 30.0, 2


class ClockV1(BaseModel):
    now: float
    step: float
    ts_ms: int | None


class TrackV1(BaseModel):
    id: int
    label: int
    box: Box
    seen: Box
    rest: Box
    velocity: tuple[float, float]
    raw_score: float
    score: float
    seen_at: float
    held_at: float
    rest_since: float
    hits: int
    shown_s: float
    protected: bool
    arrived: bool
    settled: Box | None
    zones: list[str]


class GuardV1(BaseModel):
    box: Box


class ProtectionV1(BaseModel):
    guards: list[GuardV1]
    of_all: bool


class TrackerV1(BaseModel):
    tracks: list[TrackV1]
    protection: ProtectionV1
    next_id: int


class FixtureV1(BaseModel):
    box: Box
    hidden_s: float
    stirs: int
    stirred_at: float


class TracksV1(BaseModel):
    clock: ClockV1
    view: StoredView | None
    tracker: TrackerV1
    labels: dict[int, str]
    fixtures: list[FixtureV1]
    was_ready: bool


class PrototypesV1(BaseModel):
    imgsz: int
    learned_s: float


def migrate_tracks(old: TracksV1, parameters: Parameters) -> StoredTracks:
    """Protected tracks and guards become claims, and the fixtures that were suppressed become phantoms."""
    now, tracker = old.clock.now, old.tracker
    protected = {"alive_s": inf, "newcomer": True}
    tracks = [
        _track(
            each.id,
            each.box,
            now,
            label=old.labels[each.label],
            votes=each.score * min(each.hits, parameters.looks),
            state="STATIONARY" if each.held_at - each.rest_since >= SETTLES_S else "CONFIRMED",
            last_box=each.seen,
            last_score=each.raw_score,
            mean_score=each.score,
            sightings=each.hits,
            looks=min(each.hits, parameters.looks),
            visit=_visit(each, old.labels[each.label], now) if each.arrived else None,
            **each.model_dump(include={"velocity", "rest", "rest_since", "seen_at", "shown_s", "arrived"}),
            **(protected if each.protected else {}),
        )
        for each in tracker.tracks
    ]
    places: list[tuple[Box, dict[str, Any]]] = [
        (guard.box, protected | {"state": "LOST"}) for guard in tracker.protection.guards
    ]
    if tracker.protection.of_all and old.view:
        places.append(
            ((0, 0, *old.view.size), {"state": "LOST", "alive_s": parameters.claim_s, "claim_since": inf})
        )
    for fixture in old.fixtures:
        if fixture.hidden_s and not (fixture.stirs >= DOUBTFUL_STIRS and now - fixture.stirred_at < DOUBT_S):
            places.append((fixture.box, {"alive_s": -parameters.memory_s}))
    tracks += (
        _track(number, box, now, **fields) for number, (box, fields) in enumerate(places, tracker.next_id)
    )
    return StoredTracks(
        now=now,
        ts_ms=old.clock.ts_ms,
        interval=old.clock.step,
        frame_id=None,
        seq=0,
        view=old.view,
        was_ready=old.was_ready,
        next_id=tracker.next_id + len(places),
        tracks=tracks,
    )


def migrate_scenes(
    old: PrototypesV1, arrays: dict[str, Array], parameters: Parameters
) -> tuple[StoredScenes, dict[str, Array]]:
    """Each lighting becomes a scene that has no key frames yet."""
    thumbnails = arrays["pictures"]
    scenes = [
        StoredScene(
            preset=0 if register(thumbnails[0], thumbnail)[1] > parameters.same_scene else number,
            ready=number > 0 or old.learned_s >= READY_S,
            key_frames_at=[],
        )
        for number, thumbnail in enumerate(thumbnails)
    ]
    return StoredScenes(imgsz=old.imgsz, scenes=scenes), {
        str(number): each for number, each in enumerate(thumbnails)
    }


def _visit(track: TrackV1, label: str, now: float) -> StoredVisit:
    """Its zones are all that it ever entered. It exits those that it is no longer in."""
    stays = dict.fromkeys(track.zones, StoredStay(since=now, inside_at=now, loitered=False))
    return StoredVisit(
        label=label, stance=track.seen, stance_at=now, stays=stays, sides={}, settled=track.settled
    )


def _track(track_id: int, box: Box, now: float, **fields: Any) -> StoredTrack:
    """A track that is at rest, and of which nothing else is known but `fields`."""
    blank = dict.fromkeys(("box", "first_box", "last_box", "origin", "rest"), box) | {
        "id": track_id,
        "state": "STATIONARY",
        "velocity": (0, 0),
    }
    times = dict.fromkeys(
        ("rest_since", "born_at", "seen_at", "strong_at", "present_at", "weighed_at", "claim_since"), now
    )
    zeros = dict.fromkeys(
        (
            "preset",
            "votes",
            "alive_s",
            "newcomer",
            "last_score",
            "mean_score",
            "looks",
            "sightings",
            "in_full_pass",
            "shown_s",
            "arrived",
        ),
        0,
    )
    return StoredTrack.model_validate(
        blank | times | zeros | dict.fromkeys(("label", "patch", "visit")) | fields
    )
