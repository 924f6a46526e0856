"""A bad frame costs that frame; a bad device stops the service and costs none."""

import sys
import uuid
from contextlib import contextmanager
from dataclasses import replace

import pytest

from tests.service.traffic import Traffic, metric, street
from tests.support import RunningService, wait_for


@contextmanager
def faulty_service(settings, broken):
    command = [sys.executable, "-m", "tests.service.faulty", broken]
    with Traffic(settings) as traffic, RunningService(settings, command) as service:
        service.traffic = traffic
        yield service


@pytest.fixture(scope="module")
def service(small, tmp_path_factory):
    with faulty_service(small(method="paper"), tmp_path_factory.mktemp("device") / "broken") as service:
        yield service


def restarts(service):
    """Once everything before has been counted: metrics reach the supervisor in order."""
    camera = uuid.uuid4().hex
    service.traffic.through(cued(camera, [b""]))
    wait_for(lambda: metric(service, "bem_frames_total", camera=camera), "the count")
    return metric(service, "bem_restarts_total", actor="lane"), service.log().count("rejoins")


def cued(camera_id, cues):
    frames = street(camera_id, seconds=len(cues), fps=1)
    return [replace(frame, image=frame.image + cue) for frame, cue in zip(frames, cues, strict=True)]


def test_a_stall_pauses_the_lane_and_restarts_nothing(service):
    before = restarts(service)
    events = service.traffic.through(cued("stall", [b"", b"stall", *[b""] * 20]))
    assert [event["seq"] for event in events] == list(range(22))
    assert restarts(service) == before


def test_a_warning_of_the_model_reaches_the_log_of_the_service(service):
    assert "detections" in service.traffic.through(cued("warm", [b"warn"]))[0]
    wait_for(lambda: "the device is running hot" in service.log(), "the log line")


def test_only_the_frames_at_fault_are_dead_lettered(service):
    assert service.traffic.through(cued("unreadable", [b"refuse"]))[0]["reason"] == "corrupt"
    outcomes = service.traffic.through(cued("poison", [b"crash", b"", b"refuse", b""]))
    assert [outcome.get("reason") for outcome in outcomes] == ["crashes_detector", None, "corrupt", None]


def test_truncated_frames_and_errors_in_the_method_restart_nothing(service):
    before, frames = restarts(service), cued("flawed", [b"", b"garble", *[b""] * 8])
    frames[2:8] = [replace(frame, image=frame.image[:5000]) for frame in frames[2:8]]
    reasons = [outcome.get("reason") for outcome in service.traffic.through(frames)]
    assert reasons == [None, "internal_error", *["corrupt"] * 6, None, None]
    assert restarts(service) == before
    assert "Camera 'flawed': its method failed" in service.log()


def test_a_broken_device_stops_the_service_and_discards_nothing(small, tmp_path):
    with faulty_service(small(), tmp_path / "broken") as service:
        # With the gate on, later frames build on one that the detector refuses, and are replayed without it.
        outcomes = service.traffic.through(cued("gated", [b"", b"", b"refuse", b""]))
        assert [outcome.get("reason") for outcome in outcomes] == [None, None, "corrupt", None]
        (tmp_path / "broken").touch()
        ids = service.traffic.send(cued("unlucky", [b""] * 5))
        assert service.process.wait(300) == 1
        assert "failed 4 times in a row" in service.log() and "fallen off the bus" in service.log()
        service.traffic.poll(1000)
        assert not service.traffic.by_id.keys() & ids
