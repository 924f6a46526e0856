"""What was hidden and revealed, read from Kafka when it is asked for: newest first, a page at a time."""

import heapq
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import Annotated, Literal, NamedTuple

from pydantic import BaseModel, BeforeValidator, Field, ValidationError

from bem_actors.kafka.history import records_between
from bem_actors.settings import Settings
from bem_schemas import SuppressionEvent

PAGE = 48
FIRST_WINDOW_MS = 3_600_000
GROWTH = 8
SKEW_MS = 600_000
"""The service's clock may be ahead of ours."""
BUDGET_S = 2
"""A search that has taken this long answers with what it has, and says where to go on."""

Millis = Annotated[int, Field(ge=0, lt=2**53)]


class Position(NamedTuple):
    """A record's place in the list. Many records can share one time."""

    at_ms: Millis
    partition: int = -1
    offset: int = -1


class HistoryQuery(BaseModel):
    since: Millis = 0
    before: Annotated[Position, BeforeValidator(lambda text: str(text).split(","))]
    camera: str | None = None
    kind: Literal["hidden", "revealed"] | None = None


class Entry(NamedTuple):
    position: Position
    event: SuppressionEvent


def read_page(settings: Settings, query: HistoryQuery) -> tuple[list[Entry], Position | None]:
    """Entries before `query.before`, and the `before` of the next page if there may be one.

    Kafka reads only forwards, so this goes back in ever longer windows, and keeps the newest of each.
    """
    found: list[Entry] = []
    before, span_ms = min(query.before, Position(int(time.time() * 1000) + SKEW_MS)), FIRST_WINDOW_MS
    deadline = time.monotonic() + BUDGET_S
    while before > Position(query.since):
        if time.monotonic() > deadline:
            return found, before
        since = max(before.at_ms - span_ms, query.since)
        window = _entries(settings, query, since, before)
        found += heapq.nlargest(PAGE + 1 - len(found), window, key=lambda entry: entry.position)
        if len(found) > PAGE:
            return found[:PAGE], found[PAGE - 1].position
        before, span_ms = Position(since), span_ms * GROWTH
    return found, None


def _entries(settings: Settings, query: HistoryQuery, since: int, before: Position) -> Iterator[Entry]:
    with closing(records_between(settings, [settings.topics.objects], since, before.at_ms + 1)) as records:
        for record in records:
            position = Position(record.timestamp, record.partition, record.offset)
            if position < before and b'"crop"' in (record.value or b""):
                with suppress(ValidationError):
                    event = SuppressionEvent.model_validate_json(record.value)
                    if query.camera in (None, event.camera_id) and query.kind in (None, event.type):
                        yield Entry(position, event)
