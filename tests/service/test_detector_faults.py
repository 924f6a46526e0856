"""A bad frame costs that frame; a bad device stops the service and costs none."""

import sys
from dataclasses import replace

import pytest

from tests.service.traffic import Traffic, metric, street
from tests.support import RunningService, wait_for


@pytest.fixture(scope="module")
def service(small, tmp_path_factory):
    settings, broken = small(full_frames=True), tmp_path_factory.mktemp("device") / "broken"
    command = [sys.executable, "-m", "tests.service.faulty", broken]
    with Traffic(settings) as traffic, RunningService(settings, command) as service:
        service.traffic, service.broken = traffic, broken
        yield service


def cued(camera_id, cues):
    frames = street(camera_id, seconds=len(cues), fps=1)
    return [replace(frame, image=frame.image + cue) for frame, cue in zip(frames, cues, strict=True)]


def test_a_stall_pauses_the_lane_and_restarts_nothing(service):
    events = service.traffic.through(cued("stall", [b"", b"stall", *[b""] * 20]))
    assert [event["seq"] for event in events] == list(range(22))
    assert metric(service, "bem_restarts_total") == 0
    assert "rejoins" not in service.log()


def test_running_out_of_memory_makes_batches_smaller(service):
    assert all("detections" in event for event in service.traffic.through(cued("heavy", [b"heavy"] * 30)))
    wait_for(lambda: "ran out of memory" in service.log(), "the log line")
    assert metric(service, "bem_restarts_total") == 0


def test_only_the_frames_at_fault_are_dead_lettered(service):
    outcomes = service.traffic.through(cued("poison", [b"", b"crash", b"", b"refuse", b""]))
    assert [outcome.get("reason") for outcome in outcomes] == [
        None,
        "crashes_detector",
        None,
        "corrupt",
        None,
    ]


def test_a_broken_device_stops_the_service_and_discards_nothing(service):
    service.broken.touch()
    ids = service.traffic.send(cued("unlucky", [b""] * 5))
    assert service.process.wait(300) == 1
    assert "failed 4 times in a row" in service.log() and "fallen off the bus" in service.log()
    service.traffic.poll(1000)
    assert not service.traffic.by_id.keys() & ids
