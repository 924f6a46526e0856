"""An empty street: a stone wall above a paved floor. Each seed is a different place."""

import cv2
import numpy as np

from bem.core.arrays import Array, Picture

HORIZON = 0.6
"""Where the wall meets the floor, as a share of the height."""
WALL_COLOURS = ((150, 178, 205), (120, 140, 185), (178, 184, 186), (160, 195, 210), (175, 170, 150))
DRAWN_SIZE = 960, 720


def backdrop(seed: int, size: tuple[int, int]) -> Picture:
    random = np.random.default_rng([seed, 0])
    width, height = DRAWN_SIZE
    horizon = round(HORIZON * height)
    wall = _masonry(random, (width, horizon), int(random.integers(22, 40))) * WALL_COLOURS[seed % 5]
    wall[-horizon // 7 :] *= 0.72  # a plinth
    for left in range(int(random.integers(-120, 0)), width, int(random.integers(280, 400))):
        wall[:, max(left, 0) : max(left + 44, 0)] *= 1.14  # a pillar and its shadow
        wall[:, max(left + 44, 0) : max(left + 52, 0)] *= 0.7

    paving = _masonry(random, (2 * width, height), int(random.integers(60, 100)))
    flat = np.array([(0, 0), (2 * width, 0), (2 * width, height), (0, height)], np.float32)
    depth = height - horizon
    tilted = np.array([(-20, 0), (width + 20, 0), (1.6 * width, depth), (-0.6 * width, depth)], np.float32)
    paving = cv2.warpPerspective(paving, cv2.getPerspectiveTransform(flat, tilted), (width, depth))
    shade = np.minimum(0.7 + np.arange(depth) / 80, 1)[:, None, None]
    floor = paving * shade * (random.uniform(140, 170) + random.uniform(-5, 5, 3))

    street = np.vstack([wall, floor])
    for grain, strength in ((160, 0.05), (24, 0.025), (3, 0.025)):
        stains = random.normal(1, strength, (height // grain + 1, width // grain + 1))
        street *= cv2.resize(stains, DRAWN_SIZE, interpolation=cv2.INTER_CUBIC)[..., None]
    return cv2.resize(street.clip(0, 255).astype(np.uint8), size, interpolation=cv2.INTER_AREA)


def _masonry(random: np.random.Generator, size: tuple[int, int], course: int) -> Array:
    """BGR gains near 1: courses of stones of uneven length and tone, with dark joints."""
    width, height = size
    stones = np.full((height, width, 3), 0.74)
    for top in range(0, height, course):
        left = 0
        while left < width:
            length = int(course * random.uniform(1.3, 3))
            stones[top + 2 : top + course, left + 2 : left + length] = random.normal(
                random.normal(1, 0.06), 0.012, 3
            )
            left += length
    return cv2.GaussianBlur(stones, (0, 0), 0.8)
