import math
import sys
from typing import TYPE_CHECKING

import click

from bem.errors import BemError
from bem_cli.common.options import with_settings

if TYPE_CHECKING:
    from bem_actors.settings import Settings
    from bem_schemas import CommandAck

timeout_option = click.option(
    "--timeout",
    type=click.FloatRange(min=0),
    default=30,
    show_default=True,
    help="Seconds to wait for the answer.",
)


@click.group()
def command() -> None:
    """Send a command about one camera to the running service."""


@command.command()
@click.argument("camera_id", metavar="ID")
@with_settings("bootstrap")
@timeout_option
def reset(settings: "Settings", camera_id: str, timeout: float) -> None:
    """Forget the camera's background, and learn it anew."""
    from bem_actors.kafka.commands import send_command

    _show(send_command(settings, timeout, camera_id=camera_id, action="reset"))


@command.command()
@click.argument("camera_id", metavar="ID")
@click.argument("box", nargs=-1, required=True, metavar="X1,Y1,X2,Y2")
@with_settings("bootstrap")
@click.option("--yes", is_flag=True, help="Learn even if something that was seen to move is in the box.")
@timeout_option
def learn(settings: "Settings", camera_id: str, box: tuple[str, ...], yes: bool, timeout: float) -> None:
    """Take a region for background now, such as a new poster. The box is in the frame's pixels."""
    from bem_actors.kafka.commands import send_command

    fields = {"camera_id": camera_id, "action": "learn", "box": _corners(" ".join(box))}
    ack = send_command(settings, timeout, **fields, confirmed=yes)
    if ack.status == "needs_confirmation":
        if not sys.stdin.isatty():
            raise BemError(f"{ack.detail} To learn it all the same, add --yes.")
        click.confirm(f"{ack.detail} Learn it all the same?", abort=True)
        ack = send_command(settings, timeout, **fields, confirmed=True)
    _show(ack)


@command.command()
@click.argument("camera_id", metavar="ID")
@with_settings("bootstrap")
@timeout_option
def forget(settings: "Settings", camera_id: str, timeout: float) -> None:
    """Delete a retired camera's state and metrics. If it sends again, it is a new camera."""
    from bem_actors.kafka.commands import send_command

    _show(send_command(settings, timeout, camera_id=camera_id, action="forget"))


def _corners(text: str) -> tuple[float, ...]:
    """Also as it is copied from an event: `[96, 372, 131, 476]`."""
    try:
        x1, y1, x2, y2 = corners = tuple(map(float, text.strip("[]").replace(",", " ").split()))
        if x1 < x2 and y1 < y2 and all(map(math.isfinite, corners)):
            return corners
    except ValueError:
        pass
    raise click.BadParameter(f"{text!r} is not four numbers X1,Y1,X2,Y2 with X1 < X2 and Y1 < Y2")


def _show(ack: "CommandAck") -> None:
    if ack.status != "done":
        raise BemError(f"Refused: {ack.detail}")
    click.echo(f"Done. {ack.detail}".strip())
