"""System programs that some tests need."""

import os
import shutil

import pytest


def give_up(reason):
    """Skips the test, except in CI, where it fails."""
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


def need(program):
    """The program's path."""
    return shutil.which(program) or give_up(f"{program} is not on PATH; .ci/run shows how to install it")
