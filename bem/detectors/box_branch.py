"""A YOLO's box branch, run only at the cells that score. On every cell it is a sixth of the network."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import safetensors.numpy

from bem.core.arrays import Array


class Layer(NamedTuple):
    """A convolution over 3x3 cells with SiLU after it or, as a level's last, over one cell without."""

    weights: Array
    """Rows by cell and then by channel."""
    bias: Array


class BoxBranch:
    """For each level of the head, the layers that the exported graph leaves out: all or none."""

    def __init__(self, levels: Sequence[Sequence[Layer]]) -> None:
        self._levels = levels

    @staticmethod
    def load(path: Path, levels: int) -> BoxBranch:
        arrays = safetensors.numpy.load_file(path)
        depth = len(arrays) // levels
        tables = [[arrays[f"{level}.{number}"] for number in range(depth)] for level in range(levels)]
        return BoxBranch([[Layer(table[:-1], table[-1]) for table in level] for level in tables])

    def save(self, path: Path) -> None:
        arrays = {
            f"{level}.{number}": np.ascontiguousarray(np.vstack(layer))
            for level, layers in enumerate(self._levels)
            for number, layer in enumerate(layers)
        }
        safetensors.numpy.save_file(arrays, path)

    def side_logits(self, maps: Sequence[Array], rows: Array) -> Array:
        """`maps` have channels last. `rows` count through their cells, level after level, and ascend."""
        found, start = [], 0
        for layers, grid in zip(self._levels, maps, strict=True):
            stop = start + grid.shape[0] * grid.shape[1]
            first, last = rows.searchsorted((start, stop))
            if first < last:
                values = _hidden(layers[:-1], grid, rows[first:last] - start)
                found.append(values @ layers[-1].weights + layers[-1].bias if layers else values)
            start = stop
        if not found:
            return np.empty((0, len(layers[-1].bias) if layers else grid.shape[2]), np.float32)
        return np.concatenate(found)


def _hidden(layers: Sequence[Layer], grid: Array, cells: Array) -> Array:
    """What these layers give at `cells`. The cell -1 is the padding round the grid."""
    if layers:
        around = _neighbours(*grid.shape[:2])[cells].ravel()
        if len(layers) > 1:  # candidates lie side by side, and share most of their neighbours
            needed, places = np.unique(around, return_inverse=True)
            inputs = _hidden(layers[:-1], grid, needed)[places]
        else:
            inputs = _hidden((), grid, around)
        half = (inputs.reshape(len(cells), -1) @ layers[-1].weights + layers[-1].bias) / 2
        values: Array = half + half * np.tanh(half)  # SiLU
    else:
        values = grid.reshape(-1, grid.shape[2]).take(cells, 0)
    values[cells < 0] = 0
    return values


@lru_cache(maxsize=256)
def _neighbours(height: int, width: int) -> Array:
    numbers = np.pad(np.arange(height * width, dtype=np.int32).reshape(height, width), 1, constant_values=-1)
    return np.lib.stride_tricks.sliding_window_view(numbers, (3, 3)).reshape(-1, 9)
