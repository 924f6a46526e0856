"""`bem broker`'s mistakes and restarts. Every other test uses the broker itself."""

import subprocess
from contextlib import closing

import pytest

from bem.errors import BemError
from bem_actors.kafka import clients
from bem_actors.kafka.topics import ensure_topics
from bem_cli.broker import Broker, jars
from tests.support import BEM, isolated_settings, read


def test_a_transaction_that_a_crash_left_open_is_ended(tmp_path):
    with Broker(folder=tmp_path) as broker:
        settings = isolated_settings(broker)
        ensure_topics(settings)
        topic = settings.topics.detections
        cut_off = clients.producer(settings, transactional_id="cut-off", transaction_timeout_ms=2000)
        cut_off.init_transactions()
        cut_off.begin_transaction()
        cut_off.send(topic, b'"aborted"').get(60)
        broker.process.kill()
        cut_off.close(timeout=0)
    with Broker(broker.port, tmp_path), closing(clients.producer(settings)) as producer:
        producer.send(topic, b'"later"').get(60)
        assert read(settings, topic, 1) == ["later"]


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
