"""What the commands that read labelled footage share."""

import functools
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bem.errors import BemError
from bem_cli.common.files import check_outputs, fps_option, progress_bar
from bem_cli.common.options import Action
from bem_cli.common.sources import aspect_option

if TYPE_CHECKING:
    from bem.evaluation.tables import FigureTable
    from bem.labels.footage import Footage
    from bem_actors.settings import Settings

INPUT = click.Path(exists=True, path_type=Path)
FOOTAGE_OPTIONS = (
    click.argument("footage", nargs=-1, required=True, type=INPUT),
    click.option("--labels", type=INPUT, help="A MOT or COCO file, or a folder of YOLO or VOC files."),
    click.option(
        "--class",
        "classes",
        multiple=True,
        metavar="LABEL[=A,B]",
        help="Use this class, found by the model's classes A and B. Repeat it.  [default: all labelled]",
    ),
    fps_option,
    aspect_option,
    click.option(
        "--first-frame", type=click.IntRange(0), help="The number in the first frame's label file name."
    ),
    click.option(
        "--camera-prefix", type=click.IntRange(0), help="How much of an image's name tells its camera."
    ),
)
warm_up_option = click.option(
    "--warm-up", type=click.FloatRange(0, 1e9), default=5.0, show_default=True, help="Seconds not scored."
)
frames_option = click.option(
    "--frames",
    type=click.IntRange(2),
    default=400,
    show_default=True,
    help="The most labelled frames to take from each camera, spread evenly.",
)
steps_option = click.option(
    "--steps",
    type=click.IntRange(1),
    default=600,
    show_default=True,
    help="Training steps, of 8 frames each.",
)


@dataclass(frozen=True)
class GivenFootage:
    footage: tuple[Path, ...]
    labels: Path | None
    classes: tuple[str, ...]
    fps: float | None
    first_frame: int | None
    camera_prefix: int | None
    aspect: str | None

    def find(self, names: Sequence[str], outputs: Iterable[Path | None], settings: Settings) -> list[Footage]:
        """`names` are the model's classes. Refuses outputs that would overwrite footage or labels."""
        from bem.labels.footage import Reading, find_footage

        reading = Reading(self.labels, self.fps, self.first_frame, self.camera_prefix, self.aspect)
        found = find_footage(self.footage, names, reading)
        check_outputs(outputs, [p for f in found for p in (f.media, *f.images, *f.label_files)], settings)
        return found


def with_footage(action: Action) -> Action:
    """Add FOOTAGE and the options that say how to read it. The command receives them as `given`."""

    @functools.wraps(action)
    def gather_and_act(**values: Any) -> None:
        given = GivenFootage(*(values.pop(field.name) for field in fields(GivenFootage)))
        action(given=given, **values)

    command: Action = gather_and_act
    for option in reversed(FOOTAGE_OPTIONS):
        command = option(command)
    return command


def choose_methods(listed: str | None, known: Collection[str]) -> list[str]:
    chosen = [name.strip().lower() for name in listed.split(",")] if listed else list(known)
    if unknown := [name for name in chosen if name not in known]:
        raise BemError(f"there is no method {unknown[0]!r}: choose from {', '.join(known)}")
    return chosen


def print_table(figures: FigureTable) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table

    corner, *headings = figures.headings
    columns = [Column("\n".join(heading.split(" ", 1)), justify="right") for heading in headings]
    table = Table(corner, *columns, box=box.SIMPLE_HEAD, padding=0)
    for name, cells in figures.rows.items():
        table.add_row(name, *cells)
    # A narrow terminal must wrap figures, not cut them short.
    Console(width=200, markup=False, emoji=False).print(table)


@contextmanager
def announced(work: str, total: int | None) -> Iterator[Callable[[], None]]:
    """A progress bar, or a line where there is no terminal. Call what it yields after each step."""
    with progress_bar() as bar:
        if bar.disable:
            click.echo(work, err=True)
        task = bar.add_task(work, total=total)
        yield lambda: bar.advance(task)
