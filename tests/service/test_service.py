"""One running service, used as cameras, consumers and operators use it."""

import io
import ipaddress
import json
import struct
import subprocess
import time
import tomllib
import zlib
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import psutil
import pytest
from click.testing import CliRunner
from PIL import Image

from bem_actors.kafka.commands import send_command
from bem_cli.main import main
from tests.programs import need
from tests.service.traffic import (
    WARM,
    Traffic,
    actors,
    by_camera,
    interleaved,
    jpeg,
    metric,
    samples,
    street,
    without_service,
)
from tests.support import BEM, RunningService, environment, wait_for

LIMIT = 2**20


@pytest.fixture(scope="module")
def service(small):
    settings = small(memories=2, offline_s=3600)
    # The topic takes larger frames than the service does.
    stricter = settings.model_copy(update={"max_frame_bytes": LIMIT})
    with Traffic(settings) as traffic, RunningService(stricter) as service:
        service.traffic = traffic
        yield service


@pytest.fixture
def traffic(service):
    return service.traffic


@pytest.fixture(scope="module")
def frames():
    return street("street", seconds=14)


@pytest.fixture(scope="module")
def streets(service):
    frames = interleaved(street(f"street-{n}", seconds=32, seed=n) for n in range(3))
    return frames, service.traffic.through(frames)


def renamed(frames, camera_id):
    return [replace(frame, camera_id=camera_id) for frame in frames]


def bem(service, *arguments):
    return subprocess.run(
        [*BEM, *arguments],
        env=environment(service.settings),
        capture_output=True,
        text=True,
        input="",
        timeout=300,
    )


def test_events_equal_those_of_the_pipeline_in_one_process(service, traffic, streets):
    frames, events = streets
    expected = [o.event.model_dump(mode="json") for o in without_service(service.settings, frames)]
    assert [e | {"event_id": ""} for e in events] == [e | {"event_id": ""} for e in expected]
    for camera in ("street-0", "street-1", "street-2"):
        assert [event["seq"] for event in by_camera(traffic.events)[camera]] == list(range(WARM))
    assert all(any(box["reason"] == "background" for box in e["suppressed"]) for e in events[-3:])


def test_metrics_equal_what_the_topic_holds(service, streets):
    events = by_camera(streets[1])["street-0"]
    wait_for(lambda: metric(service, "bem_frames_total", camera="street-0") == len(events), "the count")
    for outcome, field in (("kept", "detections"), ("suppressed", "suppressed")):
        counted = metric(service, "bem_detections_total", camera="street-0", outcome=outcome)
        assert counted == sum(len(event[field]) for event in events) > 0
    looked_at = metric(service, "bem_looked_at_frames_total", camera="street-0")
    assert looked_at == pytest.approx(sum(event["looked_at"] for event in events))
    assert metric(service, "bem_camera_state", camera="street-0", state="ready") == 1
    assert metric(service, "bem_similarity", camera="street-0") == events[-1]["similarity"]
    stages = samples(service.metrics(), "bem_stage_seconds_count")
    assert {sample.labels["stage"] for sample in stages} == {"source", "detector", "memory", "sink"}
    assert metric(service, "bem_batch_size_frames_sum") > metric(service, "bem_batch_size_frames_count")
    assert len(samples(service.metrics(), "bem_consumer_lag_frames")) == service.settings.partitions
    assert service.get("/healthz") == "ok\n"


@pytest.mark.parametrize("codec", ["none", "gzip", "snappy", "lz4", "zstd"])
def test_kcat_can_be_a_camera_and_a_consumer(service, traffic, frames, tmp_path, codec):
    kcat, topics = [need("kcat"), "-b", service.settings.bootstrap], service.settings.topics
    camera, path = f"kcat-{codec}", tmp_path / "frame.jpg"
    path.write_bytes(frames[0].image + bytes(10_000))  # a batch that does not shrink is sent plain
    subprocess.run(
        [*kcat, "-P", "-t", topics.frames, "-z", codec, "-k", camera, "-H", "seq=7", path], check=True
    )
    wait_for(lambda: traffic.poll(20) is None or camera in by_camera(traffic.events), "kcat's event")
    lines = subprocess.check_output([*kcat, "-C", "-t", topics.detections, "-e", "-q"]).splitlines()
    (event,) = by_camera(map(json.loads, lines))[camera]
    assert (event["seq"], event["width"], event["detections"][0]["label"]) == (7, 640, "person")


def test_every_socket_is_on_loopback_and_no_process_holds_what_it_does_not_need(service, streets):
    parent = psutil.Process(service.process.pid)
    sockets = [s for p in (parent, *parent.children(recursive=True)) for s in p.net_connections("inet")]
    addresses = {ipaddress.ip_address(end.ip) for s in sockets for end in (s.laddr, s.raddr) if end}
    assert len(sockets) > 10
    assert all((getattr(address, "ipv4_mapped", None) or address).is_loopback for address in addresses)
    lean = [process for kind in ("Source", "Memory", "Sink") for process in actors(kind, parent.pid)]
    assert len(lean) == 4
    libraries = [Path(f"/proc/{p.pid}/maps").read_text() for p in (parent, *lean)]
    assert not any("libtorch" in text or "libopenvino" in text for text in libraries)
    assert ["/scipy/" in text for text in libraries] == [False, False, True, True, False]
    scripts = {Path(word).name for child in parent.children() for word in child.cmdline()}
    assert not scripts & {"monitor.py", "log_monitor.py", "dashboard.py"}


