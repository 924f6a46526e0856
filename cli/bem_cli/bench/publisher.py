"""The publisher in a process of its own, which notes when each frame has been decoded."""

import multiprocessing
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from typing import NamedTuple

import cv2
import psutil

from bem.errors import BemError
from bem_actors.settings import Settings
from bem_actors.settings.publish import SourceSettings
from bem_cli.publishing.publisher import Publisher


class Decoded(NamedTuple):
    camera_id: str
    seq: int
    """Which it gets if it is sent. Otherwise the camera's next frame has the same."""
    at: float


class PublisherUnderTest:
    def __init__(self, process: psutil.Process, pipe: Connection) -> None:
        self.process, self._pipe = process, pipe

    def decoded(self) -> list[Decoded]:
        """All frames so far, within the cap on a camera's rate."""
        try:
            self._pipe.send(None)
            return list(self._pipe.recv())
        except EOFError, OSError:
            raise BemError("The publisher's process ended early") from None


@contextmanager
def publishing(settings: Settings, urls: Mapping[str, str]) -> Iterator[PublisherUnderTest]:
    spawn = multiprocessing.get_context("spawn")
    ours, theirs = spawn.Pipe()
    process = spawn.Process(target=_publish, args=(settings, urls, theirs))
    process.start()
    theirs.close()
    try:
        yield PublisherUnderTest(psutil.Process(process.pid), ours)
    finally:
        ours.close()
        process.join()


def _publish(settings: Settings, urls: Mapping[str, str], bench: Connection) -> None:
    """Runs until the other end of the pipe closes."""
    os.setsid()  # out of Ctrl-C's reach
    cv2.setNumThreads(1)  # as `bem publish` has it
    decoded: list[Decoded] = []

    def note(camera_id: str, sent: int) -> bool:
        decoded.append(Decoded(camera_id, sent, time.time()))
        return True

    cameras = {name: SourceSettings.model_validate({"source": url}) for name, url in urls.items()}
    with Publisher(settings, cameras, has_room=note), suppress(EOFError, OSError):
        while True:
            bench.recv()
            bench.send(decoded.copy())
