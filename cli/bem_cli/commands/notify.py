import hashlib
import logging
import time
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import click

from bem.errors import BemError
from bem_cli.common.moments import span_ms
from bem_cli.common.options import with_settings
from bem_cli.common.signals import interrupt_on_termination

if TYPE_CHECKING:
    from bem_actors.settings import Settings
    from bem_actors.settings.notify import ReceiverSettings

CLOSING_S = 15


@click.command()
@click.argument("urls", metavar="[URL]...", nargs=-1)
@click.option("--camera", "cameras", multiple=True, help="Only this id or pattern; repeat for more.")
@click.option("--zone", "zones", multiple=True, help="Only objects in this zone; repeat for more.")
@click.option("--line", "lines", multiple=True, help="Only objects that cross this line; repeat for more.")
@click.option("--class", "classes", multiple=True, help="Only objects of this class; repeat for more.")
@click.option("--type", "types", multiple=True, help="Only this type, such as entered; repeat for more.")
@click.option(
    "--max-per-minute",
    type=float,
    help="The most messages a minute.  [default: 6 for chat and mail, else all]",
)
@click.option("--since", metavar="WHEN", help="Send again from so long ago (8h), or from a time (22:00).")
@with_settings("bootstrap")
def command(settings: Settings, urls: tuple[str, ...], since: str | None, **flags: Any) -> None:
    """Send events, with their pictures, to webhooks, MQTT, chat and mail, until Ctrl-C.

    A URL is a webhook (https://), an MQTT topic (mqtt://), or any address that Apprise knows. With none, the
    receivers are the [notify.NAME] tables of the config file, which also keeps secrets out of the process
    list. Started again, it goes on where it stopped.

    \b
      bem notify http://127.0.0.1:8123/hook mqtt://127.0.0.1/bem --zone door --class person
    """
    from bem_cli.notifying.notifier import Notifier
    from bem_cli.notifying.receivers import open_receiver

    logging.basicConfig(format="%(asctime)s %(message)s", level=logging.INFO)
    logging.root.handlers[0].addFilter(logging.Filter("bem_cli"))  # libraries quote addresses
    since_ms, _ = span_ms(since, None)
    given = {name: value for name, value in flags.items() if value not in (None, ())}
    if given and not urls:
        raise click.UsageError(
            "Those options go with a URL. For a receiver in the file, put them in its table."
        )
    wanted = dict(_from_arguments(url, given) for url in urls) or settings.notify
    if not wanted:
        raise click.UsageError("Give a URL, or a config file with [notify.NAME] tables.")
    receivers = {name: open_receiver(name, wishes) for name, wishes in wanted.items()}
    notifiers = [Notifier(name, receivers[name], wanted[name], settings, since_ms) for name in wanted]

    interrupt_on_termination()
    failed = []
    with suppress(KeyboardInterrupt):
        for notifier in notifiers:
            notifier.start()
        while not (failed := [notifier.name for notifier in notifiers if not notifier.is_alive()]):
            time.sleep(0.2)
    for notifier in notifiers:
        notifier.stopping.set()
    deadline = time.monotonic() + CLOSING_S
    for notifier in filter(Notifier.is_alive, notifiers):
        notifier.join(max(deadline - time.monotonic(), 0))
    if failed:
        raise BemError(f"{', '.join(failed)} stopped on the error above. Start again: no event is lost.")


def _from_arguments(url: str, given: dict[str, Any]) -> tuple[str, ReceiverSettings]:
    """The same address and choice give the same name, and so the same place in the topic."""
    from pydantic import ValidationError

    from bem_actors.settings.notify import ReceiverSettings

    try:
        wishes = ReceiverSettings.model_validate({"url": url, **given})
    except ValidationError as error:
        problem = error.errors()[0]
        where = "".join(f"{part}: " for part in problem["loc"])
        raise click.UsageError(where + problem["msg"].removeprefix("Value error, ")) from None
    choice = sorted((name, sorted(value)) for name, value in given.items() if isinstance(value, tuple))
    # A slow hash, since the name is no secret and the address may hold a weak password.
    return hashlib.pbkdf2_hmac(
        "sha256", repr((url, choice)).encode(), b"bem notify", 100_000, 5
    ).hex(), wishes
