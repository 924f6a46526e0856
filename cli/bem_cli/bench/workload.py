"""The JPEGs that both sides are given, and the order in which cameras send them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import cv2
import numpy as np

from bem.core.frame import Frame
from bem.errors import BemError
from bem.media.pictures import decode, measure
from bem.media.sources import Source
from bem.simulation import demo_scene
from bem_cli.publishing.encode import encode_jpeg, frame_bytes

QUALITY = 85
SIMULATED_CAMERAS = 4
STILL_FPS = 10
NOISE = 3.0
"""The deviation of a still camera's noise, in grey levels."""
COPY_LEAD = 7
"""Frames by which each further camera of a clip is ahead, so that they do not move in step."""


@dataclass(frozen=True)
class Clip:
    name: str
    files: list[bytes]
    step_ms: float


class WorkloadFrame(NamedTuple):
    camera_id: str
    seq: int
    ts_ms: int
    image: bytes


@dataclass(frozen=True)
class Workload:
    """Cameras that take turns. Each plays its clip backwards, then forwards, and so on without a jump."""

    clips: list[Clip]
    cameras: int
    frames: int

    def turns(self, start: int) -> Iterator[WorkloadFrame]:
        """Every camera's frame `start`, then every camera's next, for ever."""
        names = [clip.name for clip in self.clips]
        unique = self.cameras <= len(names) == len(set(names))
        seq = start
        while True:
            for number in range(self.cameras):
                copy, index = divmod(number, len(self.clips))
                clip = self.clips[index]
                place = (seq - self.frames + copy * COPY_LEAD) % (2 * len(clip.files))
                image = clip.files[min(place, 2 * len(clip.files) - 1 - place)]
                yield WorkloadFrame(
                    clip.name if unique else f"{clip.name}-{number}", seq, round(seq * clip.step_ms), image
                )
            seq += 1

    def lap(self, number: int) -> list[WorkloadFrame]:
        """`frames` frames of each camera. Lap 0 warms up; lap 1, which runs forwards, is timed."""
        return list(islice(self.turns(number * self.frames), self.frames * self.cameras))


def gather(
    sources: Sequence[str], cameras: int | None, frames: int, still: bool, max_pixels: int
) -> Workload:
    wanted = 1 if still else frames
    clips = []
    for location in sources[:cameras]:
        with Source(location) as source:
            clips.append(_clip(source.name, islice(source.frames(), wanted), source.fps, max_pixels))
    for seed in range(0 if sources else min(cameras or SIMULATED_CAMERAS, SIMULATED_CAMERAS)):
        scene = demo_scene(seed)
        shown = islice(scene.frames("", wanted / scene.fps + 1), wanted)
        clips.append(_clip(f"street-{seed}", shown, scene.fps, max_pixels))
    if still:
        clips = [_held_still(clip, frames, max_pixels) for clip in clips]
    return Workload(clips, cameras or len(clips), frames)


def _clip(name: str, frames: Iterator[Frame], fps: float, max_pixels: int) -> Clip:
    files, last_ms = [], 0
    for frame in frames:
        files.append(frame_bytes(frame.image, QUALITY, None, max_pixels))
        measure(files[-1], max_pixels)
        last_ms = frame.ts_ms
    if not files:
        raise BemError(f"{name} has no frames")
    return Clip(name, files, last_ms / (len(files) - 1) if len(files) > 1 else 1000 / fps)


def _held_still(clip: Clip, frames: int, max_pixels: int) -> Clip:
    picture = decode(clip.files[0], measure(clip.files[0], max_pixels))
    random = np.random.default_rng(0)
    # Each frame takes its noise from another place in one long run, which is far quicker than drawing anew.
    noise = random.normal(0, NOISE, 2 * picture.size).round().astype(np.int8)
    grains = (noise[start : start + picture.size] for start in random.integers(picture.size, size=frames))
    noisy = (cv2.add(picture, grain.reshape(picture.shape), dtype=cv2.CV_8U) for grain in grains)
    return Clip(clip.name, [encode_jpeg(each, QUALITY) for each in noisy], 1000 / STILL_FPS)
