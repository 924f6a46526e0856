from typing import TYPE_CHECKING

import click

from bem_cli.common.options import with_settings

if TYPE_CHECKING:
    from bem_actors.settings import Settings

COLOURS = {"ok": "green", "FAULT": "red", "warning": "yellow", "skipped": "yellow"}


@click.command()
@with_settings("bootstrap", "model", "boxes", "device", "ray_address")
def command(settings: Settings) -> None:
    """Check the config, Kafka, the topics, Ray, the device, the model, its classes and the cameras.

    Give it the settings that `bem run` has. Each fault comes with its remedy, and makes the exit status 1.
    It changes nothing in Kafka; it downloads the model if that is missing.
    """
    from bem_cli.doctor.checks import examine

    faulty = False
    for part, verdict, text in examine(settings):
        click.echo(f"{click.style(verdict.ljust(7), fg=COLOURS[verdict])} {part:<7} {text}")
        faulty |= verdict == "FAULT"
    raise SystemExit(int(faulty))
