"""Follows the cameras in the config file while it is edited."""

import logging
import time
from collections.abc import Callable
from pathlib import Path

from bem.errors import BemError
from bem_actors.settings.publish import PublishSettings

log = logging.getLogger(__name__)

READ_EVERY_S = 1.0


class ConfigWatcher:
    """Goes by the file's bytes: editors and Kubernetes replace a file in ways that hide it from its times."""

    def __init__(self, path: Path, load: Callable[[], PublishSettings]) -> None:
        self._path, self._load = path, load
        self._seen: bytes | None = None
        self._handled: bytes | None = None
        self._read_at = time.monotonic()

    def check(self, apply: Callable[[PublishSettings], None]) -> None:
        """Call it often. A change counts once it has been read twice, since half a file may be valid too."""
        if time.monotonic() - self._read_at < READ_EVERY_S:
            return
        before, self._seen, self._read_at = self._seen, self._read(), time.monotonic()
        if self._seen != before or self._seen == self._handled:
            return
        try:
            settings = self._load()
            if self._read() != self._seen:
                return
            if not settings.cameras:
                raise BemError("it lists no camera")
            apply(settings)
        except (BemError, OSError) as error:
            log.error("%s is not taken up, and the cameras stay as they were: %s", self._path, error)
        self._handled = self._seen

    def _read(self) -> bytes:
        try:
            return self._path.read_bytes()
        except OSError as error:
            return str(error).encode()  # loading it then fails, and is reported
