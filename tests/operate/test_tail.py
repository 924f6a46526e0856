"""`bem tail` over a span of time."""

import json
import time
from contextlib import closing
from datetime import UTC, datetime

import pytest
from click.testing import CliRunner

from bem_actors.kafka import clients
from bem_actors.kafka.history import records_between
from bem_actors.kafka.topics import ensure_topics
from bem_cli.common.moments import span_ms
from bem_cli.main import main
from tests.support import environment, isolated_settings

HOUR_MS = 3_600_000
NIGHT = [(9, "arrived"), (7, "hidden"), (2.99, "left"), (3.001, "revealed"), (1, "hidden")]
"""Hours ago, and the type. Two are a little out of order, as from two lanes."""


@pytest.fixture(scope="module")
def night(broker):
    """Committed events, and last one that was rolled back."""
    settings, now_ms = isolated_settings(broker), round(time.time() * 1000)
    ensure_topics(settings)
    with closing(clients.producer(settings, transactional_id=settings.group)) as producer:
        producer.init_transactions()
        for events, end in (
            (NIGHT, producer.commit_transaction),
            ([(0.5, "left")], producer.abort_transaction),
        ):
            producer.begin_transaction()
            for hours, kind in events:
                value = json.dumps({"type": kind, "camera_id": "gate", "hours": hours}).encode()
                producer.send(settings.topics.objects, value, timestamp_ms=now_ms - round(hours * HOUR_MS))
            producer.flush()
            end()
    return settings, now_ms


def tail(settings, *arguments):
    return CliRunner().invoke(main, ["tail", *arguments], env=environment(settings))


def hours_of(done):
    assert done.exit_code == 0, done.output
    return [json.loads(line)["hours"] for line in done.stdout.splitlines()]


def test_tail_prints_a_span_and_ends(night):
    settings, now_ms = night
    three_hours_ago = datetime.fromtimestamp(now_ms / 1000 - 3 * 3600, UTC).isoformat()
    assert hours_of(tail(settings, "--topic=objects", "--since=8h", "--until", three_hours_ago)) == [7, 3.001]
    assert hours_of(tail(settings, "--type=Hidden", "--type=left", "--until=now")) == [7, 2.99, 1]
    assert hours_of(tail(settings, "--type=hidden", "--since=2h", "--count=1")) == [1]


def test_a_span_with_nothing_in_it_ends(night):
    settings, now_ms = night
    topics = [settings.topics.objects, settings.topics.detections]
    assert list(records_between(settings, topics, now_ms - HOUR_MS + 1)) == []


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--since=8"], "a duration such as 8h"),
        (["--since=25:00"], "a time such as 22:00"),
        (["--since=1h", "--until=2h"], "not after --since"),
        (["--type=enter"], "entered"),
        (["--type=left", "--topic=detections"], "--topic objects"),
    ],
)
def test_what_cannot_be_meant_is_refused(night, arguments, cause):
    done = tail(night[0], *arguments)
    assert done.exit_code == 2 and cause in done.output


def test_last_night_is_read_in_local_time_though_the_clocks_changed(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        time.tzset()
        now = datetime(2026, 3, 29, 9, 0).astimezone()
        found = [*span_ms("22:00", "6:00", now), *span_ms("2026-03-01 08:00", "1h 30m", now)]
    time.tzset()
    in_utc = [f"{datetime.fromtimestamp(each / 1000, UTC):%d %H:%M}" for each in found]
    assert in_utc == ["28 21:00", "29 04:00", "01 07:00", "29 05:30"]
