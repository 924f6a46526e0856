"""One picture saved in the ways that cameras and editors save them."""

import io
from importlib.metadata import distribution

import cv2
import numpy as np
from PIL import Image


def photo(size=(486, 648)):
    """Four people and a bus, from the ultralytics package."""
    path = distribution("ultralytics-opencv-headless").locate_file("ultralytics/assets/bus.jpg")
    return cv2.resize(cv2.imread(str(path)), size, interpolation=cv2.INTER_AREA)


def jpeg(picture):
    return cv2.imencode(".jpg", picture)[1].tobytes()


def saved(picture, kind, mode="RGB", **options):
    file = io.BytesIO()
    Image.fromarray(picture[..., ::-1]).convert(mode).save(file, kind, quality=95, **options)
    return file.getvalue()


def on_its_side(picture):
    exif = Image.Exif()
    exif[0x0112] = 6
    return saved(np.rot90(picture), "JPEG", exif=exif)


VARIANTS = {
    "jpeg": jpeg,
    "progressive": lambda picture: saved(picture, "JPEG", progressive=True),
    "restarts": lambda picture: saved(picture, "JPEG", subsampling=1, restart_marker_rows=1),
    "grey": lambda picture: saved(picture, "JPEG", "L"),
    "cmyk": lambda picture: saved(picture, "JPEG", "CMYK"),
    "rotated": on_its_side,
    "png": lambda picture: saved(picture, "PNG"),
    "rgba": lambda picture: saved(picture, "PNG", "RGBA"),
    "grey png": lambda picture: saved(picture, "PNG", "LA"),
    "16 bits": lambda picture: cv2.imencode(".png", picture.astype(np.uint16) * 257)[1].tobytes(),
}
