"""What the commands that pick out messages share."""

from collections.abc import Collection
from fnmatch import fnmatchcase


def is_among(name: str, patterns: Collection[str]) -> bool:
    """An id such as `yard[2]` names itself, although as a pattern it would not."""
    return any(name == pattern or fnmatchcase(name, pattern) for pattern in patterns)
