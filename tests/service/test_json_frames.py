"""Frames that come as JSON messages, in the forms that producers really write."""

import base64
import json
from contextlib import closing, suppress

import pytest
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from bem.errors import BemError, UnreadableFrame
from bem_actors.kafka import clients
from bem_actors.kafka.frame_store import FrameStore, NoPicture
from bem_actors.kafka.frames import InputRecord, read_frame, sender_of
from bem_actors.kafka.topics import ensure_topics
from bem_actors.settings import Settings, load_settings
from tests.support import isolated_settings

PICTURE = b"\xff\xd8" + bytes(range(256))[::-1] + b"\xff\xd9"
TEXT = base64.b64encode(PICTURE).decode()
FIELDS = {"picture": "frames.0.data", "camera": "sensor.id", "time": "@timestamp"}
JSON = Settings(frames_json=FIELDS)
NOON_MS = 1_767_268_800_250


def message(picture=TEXT, camera="gate", time=NOON_MS):
    return json.dumps({"frames": [{"data": picture}], "sensor": {"id": camera}, "@timestamp": time}).encode()


def record(value, key=None):
    return InputRecord("theirs", 3, 42, 1000, key, value)


@pytest.mark.parametrize(
    "value",
    [
        message(),
        message(picture=f"data:image/jpeg;base64,{TEXT}"),
        message(picture=base64.encodebytes(PICTURE).decode().replace("\n", "\r\n")),
        message(picture=base64.urlsafe_b64encode(PICTURE).decode().rstrip("=")),
        *(message(time=time) for time in (NOON_MS / 1000, NOON_MS * 1000, NOON_MS * 10**6, str(NOON_MS))),
        *(
            message(time=f"2026-01-01{text}")
            for text in ("T12:00:00.25Z", " 12:00:00.250", "t13:00:00.25+01")
        ),
        b"\xef\xbb\xbf \r\n" + message() + b"\r\n",
        b"\x00\x00\x00\x00\x07" + message(),
        message().replace(b'"sensor": {"id": "gate"}', b'"sensor.id": "gate"'),
    ],
    ids=lambda _: "",
)
def test_each_way_to_write_a_frame_gives_the_same_frame(value):
    frame = read_frame(record(value, key=b"a key that is no camera"), JSON)
    assert (frame.camera_id, frame.seq, frame.ts_ms, frame.image) == ("gate", 42, NOON_MS, PICTURE)


def test_boxes_come_in_a_header_where_no_field_is_named():
    boxes = b'[{"label": "worker", "score": 0.9, "box": [10, 20, 50, 120]}]'
    for value, settings in (PICTURE, Settings()), (message(), JSON):
        plain = record(value, b"gate")
        found = read_frame(plain._replace(headers=(("boxes", boxes),)), settings).boxes
        assert (found.labels, found.xyxy.tolist()) == (("worker",), [[10, 20, 50, 120]])
        assert read_frame(plain, settings).boxes is None


def test_what_no_field_is_named_for_comes_from_the_record():
    frame = read_frame(record(message(), b"yard"), Settings(frames_json={"picture": FIELDS["picture"]}))
    assert (frame.camera_id, frame.ts_ms) == ("yard", 1000)
    frame = read_frame(record(message(camera=7, time=1.5)), Settings(frames_json=FIELDS | {"time_unit": "s"}))
    assert (frame.camera_id, frame.ts_ms) == ("7", 1500)


@pytest.mark.parametrize(
    ("value", "settings", "reason", "named", "sender"),
    [
        (message(), Settings(), "not_an_image", "frames_json.picture", None),
        (PICTURE, JSON, "not_json", "unset frames_json.picture", None),
        (message()[:-9], JSON, "not_json", "EOF", None),
        (message(), Settings(frames_json={"picture": "frames.0.data"}), "no_key", "frames_json.camera", None),
        (message(), Settings(frames_json=FIELDS | {"picture": "img"}), "bad_field", "frames, sensor", "gate"),
        (message(picture="s3://bucket/1.jpg"), JSON, "bad_field", "frames_json.picture", "gate"),
        (message(camera=None), JSON, "bad_field", "frames_json.camera", None),
        (message(time="yesterday"), JSON, "bad_field", "frames_json.time", "gate"),
        (message(time=float("nan")), JSON, "bad_field", "frames_json.time", "gate"),
    ],
    ids=lambda _: "",
)
def test_a_message_that_does_not_fit_names_the_setting(value, settings, reason, named, sender):
    with pytest.raises(UnreadableFrame, match=named) as refusal:
        read_frame(record(value), settings)
    assert (refusal.value.reason, sender_of(record(value), settings)) == (reason, sender)


scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.text()
values = st.recursive(
    scalars, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=4
)


@hypothesis_settings(derandomize=True, deadline=None, database=None)
@given(st.builds(message, values | st.just(TEXT), values, values) | values.map(json.dumps).map(str.encode))
def test_any_json_is_a_frame_or_a_refusal(value):
    with suppress(UnreadableFrame):
        frame = read_frame(record(value), JSON)
        assert frame.camera_id.encode() and abs(frame.ts_ms) < 2**63 and isinstance(frame.image, bytes)


@pytest.mark.parametrize("wrong", [{"frames_topic": "bem.objects"}, {"frames_json": {"camera": "id"}}])
def test_settings_that_cannot_work_are_refused(wrong):
    with pytest.raises(BemError, match=f"Wrong setting {next(iter(wrong))}"):
        load_settings(**wrong)


def test_a_picture_is_found_by_its_event_id(broker):
    settings = isolated_settings(broker, partitions=1, frames_json=FIELDS)
    topic = settings.topics.frames
    ensure_topics(settings)
    with closing(clients.producer(settings)) as producer:
        for value in (b"junk", message()):
            producer.send(topic, value).get(60)
    with closing(FrameStore(settings)) as store:
        assert store.picture(f"{topic}/0/1") == PICTURE
        for missing in (
            f"{topic}/0/0",
            f"{topic}/0/9",
            f"{topic}/1/1",
            "other/0/1",
            f"{topic}/0/{2**63}",
            "",
        ):
            with pytest.raises(NoPicture):
                store.picture(missing)
