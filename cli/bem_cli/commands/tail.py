import json
from contextlib import closing, suppress
from fnmatch import fnmatchcase
from itertools import islice
from typing import TYPE_CHECKING, Any

import click

from bem_cli.common.options import with_settings

if TYPE_CHECKING:
    from bem_actors.settings import Settings


@click.command()
@with_settings("bootstrap")
@click.option(
    "--topic",
    "topics",
    multiple=True,
    default=["detections"],
    help="detections, objects or dead-letters; repeat for more.  [default: detections]",
)
@click.option("--camera", "cameras", multiple=True, help="Only this id or pattern; repeat for more.")
@click.option(
    "--class", "classes", multiple=True, help="Only boxes and objects of this class; repeat for more."
)
@click.option("--from-start", is_flag=True, help="Begin with the oldest message, not with the next.")
@click.option("--count", type=click.IntRange(min=1), help="Stop after so many messages.")
def command(
    settings: "Settings",
    topics: tuple[str, ...],
    cameras: tuple[str, ...],
    classes: tuple[str, ...],
    from_start: bool,
    count: int | None,
) -> None:
    """Print committed events, one JSON object a line.

    \b
    bem tail --camera 'gate-*' --class person
    bem tail --topic objects --topic dead-letters
    """
    from bem_actors.kafka import clients

    known = settings.topics.detections, settings.topics.objects, settings.topics.dead_letters
    names = {name if name in known else f"{settings.topic_prefix}.{name}" for name in topics}
    if not names <= set(known):
        raise click.BadParameter("choose detections, objects or dead-letters", param_hint="--topic")
    labels = {label.casefold() for label in classes}
    with suppress(KeyboardInterrupt), closing(clients.reader(settings, sorted(names), from_start)) as reader:
        messages = (json.loads(record.value) for record in reader if record.value)
        chosen = (m for m in messages if _is_from(m, cameras) and _narrow_to(m, labels))
        for message in islice(chosen, count):
            click.echo(json.dumps(message, ensure_ascii=False))


def _is_from(message: dict[str, Any], cameras: tuple[str, ...]) -> bool:
    camera = message.get("camera_id") or ""
    return not cameras or any(camera == wanted or fnmatchcase(camera, wanted) for wanted in cameras)


def _narrow_to(message: dict[str, Any], labels: set[str]) -> bool:
    """Leaves only the boxes of these classes in a frame's event. False if nothing of them is there."""
    if not labels:
        return True
    if "detections" not in message:
        return message.get("label", "").casefold() in labels
    for kind in ("detections", "suppressed"):
        message[kind] = [box for box in message[kind] if box["label"].casefold() in labels]
    return bool(message["detections"] or message["suppressed"])
