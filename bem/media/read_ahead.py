"""Makes an iterator's items on a thread, so that decoding overlaps with what follows it."""

from collections import deque
from collections.abc import Generator, Iterable
from concurrent.futures import ThreadPoolExecutor


def read_ahead[T](items: Iterable[T], depth: int = 4) -> Generator[T]:
    """The same items and errors, in order. Once this is closed, `items` is no longer touched."""
    wrapped = ((item,) for item in items)
    reader = ThreadPoolExecutor(1, "read-ahead")
    try:
        ahead = deque(reader.submit(next, wrapped, None) for _ in range(depth))
        while (made := ahead.popleft().result()) is not None:
            ahead.append(reader.submit(next, wrapped, None))
            yield made[0]
    finally:
        reader.shutdown(cancel_futures=True)
