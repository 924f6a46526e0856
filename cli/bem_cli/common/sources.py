"""The options of commands that open a camera or a video."""

import functools
from pathlib import Path
from typing import Any

import click

from bem_cli.common.options import Action


def _checked_aspect(_context: click.Context, _option: click.Parameter, value: str | None) -> str | None:
    if value is not None:
        from bem.media.options import aspect_ratio

        try:
            aspect_ratio(value)
        except ValueError as error:
            raise click.BadParameter(str(error)) from None
    return value


aspect_option = click.option(
    "--aspect",
    metavar="W:H",
    callback=_checked_aspect,
    help="The view's true shape, such as 16:9, if the pictures are squeezed.  [default: as the stream says]",
)
ca_file_option = click.option(
    "--ca-file",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="For https and rtsps: the camera's own certificate or its authority's.  [default: the system's]",
)
verify_option = click.option(
    "--verify-tls/--no-verify-tls", default=None, help="Check the camera's certificate (the default), or not."
)


def with_source_options(action: Action) -> Action:
    """The command receives them as `source_options`, in which only those that were given are set."""

    @functools.wraps(action)
    def gather_and_act(*args: Any, **values: Any) -> None:
        from bem.media.options import SourceOptions

        flags = {name: values.pop(name) for name in SourceOptions.model_fields}
        given = SourceOptions(**{name: value for name, value in flags.items() if value is not None})
        action(*args, source_options=given, **values)

    return aspect_option(ca_file_option(verify_option(gather_and_act)))
