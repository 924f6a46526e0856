"""What the readers share: text files as people save them, and errors that name the place."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from xml.etree import ElementTree

import yaml
from globox import ParsingError
from natsort import natsorted
from pydantic import ValidationError

from bem.errors import BemError


@contextmanager
def reading(place: object) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        first = error.errors()[0]
        field = ".".join(map(str, first["loc"]))
        raise BemError(": ".join(filter(None, (str(place), field, first["msg"])))) from error
    except UnicodeError as error:
        raise BemError(f"{place} is not UTF-8 text: save it as UTF-8") from error
    # globox checks a box's corners with `assert`.
    except (ValueError, AssertionError, ParsingError, ElementTree.ParseError, yaml.YAMLError) as error:
        raise BemError(f"{place}: {' '.join(str(error).split())}") from error


def children(folder: Path) -> dict[str, Path]:
    """By name in lower case."""
    return {path.name.lower(): path for path in natsorted(folder.iterdir()) if not path.name.startswith(".")}


def text_of(file: Path) -> str:
    with reading(file):
        return file.read_text("utf-8-sig")


def rows_of(file: Path) -> Iterator[tuple[str, str]]:
    """Where each row is, and its text."""
    for number, line in enumerate(text_of(file).splitlines(), 1):
        if line.strip(' \t,;"') and not line.lstrip().startswith("#"):
            yield f"{file}, line {number}", line.strip()


def checked(box: Sequence[float]) -> Sequence[float]:
    if not (all(map(math.isfinite, box)) and box[0] <= box[2] and box[1] <= box[3]):
        raise ValueError("the box has a negative size, or a side that is not a number")
    return box
