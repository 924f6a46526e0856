import logging
import time
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import click

from bem.errors import BemError
from bem_cli.common.options import with_settings
from bem_cli.common.signals import interrupt_on_termination

if TYPE_CHECKING:
    from bem_actors.settings import Settings

BACKLOG = 2000


@click.command()
@click.option("--host", help="The address to bind. Beyond loopback it needs a token.  [default: 127.0.0.1]")
@click.option("--port", type=click.IntRange(0, 65535), help="0 takes a free one.  [default: 8080]")
@click.option("--name", "names", multiple=True, help="A host name to answer to, besides localhost.")
@click.option("--read-only", is_flag=True, default=None, help="Let nobody change a camera from the page.")
@with_settings("bootstrap")
def command(settings: Settings, names: tuple[str, ...], **flags: Any) -> None:
    """Serve the live page: every camera, what is hidden, and the zones.

    If BEM_WATCH__TOKEN is set, viewers sign in with it. If not, anyone on this machine may look, and the
    printed address holds a token that lets you make changes.
    """
    from bem_cli.watch.feed import Feed
    from bem_cli.watch.overview import Overview
    from bem_cli.watch.server import listen, serving

    logging.basicConfig(format="%(asctime)s %(message)s")
    given = {name: value for name, value in flags.items() if value is not None}
    settings.watch = settings.watch.model_copy(update=given | {"names": [*settings.watch.names, *names]})
    interrupt_on_termination()
    overview = Overview(settings.watch)
    with suppress(KeyboardInterrupt), listen(settings.watch) as listener:
        with Feed(settings, overview.add, BACKLOG) as feed, serving(settings, overview, listener) as address:
            click.echo(f"The live page is at {address}")
            while feed.is_alive():
                time.sleep(1)
        raise BemError("the page can no longer read the topics")
