"""What the commands that work on files share: a progress bar, and care for their inputs."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from bem.errors import BemError, writing

if TYPE_CHECKING:
    from rich.progress import Progress

    from bem_actors.settings import Settings

OUTPUT = click.Path(dir_okay=False, writable=True, path_type=Path)
fps_option = click.option(
    "--fps",
    type=click.FloatRange(0.001, 1000),
    help="The rate of an image folder or of snapshots (10 if not given), or one to replace a video's own.",
)


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path], settings: Settings) -> None:
    """Refuse, before any work, an output that cannot be made or that would destroy another file in use."""
    config = click.get_current_context().params["config"]
    in_use = *inputs, config, Path(settings.model), settings.nms_weights
    taken = {_identity(path): "an input" for path in in_use if path}
    for path in filter(None, outputs):
        if not path.absolute().parent.is_dir():
            raise BemError(f"cannot write {path}: there is no folder {path.parent}")
        if path.is_char_device():
            continue
        if _identity(path) in taken:
            raise BemError(f"will not write to {path}: it is {taken[_identity(path)]}")
        taken[_identity(path)] = "named for two outputs"


def _identity(path: Path) -> object:
    """The same for every link to one file."""
    return (path.stat().st_dev, path.stat().st_ino) if path.exists() else path.resolve()


def write_text(path: Path, text: str) -> None:
    with writing(path):
        path.write_text(text, "utf-8")


@contextmanager
def line_writer(path: Path | None) -> Iterator[Callable[[str], None]]:
    """Yields a function that writes a line at once, to the file or else to standard output."""
    file = path.open("w", encoding="utf-8", newline="\n") if path else None

    def write(line: str) -> None:
        with writing(path or "to standard output"):
            print(line, file=file, flush=True)

    try:
        yield write
    finally:
        if file:
            with writing(path):
                file.close()


def progress_bar(shown: bool = True) -> Progress:
    """On standard error, and only if that is a terminal."""
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    return progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
        console=console,
        disable=not (shown and console.is_terminal),
        transient=True,
        redirect_stdout=False,
        refresh_per_second=4,
    )
