from contextlib import suppress
from pathlib import Path

import click

from bem.errors import BemError
from bem_cli.common.signals import interrupt_on_termination


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), default=9092, show_default=True, help="On 127.0.0.1.")
@click.option(
    "--dir",
    "folder",
    type=click.Path(file_okay=False, path_type=Path),
    help="Where topics are kept between runs.  [default: in the user's data folder]",
)
def command(port: int, folder: Path | None) -> None:
    """Run a single-node Apache Kafka on loopback, until Ctrl-C.

    It needs neither Docker nor Java. Kafka's jars are fetched on the first run.
    """
    from platformdirs import user_data_path

    from bem_cli.broker import Broker

    interrupt_on_termination()
    folder = folder or user_data_path("bem-stream") / f"broker-{port}"
    with suppress(KeyboardInterrupt), Broker(port, folder) as broker:
        click.echo(f"Kafka is ready at {broker.bootstrap}, with its data in {folder}")
        raise BemError(f"Kafka stopped with status {broker.process.wait()}: see {folder / 'broker.log'}")
