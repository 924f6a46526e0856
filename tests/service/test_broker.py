"""`bem broker`'s mistakes. Every other test uses the broker itself."""

import subprocess

import pytest

from bem.errors import BemError
from bem_cli.broker import jars
from tests.support import BEM


def test_a_port_in_use_is_one_line(broker, tmp_path):
    command = [*BEM, "broker", f"--port={broker.port}", f"--dir={tmp_path}"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == 1
    assert done.stderr.count("\n") == 1 and "choose another --port" in done.stderr


def test_a_jar_with_a_wrong_checksum_is_never_run(tmp_path, monkeypatch):
    (tmp_path / "jars.txt").write_text(f"org.slf4j:slf4j-simple:1.7.36 {'0' * 64}")
    monkeypatch.setattr(jars, "PINS", tmp_path / "jars.txt")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    with pytest.raises(BemError, match=r"pinned checksum.*--bootstrap.*bem filter"):
        jars.kafka_jars()
    assert not list(tmp_path.rglob("*.jar"))
