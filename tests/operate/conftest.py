import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.operate.helpers import NAMED_HOST, ROOT
from tests.programs import need

QUIET = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
QUIET += ["--disable-component-update", "--disable-sync"]


@pytest.fixture(scope="module")
def browser():
    chromium = need("chromium")
    expect.set_options(timeout=120_000)
    with sync_playwright() as playwright:
        names = [f"--host-resolver-rules=MAP {NAMED_HOST} 127.0.0.1", "--no-proxy-server"]
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET + names)
        yield browser
        browser.close()


@pytest.fixture(scope="session")
def consumer_python(tmp_path_factory):
    """The Python of an environment that holds only what a consumer of the topics installs."""
    folder = tmp_path_factory.mktemp("consumer")
    uv = shutil.which("uv", path=Path(sys.executable).parent) or need("uv")
    python = folder / "bin" / "python"
    subprocess.run([uv, "venv", "--quiet", "--python", sys.executable, folder], check=True)
    packages = [ROOT / "schemas", "kafka-python", "--constraint", ROOT / "constraints.txt"]
    subprocess.run([uv, "pip", "install", "--quiet", "--python", python, *packages], check=True)
    return python
