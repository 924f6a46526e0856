"""The newest features of every cell, from whichever pass last saw it."""

import numpy as np

from bem.core.arrays import Array
from bem.core.view import CELL
from bem.detectors.interface import Canvas, Tile

Cells = tuple[slice, slice]
EVERYWHERE: Cells = np.s_[:, :]


def cosine(first: Array, second: Array) -> Array:
    """For each cell of two grids of unit vectors."""
    result: Array = np.einsum("ijk,ijk->ij", first, second)
    return result


def normalise(grid: Array) -> Array:
    """Scale each cell's vector to length one, in place."""
    grid *= (1 / np.sqrt(cosine(grid, grid) + 1e-12))[..., None]
    return grid


class Features:
    """Unit vectors, centred on the mean of the last full pass."""

    def __init__(self, whole: Array) -> None:
        flat = whole.reshape(-1, whole.shape[2])
        self._centre = np.full(len(flat), 1 / len(flat), np.float32) @ flat
        self.grid = normalise(whole - self._centre)
        self.fresh = np.ones(whole.shape[:2], bool)
        """The cells that have been seen since the memory last learned."""

    def patch(self, packed: Array, canvas: Canvas) -> list[Cells]:
        """Take in a partial pass, and return where."""
        places = []
        for tile in canvas.tiles:
            target, source = self._trusted(tile)
            self.grid[target] = normalise(packed[source] - self._centre)
            self.fresh[target] = True
            places.append(target)
        return places

    def _trusted(self, tile: Tile) -> tuple[Cells, Cells]:
        """A tile in the view and on the canvas, less the cells along its cut edges, which saw other tiles."""
        x, y, width, height, to_x, to_y = (value // CELL for value in tile)
        top, left = int(y > 0), int(x > 0)
        bottom = height - (y + height < self.grid.shape[0])
        right = width - (x + width < self.grid.shape[1])
        return (
            np.s_[y + top : y + bottom, x + left : x + right],
            np.s_[to_y + top : to_y + bottom, to_x + left : to_x + right],
        )
