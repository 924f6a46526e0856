"""Carries weights to workers that cannot read our disk."""

import hashlib
from pathlib import Path
from typing import NamedTuple, Self

from filelock import FileLock
from platformdirs import user_cache_path

from bem.detectors.formats import files_of


class WeightsBundle(NamedTuple):
    name: str
    """Of the weights' file or folder."""
    files: dict[str, bytes]
    """By their paths from its parent."""

    @classmethod
    def pack(cls, weights: Path) -> Self:
        files = {str(path.relative_to(weights.parent)): path.read_bytes() for path in files_of(weights)}
        return cls(weights.name, files)

    def unpack(self) -> Path:
        """Into this machine's cache, once."""
        digest = hashlib.sha256(repr(list(self.files)).encode())
        for content in self.files.values():
            digest.update(content)
        folder = user_cache_path("bem-stream") / "shipped" / digest.hexdigest()[:24]
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / ".lock"):
            if not (folder / ".complete").exists():
                for name, content in self.files.items():
                    (folder / name).parent.mkdir(parents=True, exist_ok=True)
                    (folder / name).write_bytes(content)
                (folder / ".complete").touch()
        return folder / self.name
