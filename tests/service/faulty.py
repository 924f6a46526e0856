"""The service with a real detector that fails on cue: `python -m tests.service.faulty BROKEN_FLAG_FILE`.

Cues are bytes after the end of a JPEG, where decoders do not look.
"""

import logging
import os
import sys
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

from bem.detectors.load import load_detector
from bem.errors import UnreadableFrame
from bem_actors.service import Service
from bem_actors.settings import load_settings
from bem_cli.common.signals import interrupt_on_termination

STALL_S = 12
"""Longer than the group's session, and than an actor may be silent."""


class Faulty:
    def __init__(self, broken, settings, threads):
        self._real, self._broken = load_detector(settings, threads), broken
        self.info = self._real.info

    def detect(self, requests):
        cues = [bytes(request.image).rpartition(b"\xff\xd9")[2] for request in requests]
        if self._broken.exists():
            raise RuntimeError("the device has fallen off the bus")
        if b"crash" in cues:
            os._exit(1)
        if b"warn" in cues:
            logging.getLogger("bem.detectors").warning("the device is running hot")
        if b"stall" in cues:
            time.sleep(STALL_S)
        return [_spoil(*pair) for pair in zip(cues, self._real.detect(requests), strict=True)]


def _spoil(cue, output):
    if cue == b"refuse":
        return UnreadableFrame("corrupt", "Only the detector's decoder minds this frame.")
    return replace(output, embedding=None) if cue == b"garble" else output


if __name__ == "__main__":
    logging.basicConfig()
    interrupt_on_termination()
    with Service(load_settings(), load=partial(Faulty, Path(sys.argv[1]))) as service:
        service.wait()
