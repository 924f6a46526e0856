import logging
from typing import TYPE_CHECKING

import click

from bem_cli.common.options import with_settings
from bem_cli.common.signals import interrupt_on_termination

if TYPE_CHECKING:
    from bem_actors.settings import Settings


@click.command()
@click.argument("sources", metavar="[[ID=]SOURCE]...", nargs=-1)
@click.option(
    "--seconds",
    type=click.FloatRange(0),
    help="How long the cameras run; 0 for until Ctrl-C.  [default: 30 s of the scene, or 60 s of SOURCE]",
)
@click.option("--port", type=click.IntRange(0, 65535), help="Of the live page.  [default: 8080, if free]")
@with_settings("bootstrap", "model", "metrics_port")
def command(settings: Settings, sources: tuple[str, ...], seconds: float | None, port: int | None) -> None:
    """Run everything on this machine: Kafka, Ray, cameras and the live page.

    With no SOURCE the cameras are simulated: people walk past a poster that the detector takes for a person.
    A SOURCE is anything that `bem publish` takes. Without --bootstrap the demo starts a Kafka of its own.
    """
    from bem_cli.demo.show import run_demo
    from bem_cli.publishing.arguments import cameras_from, check_cameras

    logging.basicConfig(format="%(message)s")
    if port is not None:
        settings.watch.port = port
    cameras = cameras_from(sources)
    check_cameras(cameras)
    interrupt_on_termination()
    run_demo(settings, cameras, seconds)
