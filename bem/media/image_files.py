"""Images on disk."""

from pathlib import Path

import av
from natsort import natsorted, ns

UNTOUCHED_SUFFIXES = {".jpg", ".jpeg", ".jfif", ".png"}
IMAGE_SUFFIXES = UNTOUCHED_SUFFIXES | {".bmp", ".tif", ".tiff", ".webp", ".pgm", ".ppm"}


def list_images(folder: Path) -> list[Path]:
    """In natural order, without the hidden files that file managers leave."""
    named = (f for f in folder.iterdir() if f.suffix.lower() in IMAGE_SUFFIXES and not f.name.startswith("."))
    return natsorted((f for f in named if f.is_file()), key=lambda file: file.stem, alg=ns.IGNORECASE)


def read_image(file: Path) -> bytes | av.VideoFrame:
    """A JPEG or PNG file's bytes; any other image decoded."""
    if file.suffix.lower() in UNTOUCHED_SUFFIXES:
        return file.read_bytes()
    try:
        with file.open("rb") as data, av.open(data, "r") as container:
            return next(container.decode(video=0))
    except av.FFmpegError, StopIteration, IndexError:
        return file.read_bytes()  # the pipeline refuses this one frame, with the cause, and goes on
