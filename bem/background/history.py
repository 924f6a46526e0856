"""Old pictures of a scene. A phantom always comes back to exactly the same look, and a person never does."""

from dataclasses import dataclass, replace
from math import sqrt

import cv2
import numpy as np

from bem.background.alignment import Shift, moved
from bem.core.arrays import Array
from bem.core.boxes import Xyxy, window
from bem.core.parameters import Parameters
from bem.core.results import Stillness
from bem.core.view import CELL, FINE

BLOCK = 8
"""The side of the squares, in pixels of detail, over which noise is measured."""


@dataclass(frozen=True, slots=True)
class KeyFrame:
    """A picture's fine detail, and by how much its unchanged parts differ from the newest key frame's."""

    at: float
    detail: Array
    noise: float = 0.0
    """What does not depend on contrast, as from a sensor or rain, in squared grey levels."""
    distortion: float = 1.0
    """What grows with contrast, as from compression or shaking, as 1 minus the correlation."""


class History:
    """Key frames, oldest first, and ever further apart with age."""

    def __init__(self, frames: list[KeyFrame], parameters: Parameters) -> None:
        self.frames, self._parameters = frames, parameters

    def add(self, detail: Array, now: float) -> None:
        if self.frames and now - self.frames[-1].at < self._parameters.known_s:
            return
        self.frames.append(KeyFrame(now, detail))
        self.thin(self._parameters.key_frames)
        new = detail.astype(np.float32)
        energy = _block_means(new * new)
        self.frames[:-1] = (_with_noise(old, new, energy) for old in self.frames[:-1])

    def thin(self, most: int) -> None:
        """Drop the key frames whose neighbours are closest for their age."""
        frames, parameters = self.frames, self._parameters
        while len(frames) > most:
            ages = [frames[-1].at - frame.at + parameters.proof_s for frame in frames]
            spans = [(ages[index - 1] - ages[index + 1]) / ages[index] for index in range(1, len(frames) - 1)]
            del frames[0 if ages[1] > parameters.horizon_s else 1 + spans.index(min(spans))]

    def compare(self, detail: Array, box: Xyxy, before: float, now: float) -> tuple[float, Stillness]:
        """A box's usual correlation with the key frames from `before`, and its stillness."""
        parameters = self._parameters
        upper = *box[:3], box[1] + parameters.upper_part * (box[3] - box[1])
        # Two or three pixels correlate by chance, so a distant person is compared with some surroundings.
        place = window(upper, FINE, max(CELL - min(upper[2] - upper[0], upper[3] - upper[1]), 0) / 2)
        frames = [frame for frame in self.frames if frame.at < now]
        if not frames or not detail[place].size:
            return 0.0, "unknown"
        crops = np.array([detail[place], *(frame.detail[place] for frame in frames)], np.float32).reshape(
            len(frames) + 1, -1
        )
        energy, *products = (crops @ crops[0]).tolist()
        energies = np.einsum("ij,ij->i", crops[1:], crops[1:]).tolist()
        correlations: list[float] = []
        differences: list[tuple[bool, bool, bool]] = []
        for frame, product, own in zip(frames, products, energies, strict=True):
            scale = sqrt(energy * own) + 1
            if frame.at < before:
                correlations.append(product / scale)
            noise = max(frame.noise * crops.shape[1] / scale, frame.distortion, parameters.least_noise)
            # A key frame that differs this much everywhere can tell nobody from a poster.
            if now - frame.at >= parameters.proof_s and noise < parameters.most_difference:
                difference, limit = 1 - product / scale, parameters.noise_margin * noise
                exact = difference < min(limit, parameters.most_difference)
                differences.append((frame.at < before, exact, difference > limit))
        usual = sorted(correlations)[len(correlations) * 2 // 3] if correlations else 0.0
        return usual, _stillness(differences)

    def adopt(self, detail: Array, box: Xyxy) -> None:
        """Make a place look in every key frame as it does now."""
        for frame in self.frames:
            frame.detail[window(box, FINE)] = detail[window(box, FINE)]

    def move(self, shift: Shift) -> None:
        self.frames = [
            replace(frame, detail=moved(frame.detail.astype(np.int16), shift, FINE).astype(np.int8))
            for frame in self.frames
        ]


def _stillness(differences: list[tuple[bool, bool, bool]]) -> Stillness:
    """For each key frame: whether it is older than any claim, matches exactly, and plainly differs."""
    older = [exact for is_older, exact, _ in differences if is_older]
    # Passers-by, moths and gusts spoil many key frames, so a quarter is enough. One may be chance.
    if sum(older) >= max(2, len(older) / 4):
        return "returned"
    if any(exact and not is_older for is_older, exact, _ in differences):
        return "still"
    if len(differences) < 2 or any(older):
        return "unknown"
    return "changed" if all(differs for _, _, differs in differences) else "disturbed"


def _block_means(values: Array) -> Array:
    rows, columns = (max(side // BLOCK, 1) for side in values.shape)
    return cv2.resize(values, (columns, rows), interpolation=cv2.INTER_AREA).ravel()


def _with_noise(frame: KeyFrame, new: Array, energy: Array) -> KeyFrame:
    """Low quantiles over the blocks, so that whatever has moved in a part of the picture does not count."""
    old = frame.detail.astype(np.float32)
    scales = np.sqrt(energy * _block_means(old * old))
    residuals = scales - _block_means(old * new)
    blocks = np.argsort(scales)[np.count_nonzero(scales < 0.1) :]  # padding and glare show no noise
    if not len(blocks):
        return KeyFrame(frame.at, frame.detail)
    sharpest = blocks[-len(blocks) // 4 :]
    noise = np.sort(residuals[blocks])[len(blocks) // 2]
    distortion = np.sort(residuals[sharpest] / scales[sharpest])[len(sharpest) // 4]
    return KeyFrame(frame.at, frame.detail, float(noise), float(distortion))