def huge_png():
    header = b"IHDR" + struct.pack(">IIBBBBB", 60_000, 60_000, 8, 2, 0, 0, 0)
    real = cv2.imencode(".png", np.zeros((8, 8, 3), np.uint8))[1].tobytes()
    return real[:12] + header + struct.pack(">I", zlib.crc32(header)) + real[33:]


def test_bad_records_become_dead_letters_and_harm_no_other(service, traffic, frames):
    good = frames[0].image
    cases = [
        ("empty", b"bad", b"", []),
        ("empty", b"bad", None, []),
        ("not_an_image", b"bad", b"<html>Not found</html>", []),
        ("corrupt", b"bad", good[: len(good) // 2], []),
        ("too_many_pixels", b"bad", huge_png(), []),
        ("not_an_image", b"bad", b'{"jpeg": "/9j/"}', []),
        ("bad_boxes", b"bad", good, [("boxes", b'[{"label": "person"}]')]),
        ("too_large", b"bad", good + bytes(LIMIT), []),
        ("bad_header", b"bad", good, [("seq", b"seven")]),
        ("no_key", None, good, []),
        ("bad_key", b"\xff\xfe", good, []),
        ("bad_key", b"x" * 257, good, []),
    ]
    sent = []
    for _, key, value, headers in cases:
        sent += [
            traffic.raw(key, value, headers=headers, partition=0),
            traffic.raw(b"bad", good, partition=0),
        ]
    outcomes = traffic.outcomes(traffic.ids(sent))
    assert [letter["reason"] for letter in outcomes[::2]] == [case[0] for case in cases]
    assert all(letter["detail"] for letter in outcomes[::2])
    assert all(event["detections"] for event in outcomes[1::2])
    wait_for(lambda: metric(service, "bem_dead_letters_total", reason="empty") == 2, "the count")
    assert metric(service, "bem_restarts_total") == 0


def test_boxes_in_a_header_take_the_place_of_the_detectors(traffic, frames):
    boxes = [{"label": "forklift", "score": 0.9, "box": [10, 20, 90, 120]}]
    sent = traffic.raw(b"given", frames[0].image, headers=[("boxes", json.dumps(boxes).encode())])
    (event,) = traffic.outcomes(traffic.ids([sent]))
    assert [{name: box[name] for name in boxes[0]} for box in event["detections"]] == boxes


def test_wild_clocks_and_numbers_cost_no_frame(traffic, frames):
    year = 365 * 86_400_000
    stamps = [(0, 5000), (1, 5000), (2, 100), (0, year), (0, -1), (2**40, 5200)]
    wild = [replace(frames[0], camera_id="clock", seq=seq, ts_ms=ts_ms) for seq, ts_ms in stamps]
    assert [(event["seq"], event["ts_ms"]) for event in traffic.through(wild)] == stamps
    ahead = 100 * year
    (event,) = traffic.outcomes(traffic.ids([traffic.raw(b"clock", frames[0].image, timestamp_ms=ahead)]))
    assert (event["seq"], event["ts_ms"]) == (int(event["event_id"].rpartition("/")[2]), ahead)


def test_a_clock_in_another_unit_is_named(service, traffic, frames):
    units = {"seconds": time.time(), "microseconds": time.time() * 1e6, "nanoseconds": time.time_ns()}
    *events, letter = traffic.through(
        replace(frames[0], camera_id=unit, ts_ms=int(now)) for unit, now in units.items()
    )
    assert letter["reason"] == "bad_header" and "nanoseconds: send milliseconds" in letter["detail"]
    for event in events:
        warning = f"Camera '{event['camera_id']}': its ts_ms {event['ts_ms']} looks like {event['camera_id']}"
        wait_for(lambda warning=warning: warning in service.log(), "the warning")
    assert service.log().count("looks like") == 2


def test_boxes_follow_the_size_and_not_the_format(traffic, frames):
    picture = cv2.imdecode(np.frombuffer(frames[0].image, np.uint8), cv2.IMREAD_COLOR)

    def saved(mode, kind, **options):
        file = io.BytesIO()
        Image.fromarray(picture[..., ::-1]).convert(mode).save(file, kind, **options)
        return file.getvalue()

    images = [frames[0].image, jpeg(cv2.resize(picture, (2560, 1920))), jpeg(cv2.resize(picture, (481, 361)))]
    images += [saved("RGB", "JPEG", progressive=True), saved("CMYK", "JPEG"), saved("RGBA", "PNG")]
    events = traffic.through(
        replace(frames[n], camera_id="formats", image=image) for n, image in enumerate(images)
    )
    assert [event["width"] for event in events] == [640, 2560, 481, 640, 640, 640]
    boxes = [np.array(event["detections"][0]["box"]) / event["width"] for event in events]
    assert np.abs(np.array(boxes) - boxes[0]).max() < 0.02


def test_camera_ids_stay_text(service, traffic, frames):
    names = ["a b/../c", 'say "hi"\\', "<b>x</b>", "大门 1", "line\nbreak", "@home", "[x]*"]
    events = traffic.through(replace(frames[0], camera_id=name) for name in names)
    assert [event["camera_id"] for event in events] == names
    wait_for(lambda: all(metric(service, "bem_frames_total", camera=name) == 1 for name in names), "series")


def test_a_flood_delays_no_camera_on_another_partition(traffic, frames):
    flood = [replace(frames[n % len(frames)], camera_id="flood", seq=n) for n in range(1500)]
    flood_ids = traffic.send(flood, partition=1)
    (quiet,) = traffic.through(renamed(frames[:1], "quiet"), partition=2)
    last = traffic.outcomes(flood_ids)[-1]
    assert traffic.events.index(quiet) < traffic.events.index(last)


def test_a_camera_that_changes_partition_keeps_its_memory(service, traffic):
    moving = street("moving", seconds=34)
    before = traffic.through(moving[:WARM], partition=3)
    after = traffic.through(moving[WARM:], partition=4)
    assert before[-1]["state"] == after[0]["state"] == "ready"
    assert after[0]["suppressed"][0]["reason"] == "background"
    last, first = ({box["track_id"] for box in event["detections"]} for event in (before[-1], after[0]))
    assert first == last != set()
    wait_for(lambda: metric(service, "bem_camera_moves_total") >= 1, "the move to be counted")
    assert bem(service, "camera", "reset", "moving").returncode == 0
    assert traffic.through(moving[-1:], partition=4)[0]["state"] != "ready"


def test_learn_asks_before_it_hides_someone_who_moved(service, traffic, frames):
    walking = renamed(frames[:35], "learn")
    (walker, *_) = traffic.through(walking)[-1]["detections"]
    box = ",".join(map(str, walker["box"]))
    asked = bem(service, "camera", "learn", "learn", box)
    assert asked.returncode == 1 and "--yes" in asked.stderr
    assert bem(service, "camera", "learn", "learn", "--yes", box).returncode == 0
    held = [replace(walking[-1], seq=35 + n, ts_ms=7000 + 200 * n) for n in range(10)]
    assert walker["track_id"] not in [box["track_id"] for box in traffic.through(held)[-1]["detections"]]


def test_marks_and_layouts_are_listed_and_undone_from_the_command_line(service, traffic, frames):
    def order(action, *arguments):
        runner = CliRunner(env=environment(service.settings))
        return runner.invoke(main, ["camera", action, "marked", *arguments], catch_exceptions=False)

    (walker, *_) = traffic.through(renamed(frames[:35], "marked"))[-1]["detections"]
    in_shares = order("learn", "0.1,0.2,0.3,0.9")
    assert in_shares.exit_code == 1 and "in pixels" in in_shares.stderr
    assert order("learn", "--yes", "--track", str(walker["track_id"])).stdout == "Done. It is mark 1.\n"
    assert order("marks").stdout.split()[:3] == ["1", "not", "real"]
    assert order("unmark", "1").exit_code == 0 and "no marks" in order("marks").stderr

    zones = {"door": [[0, 0], [0.5, 0], [0.5, 1]]}
    send_command(service.settings, 60, camera_id="marked", action="set_layout", layout={"zones": zones})
    assert tomllib.loads(order("layout").stdout)["cameras"]["marked"]["zones"] == zones
    assert tomllib.loads(order("layout", "--unset").stdout)["cameras"]["marked"]["zones"] == {}


def test_mistaken_commands_are_answered(service, traffic):
    assert "no frame from a camera 'nobody'" in bem(service, "camera", "reset", "nobody").stderr
    assert "four numbers" in bem(service, "camera", "learn", "x", "5,5,1,1").stderr
    values = b"reset please", b'{"command_id": "1", "camera_id": "nobody", "action": "reset"}'
    sent = [traffic.producer.send(service.settings.topics.commands, value, b"nobody") for value in values]
    letter, ack = traffic.outcomes(traffic.ids(sent))
    assert (letter["reason"], ack["status"]) == ("bad_command", "refused")
    huge = json.dumps({"command_id": "x" * 900_000, "camera_id": "nobody", "action": "reset"}).encode()
    sent = [traffic.producer.send(service.settings.topics.commands, huge, b"nobody")]
    assert traffic.outcomes(traffic.ids(sent))[0]["reason"] == "bad_command"


def test_tail_filters_by_camera_class_and_topic(service, streets):
    def tail(*arguments):
        done = bem(service, "tail", "--from-start", "--count", "2", *arguments)
        return [json.loads(line) for line in done.stdout.splitlines()]

    assert tail("--camera", "street-1") == by_camera(streets[1])["street-1"][:2]
    found = tail("--topic", "objects", "--camera", "street-*", "--class", "Person")
    assert [(message["type"], message["label"]) for message in found] == [("arrived", "person")] * 2
    assert "choose detections" in bem(service, "tail", "--topic", "frames").stderr
