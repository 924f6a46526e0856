"""Reads what topics hold between two times. A record's time is when it was published."""

import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from typing import Any

from kafka import KafkaConsumer, TopicPartition

from bem_actors.kafka import clients
from bem_actors.kafka.errors import KafkaUnavailable
from bem_actors.settings import Settings

DISORDER_MS = 60_000
"""Lanes write to one partition side by side, so its times are in order only to within this."""
SILENCE_LIMIT_S = 30


def records_between(
    settings: Settings,
    topics: Sequence[str],
    since_ms: int = 0,
    until_ms: int | None = None,
    follow: bool = False,
) -> Generator[Any]:
    """The committed records from `since_ms` up to, but not with, `until_ms`, in each partition's order.

    Nothing is fetched before it is asked for: close the generator to stop early. It ends with what the
    topics hold now, unless `follow` has it wait for more, until `until_ms` comes or else for ever.
    """
    with closing(clients.reader(settings, topics, from_start=True)) as reader:
        for partition, offset in offsets_at(reader, since_ms).items():
            reader.seek(partition, offset)
        for record in _records(reader, until_ms, follow):
            if since_ms <= record.timestamp and (until_ms is None or record.timestamp < until_ms):
                yield record


def _records(reader: KafkaConsumer, until_ms: int | None, follow: bool) -> Iterator[Any]:
    while follow and (until_ms is None or time.time() * 1000 < until_ms):
        for records in reader.poll(200).values():
            yield from records
    yield from _up_to(reader, offsets_at(reader, None if until_ms is None else until_ms + DISORDER_MS))


def offsets_at(reader: KafkaConsumer, ts_ms: int | None) -> dict[TopicPartition, int]:
    """Each partition's first offset of that time or later, or else its end."""
    ends: dict[TopicPartition, int] = reader.end_offsets(list(reader.assignment()))
    found = {} if ts_ms is None else reader.offsets_for_times(dict.fromkeys(ends, max(ts_ms, 0)))
    return ends | {partition: first.offset for partition, first in found.items() if first}


def _up_to(reader: KafkaConsumer, ends: dict[TopicPartition, int]) -> Iterator[Any]:
    """Goes by position, since the last offsets may hold only the markers of transactions."""
    remaining, moved_at = None, time.monotonic()
    while True:
        left = {part: end - (reader.position(part, timeout_ms=1000) or 0) for part, end in ends.items()}
        reader.pause(*(part for part, count in left.items() if count <= 0))
        if max(left.values()) <= 0:
            return
        if left != remaining:
            remaining, moved_at = left, time.monotonic()
        elif time.monotonic() - moved_at > SILENCE_LIMIT_S:
            raise KafkaUnavailable(f"Kafka has sent nothing for {SILENCE_LIMIT_S} s, with more to be read.")
        for partition, records in reader.poll(50).items():
            yield from (record for record in records if record.offset < ends[partition])
