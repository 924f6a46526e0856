"""System programs that some tests need."""

import os
import shutil

import pytest


def need(program):
    """The program's path. Without it the test is skipped, except in CI, where it fails."""
    path = shutil.which(program)
    if path is None:
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up(f"{program} is not on PATH; .ci/run shows how to install it")
    return path
