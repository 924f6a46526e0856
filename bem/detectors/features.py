"""How a model's shallow map becomes the memory's features, on every back end."""

import numpy as np

from bem.core.arrays import Array
from bem.detectors.interface import FEATURE_DIMS

SHALLOW_STRIDE = 4


def projection(channels: int) -> Array:
    """An orthonormal 1x1 kernel that stored prototypes depend on. RandomState's stream never changes."""
    side = max(channels, FEATURE_DIMS)
    q, r = np.linalg.qr(np.random.RandomState(0).standard_normal((side, side)))
    basis = q * np.sign(np.diag(r))  # LAPACK builds differ in these signs
    return np.ascontiguousarray(basis[:FEATURE_DIMS, :channels, None, None], np.float32)
