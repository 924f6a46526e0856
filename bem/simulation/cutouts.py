"""People cut out of the street photo that comes inside the ultralytics package."""

from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np

from bem.core.arrays import Array
from bem.errors import BemError

PALE_COAT = (
    "134,400 155,405 158,421 153,449 148,470 160,479 175,495 183,513 187,536 201,557 201,582 179,601 "
    "188,633 193,689 178,692 186,743 189,784 200,839 202,851 214,864 240,874 240,890 214,896 177,898 "
    "177,858 169,821 152,766 139,722 125,702 119,703 109,756 97,784 88,830 86,860 104,883 107,897 86,899 "
    "52,885 54,867 60,851 63,818 79,796 79,770 74,700 64,697 63,637 62,564 62,504 68,489 97,465 98,451 "
    "103,444 101,419 111,404 "
)
DARK_COAT = (
    "283,407 301,411 308,440 305,465 302,476 329,488 338,518 342,548 337,563 321,568 327,619 338,685 "
    "339,720 332,736 286,779 290,798 300,814 295,820 281,816 283,839 293,853 283,858 264,855 255,839 "
    "258,820 250,793 243,738 243,701 225,699 231,646 240,605 237,527 242,504 260,483 275,470 272,456 "
    "264,444 264,419 271,410 "
)
OUTFITS = (
    # An outline in the photo, a BGR gain for the light parts of the clothes and a lift for the dark ones.
    (PALE_COAT, (1.0, 1.0, 1.0), (0, 0, 0)),
    (DARK_COAT, (1.0, 1.0, 1.0), (0, 0, 0)),
    (PALE_COAT, (0.3, 0.35, 0.95), (0, 0, 0)),
    (DARK_COAT, (0.8, 1.0, 1.0), (10, 55, 10)),
    (PALE_COAT, (0.95, 0.65, 0.35), (0, 10, 20)),
    (DARK_COAT, (0.9, 0.9, 1.0), (10, 15, 80)),
)
LOOKS = len(OUTFITS)
POSES = 8
"""Poses in one step. Pose 0 is the photo's own."""
COLLAR, HIP = 0.16, 0.55
"""As shares of the height, from the top."""


@cache
def _dressed(look: int) -> Array:
    # Importing ultralytics would load torch, so only its folder is looked up.
    package = find_spec("ultralytics")
    photo = cv2.imread(str(Path(package.origin or "").parent / "assets" / "bus.jpg")) if package else None
    if photo is None:
        raise BemError("simulated scenes need the photo assets/bus.jpg of the ultralytics package")
    points, gain, lift = OUTFITS[look % LOOKS]
    outline = np.array([point.split(",") for point in points.split()], np.int32)
    x, y, width, height = cv2.boundingRect(outline)
    alpha = cv2.fillPoly(np.zeros((height, width), np.uint8), [outline - (x, y)], 255, cv2.LINE_AA) / 255
    colour = photo[y : y + height, x : x + width].astype(np.float32)
    clothes = colour[round(COLLAR * height) :]
    clothes[:] = clothes * gain + (1 - clothes.mean(2, keepdims=True) / 255) ** 4 * lift
    return np.dstack([colour.clip(0, 255) * alpha[..., None], alpha]).astype(np.float32)


@lru_cache(maxsize=256)
def cutout(look: int, height: int, pose: int = 0, faces_left: bool = False) -> Array:
    """Float BGRA, with alpha from 0 to 1 and already multiplied into the colours."""
    person = _dressed(look)
    grid: Array = np.indices(person.shape[:2], np.float32)
    rows, columns = grid
    below_hip = ((rows / len(person) - HIP) / (1 - HIP)).clip(0, 1)
    middle = np.average(columns[0], weights=person[round(HIP * len(person)), :, 3])
    legs_closed = 0.4 * np.sin(np.pi * pose / POSES) ** 2
    columns = (middle + (columns - middle) / (1 - legs_closed * below_hip)).astype(np.float32)
    person = cv2.remap(person, columns, rows, cv2.INTER_LINEAR)
    width = max(round(person.shape[1] * height / len(person)), 1)
    person = cv2.resize(person, (width, height), interpolation=cv2.INTER_AREA)
    return cv2.flip(person, 1) if faces_left else person
