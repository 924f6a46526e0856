import math
import sys
from collections.abc import Callable
from datetime import datetime
from typing import TYPE_CHECKING, Any

import click

from bem.errors import BemError
from bem_cli.common.options import with_settings

if TYPE_CHECKING:
    from bem_actors.settings import Settings
    from bem_schemas import CommandAck, Setup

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
def reset(settings: Settings, camera_id: str, timeout: float) -> None:
    """Forget the camera's background, and learn it anew."""
    _show(_send(settings, timeout, camera_id=camera_id, action="reset"))


def with_place(function: Callable[..., None]) -> Callable[..., None]:
    """The three ways to name a place."""
    function = click.option("--hidden", "hidden_id", help="The `hidden_id` of a hidden place.")(function)
    function = click.option("--track", "track_id", type=int, help="The `track_id` of an object.")(function)
    return click.argument("box", nargs=-1, metavar="[X1,Y1,X2,Y2]")(function)


@command.command()
@click.argument("camera_id", metavar="ID")
@with_place
@with_settings("bootstrap")
@click.option("--yes", is_flag=True, help="Learn even if something that was seen to move is in the box.")
@timeout_option
def learn(settings: Settings, camera_id: str, yes: bool, timeout: float, **place: Any) -> None:
    """Mark something as not real, such as a new poster. A box is in the frame's pixels."""
    fields = {"camera_id": camera_id, "action": "learn", **_place(**place)}
    ack = _send(settings, timeout, **fields, confirmed=yes)
    if ack.status == "needs_confirmation":
        if not sys.stdin.isatty():
            raise BemError(f"{ack.detail} To learn it all the same, add --yes.")
        click.confirm(f"{ack.detail} Learn it all the same?", abort=True)
        ack = _send(settings, timeout, **fields, confirmed=True)
    _show(ack)


@command.command()
@click.argument("camera_id", metavar="ID")
@with_place
@with_settings("bootstrap")
@timeout_option
def protect(settings: Settings, camera_id: str, timeout: float, **place: Any) -> None:
    """Mark a place as real, so that nothing there is taken for background. A box is in the frame's pixels."""
    _show(_send(settings, timeout, camera_id=camera_id, action="protect", **_place(**place)))


@command.command()
@click.argument("camera_id", metavar="ID")
@with_settings("bootstrap")
@timeout_option
def marks(settings: Settings, camera_id: str, timeout: float) -> None:
    """List what was marked as real or not real. Regions are in shares of the frame."""
    given = _setup(_send(settings, timeout, camera_id=camera_id, action="describe")).marks
    for mark in given:
        verdict, region = mark.verdict.replace("_", " "), ",".join(f"{side:.3f}" for side in mark.region)
        click.echo(
            f"{mark.mark_id:>4}  {verdict:8}  {region}  {_moment(mark.ts_ms)}  {mark.label or ''}".rstrip()
        )
    if not given:
        click.echo("The camera has no marks.", err=True)


@command.command()
@click.argument("camera_id", metavar="ID")
@click.argument("mark_id", metavar="MARK")
@with_settings("bootstrap")
@timeout_option
def unmark(settings: Settings, camera_id: str, mark_id: str, timeout: float) -> None:
    """Undo a mark. What it hid is reported again."""
    if not mark_id:
        raise click.BadParameter("give a number that `bem camera marks` lists", param_hint="MARK")
    _show(_send(settings, timeout, camera_id=camera_id, action="unmark", mark_id=mark_id))


@command.command()
@click.argument("camera_id", metavar="ID")
@click.option("--unset", is_flag=True, help="First go back to the layout that the service's settings give.")
@with_settings("bootstrap")
@timeout_option
def layout(settings: Settings, camera_id: str, unset: bool, timeout: float) -> None:
    """Print the camera's zones, lines and ignore masks as TOML for the settings file."""
    from bem_cli.common.layout_toml import layout_as_toml

    setup = _setup(
        _send(settings, timeout, camera_id=camera_id, action="set_layout" if unset else "describe")
    )
    if setup.layout_source == "command":
        click.echo(
            "# This was sent as a command. It wins over the settings until `bem camera layout ID --unset`."
        )
    else:
        click.echo("# This is from the service's settings.")
    click.echo(layout_as_toml(camera_id, setup.layout), nl=False)


@command.command()
@click.argument("camera_id", metavar="ID")
@with_settings("bootstrap")
@timeout_option
def forget(settings: Settings, camera_id: str, timeout: float) -> None:
    """Delete a retired camera's state and metrics. If it sends again, it is a new camera."""
    _show(_send(settings, timeout, camera_id=camera_id, action="forget"))


def _send(settings: Settings, timeout: float, **fields: Any) -> CommandAck:
    from bem_actors.kafka.commands import send_command

    return send_command(settings, timeout, **fields)


def _place(box: tuple[str, ...], track_id: int | None, hidden_id: str | None) -> dict[str, Any]:
    if [box or None, track_id, hidden_id].count(None) != 2:
        raise click.UsageError("Name the place in one way: by a box X1,Y1,X2,Y2, by --track or by --hidden.")
    return {"box": _corners(" ".join(box)) if box else None, "track_id": track_id, "hidden_id": hidden_id}


def _corners(text: str) -> tuple[float, ...]:
    """Also as it is copied from an event: `[96, 372, 131, 476]`."""
    try:
        x1, y1, x2, y2 = corners = tuple(map(float, text.strip("[]").replace(",", " ").split()))
        if x1 < x2 and y1 < y2 and all(map(math.isfinite, corners)):
            return corners
    except ValueError:
        pass
    raise click.BadParameter(f"{text!r} is not four numbers X1,Y1,X2,Y2 with X1 < X2 and Y1 < Y2")


def _moment(ts_ms: int) -> str:
    """A camera's clock can say anything."""
    try:
        return f"{datetime.fromtimestamp(ts_ms / 1000):%Y-%m-%d %H:%M}"
    except OverflowError, OSError, ValueError:
        return f"ts_ms {ts_ms}"


def _setup(ack: CommandAck) -> Setup:
    if ack.status != "done" or ack.setup is None:
        raise BemError(f"Refused: {ack.detail}")
    return ack.setup


def _show(ack: CommandAck) -> None:
    if ack.status != "done":
        raise BemError(f"Refused: {ack.detail}")
    click.echo(f"Done. {ack.detail}".strip())
