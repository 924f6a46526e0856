"""Splits a part of a camera's state into records that any topic takes: `PART`, `PART#1`, `PART#2`..."""

from itertools import count, takewhile

from bem_actors.kafka.topic_checks import MESSAGE_BYTES

CHUNK_BYTES = MESSAGE_BYTES - 4096
"""Leaves room for the key and the headers of the record's batch."""


def split(part: str, value: bytes) -> dict[str, bytes]:
    starts = range(0, max(len(value), 1), CHUNK_BYTES)
    return {_name(part, number): value[start : start + CHUNK_BYTES] for number, start in enumerate(starts)}


def join(chunks: dict[str, bytes]) -> dict[str, bytes]:
    """The whole parts."""
    return {
        part: b"".join(
            chunks[name] for name in takewhile(chunks.__contains__, (_name(part, n) for n in count()))
        )
        for part in chunks
        if part == part_of(part)
    }


def part_of(chunk: str) -> str:
    return chunk.partition("#")[0]


def _name(part: str, number: int) -> str:
    return f"{part}#{number}" if number else part
