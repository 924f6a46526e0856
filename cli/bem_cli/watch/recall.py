"""Reads all that `bem.objects` holds, once, for what still counts: dead cameras, layouts and reveals."""

import re
import threading
from contextlib import closing, suppress

from pydantic import TypeAdapter, ValidationError

from bem_actors.kafka.history import records_between
from bem_actors.settings import Settings
from bem_cli.watch.overview import Overview
from bem_schemas import ObjectsMessage

LASTING = re.compile(rb'"(offline|frozen|online|revealed|scene_changed|command)"')
"""Passes over most records unparsed."""


def recall(settings: Settings, overview: Overview, stopping: threading.Event) -> None:
    parser: TypeAdapter[object] = TypeAdapter(ObjectsMessage)
    cameras: set[bytes] = set()
    with closing(records_between(settings, [settings.topics.objects])) as records:
        for record in records:
            if stopping.is_set():
                return
            if record.key not in cameras or LASTING.search(record.value or b""):
                cameras.add(record.key)
                with suppress(ValidationError):
                    overview.recall(parser.validate_json(record.value or b""), record.timestamp / 1000)
    overview.is_recalling = False
