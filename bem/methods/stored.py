"""Turns the regional method's tracks and scenes into stored state and back.

Claims are stored with the tracks, so that they outlive the scenes. Prototypes are not stored: they take a
second to learn, and without them the state fits any model.
"""

from collections.abc import Sequence

import cv2
import numpy as np
from pydantic import TypeAdapter

from bem.background.history import History, KeyFrame
from bem.background.scenes import KnownScene
from bem.core import state
from bem.core.arrays import Array
from bem.core.clock import Clock
from bem.core.parameters import Parameters
from bem.core.results import LastFrame
from bem.core.view import View
from bem.methods import state_v1
from bem.methods.rules import Rules
from bem.methods.schedule import SAVE_TRACKS_S
from bem.methods.state_schema import (
    StoredScene,
    StoredScenes,
    StoredStay,
    StoredTrack,
    StoredTracks,
    StoredView,
    StoredVisit,
)
from bem.tracking.motion import Motion
from bem.tracking.track import PATCH, Track, TrackState
from bem.tracking.tracker import Tracker
from bem.tracking.visit import Stay, Visit

JPEG_QUALITY = 80

_TRACKS, _SCENES = TypeAdapter(StoredTracks), TypeAdapter(StoredScenes)
_TRACKS_V1, _SCENES_V1 = TypeAdapter(state_v1.TracksV1), TypeAdapter(state_v1.PrototypesV1 | None)
_COPIED = tuple(StoredTrack.model_fields.keys() - {"label", "state", "box", "velocity", "patch", "visit"})
"""The fields that a Track has under the same name. It has slots, so a renamed one raises."""
_COPIED_OF_VISIT = tuple(StoredVisit.model_fields.keys() - {"label", "stays"})


def pack_tracks(
    clock: Clock, last: LastFrame | None, tracker: Tracker, names: Sequence[str], was_ready: bool
) -> bytes:
    tracks = [
        StoredTrack(
            label=names[track.label],
            state=track.state.name,
            box=track.box,
            velocity=track.motion.velocity,
            patch=None if track.patch is None else track.patch.tobytes(),
            visit=track.visit and _stored_visit(track.visit, names),
            **{name: getattr(track, name) for name in _COPIED},
        )
        for track in tracker.tracks
        if track.state is not TrackState.REMOVED
    ]
    stored = StoredTracks(
        now=clock.now,
        ts_ms=clock.ts_ms,
        interval=clock.interval,
        was_ready=was_ready,
        next_id=tracker.next_id,
        tracks=tracks,
        frame_id=last.event_id if last else None,
        seq=last.seq if last else 0,
        view=StoredView.model_validate(last.view, from_attributes=True) if last else None,
    )
    return state.pack(_TRACKS, stored, {})


def _stored_visit(visit: Visit, names: Sequence[str]) -> StoredVisit:
    stays = {zone: StoredStay.model_validate(s, from_attributes=True) for zone, s in visit.stays.items()}
    copied = {name: getattr(visit, name) for name in _COPIED_OF_VISIT}
    return StoredVisit(label=names[visit.label], stays=stays, **copied)


def unpack_tracks(
    data: bytes, rules: Rules, parameters: Parameters
) -> tuple[Clock, LastFrame | None, Tracker, bool]:
    """The clock, the last frame, the tracks, and whether the camera has ever been ready."""
    if state.version_of(data) == 1:
        stored = state_v1.migrate_tracks(state.unpack(_TRACKS_V1, data)[0], parameters)
    else:
        stored = state.unpack(_TRACKS, data)[0]
    tracker = Tracker(parameters)
    tracker.next_id = stored.next_id
    tracker.tracks = [track for each in stored.tracks if (track := _track(each, rules, parameters))]
    clock = Clock.resumed(stored.now, stored.ts_ms, stored.interval, SAVE_TRACKS_S)
    last = LastFrame(stored.frame_id, stored.seq, View(**dict(stored.view))) if stored.view else None
    return clock, last, tracker, stored.was_ready


def _track(stored: StoredTrack, rules: Rules, parameters: Parameters) -> Track | None:
    """A track of a class that this model lacks keeps only its claim to a place."""
    living = rules.suppressible
    if stored.label is not None and rules.knows(stored.label):
        known, label = True, rules.number_of(stored.label)
    else:
        known, label = False, next((n for n, each in enumerate(living) if each), 0)
    if stored.alive_s < 0 and not (living[label] or stored.visit):
        return None
    motion = Motion(stored.box, parameters)
    motion.filters[0].velocity, motion.filters[1].velocity = stored.velocity
    return Track(
        label=label,
        living=living[label],
        state=TrackState[stored.state] if known or stored.alive_s < 0 else TrackState.LOST,
        motion=motion,
        patch=np.frombuffer(stored.patch, np.int8).reshape(PATCH) if stored.patch else None,
        visit=_visit(stored.visit, label, rules) if stored.visit else None,
        **{name: getattr(stored, name) for name in _COPIED},
    )


def _visit(stored: StoredVisit, label: int, rules: Rules) -> Visit:
    stays = {zone: Stay(**dict(stay)) for zone, stay in stored.stays.items()}
    label = rules.number_of(stored.label) if rules.knows(stored.label) else label
    return Visit(label, stored.stance, stored.stance_at, stays, stored.sides, stored.settled)


def pack_scenes(scenes: list[KnownScene], imgsz: int) -> bytes:
    arrays: dict[str, Array] = {}
    for number, scene in enumerate(scenes):
        arrays[str(number)] = scene.reference
        for index, frame in enumerate(scene.history.frames):
            grey = frame.detail.view(np.uint8) + np.uint8(128)
            arrays[f"{number}/{index}"] = cv2.imencode(
                ".jpg", grey, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY]
            )[1]
    about = [
        StoredScene(
            preset=each.preset, ready=each.ready, key_frames_at=[frame.at for frame in each.history.frames]
        )
        for each in scenes
    ]
    return state.pack(_SCENES, StoredScenes(imgsz=imgsz, scenes=about), arrays)


def unpack_scenes(data: bytes, imgsz: int, parameters: Parameters) -> list[KnownScene]:
    if state.version_of(data) == 1:
        old, arrays = state.unpack(_SCENES_V1, data)
        if old is None:
            return []
        stored, arrays = state_v1.migrate_scenes(old, arrays, parameters)
    else:
        stored, arrays = state.unpack(_SCENES, data)
    if stored.imgsz != imgsz:
        raise state.UnusableState("settings", f"it was learned with imgsz {stored.imgsz}")
    scenes = []
    for number, scene in enumerate(stored.scenes):
        greys = (
            np.asarray(cv2.imdecode(arrays[f"{number}/{index}"], cv2.IMREAD_GRAYSCALE))
            for index in range(len(scene.key_frames_at))
        )
        frames = [
            KeyFrame(at, (grey - np.uint8(128)).view(np.int8))
            for at, grey in zip(scene.key_frames_at, greys, strict=True)
        ]
        scenes.append(KnownScene(scene.preset, arrays[str(number)], History(frames, parameters), scene.ready))
    return scenes
