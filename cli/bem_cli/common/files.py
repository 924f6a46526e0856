"""What the commands that work on files share: a progress bar, and care for their inputs."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from bem.errors import BemError

if TYPE_CHECKING:
    from rich.progress import Progress

    from bem_actors.settings import Settings

OUTPUT = click.Path(dir_okay=False, writable=True, path_type=Path)
fps_option = click.option(
    "--fps",
    type=click.FloatRange(0.001, 1000),
    help="The frame rate of an image folder (10 if not given), or one to use instead of a video's own.",
)


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path], settings: "Settings") -> None:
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


def progress_bar(shown: bool = True) -> "Progress":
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
