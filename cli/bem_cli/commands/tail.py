import json
from contextlib import closing, suppress
from itertools import islice
from typing import TYPE_CHECKING, Any

import click

from bem_cli.common.choosing import is_among
from bem_cli.common.moments import span_ms
from bem_cli.common.options import with_settings

if TYPE_CHECKING:
    from bem_actors.settings import Settings


@click.command()
@with_settings("bootstrap")
@click.option(
    "--topic",
    "topics",
    multiple=True,
    help="detections, objects or dead-letters; repeat for more.  "
    "[default: objects with --type, else detections]",
)
@click.option("--camera", "cameras", multiple=True, help="Only this id or pattern; repeat for more.")
@click.option(
    "--class", "classes", multiple=True, help="Only boxes and objects of this class; repeat for more."
)
@click.option("--type", "types", multiple=True, help="Only this type, such as entered; repeat for more.")
@click.option(
    "--since", metavar="WHEN", help="Begin so long ago (8h), or at a time (22:00, 2026-03-01T22:00)."
)
@click.option("--until", metavar="WHEN", help="Stop at this moment, or `now`.  [default: go on for ever]")
@click.option("--from-start", is_flag=True, help="Begin with the oldest message, not with the next.")
@click.option("--count", type=click.IntRange(min=1), help="Stop after so many messages.")
def command(
    settings: Settings,
    topics: tuple[str, ...],
    cameras: tuple[str, ...],
    classes: tuple[str, ...],
    types: tuple[str, ...],
    since: str | None,
    until: str | None,
    from_start: bool,
    count: int | None,
) -> None:
    """Print committed events, one JSON object a line.

    \b
    bem tail --camera 'gate-*' --class person
    bem tail --topic objects --topic dead-letters
    bem tail --type hidden --type revealed --since 22:00 --until 06:00
    """
    from bem_actors.kafka import clients
    from bem_actors.kafka.history import records_between

    kinds = _known_types(types)
    names = _topic_names(settings, topics or ("objects" if kinds else "detections",))
    if kinds and settings.topics.objects not in names:
        raise click.BadParameter("only the messages of --topic objects have a type", param_hint="--type")
    if since and from_start:
        raise click.UsageError("Give --since or --from-start, not both.")
    labels = {label.casefold() for label in classes}
    records: Any
    if since or until:
        since_ms, until_ms = span_ms(since, until)
        records = records_between(settings, names, since_ms or 0, until_ms, follow=True)
    else:
        records = clients.reader(settings, names, from_start)
    with suppress(KeyboardInterrupt), closing(records):
        messages = (json.loads(record.value) for record in records if record.value)
        chosen = (m for m in messages if _is_wanted(m, cameras, kinds) and _narrow_to(m, labels))
        for message in islice(chosen, count):
            click.echo(json.dumps(message, ensure_ascii=False))


def _topic_names(settings: Settings, topics: tuple[str, ...]) -> list[str]:
    known = settings.topics.detections, settings.topics.objects, settings.topics.dead_letters
    names = {name if name in known else f"{settings.topic_prefix}.{name}" for name in topics}
    if not names <= set(known):
        raise click.BadParameter("choose detections, objects or dead-letters", param_hint="--topic")
    return sorted(names)


def _known_types(types: tuple[str, ...]) -> set[str]:
    from bem_schemas.objects import MESSAGE_TYPES

    kinds = {kind.casefold() for kind in types}
    if not kinds <= set(MESSAGE_TYPES):
        raise click.BadParameter(f"choose from {', '.join(MESSAGE_TYPES)}", param_hint="--type")
    return kinds


def _is_wanted(message: dict[str, Any], cameras: tuple[str, ...], kinds: set[str]) -> bool:
    from_camera = not cameras or is_among(message.get("camera_id") or "", cameras)
    return from_camera and (not kinds or message.get("type") in kinds)


def _narrow_to(message: dict[str, Any], labels: set[str]) -> bool:
    """Leaves only the boxes of these classes in a frame's event. False if nothing of them is there."""
    if not labels:
        return True
    if "detections" not in message:
        return message.get("label", "").casefold() in labels
    for kind in ("detections", "suppressed"):
        message[kind] = [box for box in message[kind] if box["label"].casefold() in labels]
    return bool(message["detections"] or message["suppressed"])
