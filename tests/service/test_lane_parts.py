"""Faults that cannot be set off from outside a running service. The lane's parts run in this process."""

import json
import os
import time
from contextlib import closing, suppress
from types import SimpleNamespace

import numpy as np
import pytest
from kafka.structs import ConsumerGroupMetadata

from bem.camera import Camera
from bem.detectors.load import load_detector
from bem.gate import Gate
from bem_actors.actors import memory
from bem_actors.actors.sink import SinkActor
from bem_actors.kafka import clients
from bem_actors.kafka.frames import InputRecord
from bem_actors.kafka.state import StateReader
from bem_actors.kafka.topics import ensure_topics
from bem_actors.lane import hosted_camera, status
from bem_actors.lane.backlog import Backlog
from bem_actors.lane.batch import CameraKey, LaneBatch, Observe
from bem_actors.lane.batcher import Batcher
from bem_actors.lane.consumer import LaneConsumer, StaleAssignment
from bem_actors.lane.hosted_camera import HostedCamera, MemoryOutput
from bem_actors.lane.poison_pills import PoisonPills
from bem_actors.lane.registry import CameraRegistry
from bem_actors.lane.watermarks import Watermarks
from tests.service.traffic import jpeg, street
from tests.support import isolated_settings, wait_for

KEY = CameraKey(0, "gate")


@pytest.fixture(scope="module")
def detector(small):
    return load_detector(small())


def failing_on(method, seqs):
    def fails(self, frame, *arguments):
        if frame.seq in seqs:
            raise ZeroDivisionError("a fault of ours")
        return method(self, frame, *arguments)

    return fails


def test_state_of_any_size_fits_a_topic_with_kafkas_default_limit(small, detector, monkeypatch):
    settings, restored = small(), []
    with closing(clients.admin(settings)) as admin:
        by_hand = {"num_partitions": 8, "configs": {"cleanup.policy": "compact"}}
        admin.create_topics({settings.topics.state: by_hand}, wait_for_metadata=True)
    ensure_topics(settings)
    monkeypatch.setattr(Camera, "restore", lambda _, parts: restored.append(parts) or [])
    with (
        closing(SinkActor(settings, settings.group)) as sink,
        closing(StateReader(settings, owns=[0])) as state,
    ):
        sink.begin()
        camera = HostedCamera(KEY, settings, detector.info, detector.detect)
        for number, size in enumerate([3_500_000, 1_200_000, 10]):
            parts, out = {"prototypes": os.urandom(size), "tracks": b"small"}, MemoryOutput()
            monkeypatch.setattr(Camera, "snapshot", lambda *_, busy, parts=parts: parts)
            camera.save(True, out)
            sink.commit(range(number, number + 1), {}, ConsumerGroupMetadata(settings.group), out.records)
            state.expire()
            camera = HostedCamera(KEY, settings, detector.info, detector.detect)
            camera.restore(state.chunks(*KEY), out)
            assert restored[-1] == parts


def test_errors_in_a_cameras_gate_and_method_cost_only_its_frames_and_state(small, detector, monkeypatch):
    settings = small(batch_size=1)
    ensure_topics(settings)
    monkeypatch.setattr(Gate, "look", failing_on(Gate.look, {2}))
    monkeypatch.setattr(Camera, "update", failing_on(Camera.update, {5, 10, 11, 12}))
    camera, out, backlog = (
        HostedCamera(KEY, settings, detector.info, detector.detect),
        MemoryOutput(),
        Backlog(2**30),
    )
    with closing(StateReader(settings)) as state:
        registry = CameraRegistry(settings, detector.info, state, 1, Watermarks([0]))
        batcher = Batcher(settings, registry, PoisonPills())
        for frame in street("gate", seconds=4):
            backlog.add(InputRecord("frames", 0, frame.seq, frame.ts_ms, b"gate", frame.image))
            batcher.fill(batch := LaneBatch(frame.seq), backlog)
            out.records += batch.output
            outputs = detector.detect(list(batch.requests.values())) or [None]
            for step in batch.steps.get(0, ()):
                if isinstance(step, Observe):
                    camera.observe(step.gate_result, outputs[0], out)
            camera.save(True, out)
            registry.request_full_passes(out.metrics.need_full_pass)
            out.metrics.need_full_pass.clear()

    def messages(topic):
        return [json.loads(record.value) for record in out.records if record.topic == topic]

    letters, lost = messages(settings.topics.dead_letters), [2, 5, 10, 11, 12]
    assert [(letter["event_id"], letter["reason"]) for letter in letters] == [
        (f"frames/0/{n}", "internal_error") for n in lost
    ]
    assert [event["seq"] for event in messages(settings.topics.detections)] == [
        n for n in range(20) if n not in lost
    ]
    assert out.metrics.counts["state_set_aside", "error"] == 1


def test_batches_grow_while_all_frames_are_late_and_one_fresh_frame_shortens_them(small, detector):
    settings, backlog = small(full_frames=True, imgsz=256), Backlog(2**30)
    ensure_topics(settings)
    picture, now_ms = jpeg(np.zeros((64, 64, 3), np.uint8)), round(1000 * time.time())
    for offset in range(300):
        backlog.add(InputRecord("frames", 0, offset, now_ms - 60_000, b"late", picture))
    with closing(StateReader(settings)) as state:
        registry = CameraRegistry(settings, detector.info, state, 1, Watermarks([0, 1]))
        batcher = Batcher(settings, registry, PoisonPills())
        for _ in range(50):
            batcher.learn_speed(round(15.5 * 256**2), 1)

        def frames_in_next_batch():
            batcher.fill(batch := LaneBatch(0), backlog)
            return len(batch.requests)

        sizes = [frames_in_next_batch() for _ in range(20)]
        assert sizes == sorted(sizes) and (sizes[0], sizes[-2], sizes[-1]) == (4, 16, 16)
        # It is dated ahead, so that it is fresh however slowly this runs.
        backlog.add(InputRecord("frames", 1, 0, now_ms + 600_000, b"live", picture))
        assert [frames_in_next_batch() for _ in range(3)] == [4, 5, 5]


def test_cameras_that_start_together_take_turns_at_full_passes_and_at_storing_scenes(
    small, detector, monkeypatch
):
    settings, cameras = small(), [f"camera {n}".encode() for n in range(60)]
    ensure_topics(settings)
    monkeypatch.setattr(hosted_camera, "STATE_BYTES_IN_A_BATCH", 100_000)
    monkeypatch.setattr(memory, "compute_in_turn", lambda: None)
    monkeypatch.setattr(memory.ray, "get", lambda outputs: outputs)
    actor, backlog, output = memory.MemoryActor(settings, detector.info), Backlog(2**30), None
    picture, full_passes, scenes = street("any", seconds=0.2)[0].image, [], []
    with closing(StateReader(settings)) as state:
        registry = CameraRegistry(settings, detector.info, state, 1, Watermarks([0]))
        batcher = Batcher(settings, registry, PoisonPills())
        batcher.learn_speed(2**50, 1)
        for turn in range(20):
            for number, camera in enumerate(cameras):
                backlog.add(
                    InputRecord("frames", 0, turn * len(cameras) + number, turn * 100, camera, picture)
                )
            batcher.fill(batch := LaneBatch(turn), backlog)
            output = output or detector.detect(list(batch.requests.values())[:1])
            records, _ = actor.apply(batch.steps[0], [output * len(batch.requests)], None)
            full_passes.append(len(batch.requests))
            scenes.append([record for record in records if record.key.startswith(b"prototypes/")])
    assert full_passes[0] == len(cameras) and max(full_passes[1:]) < len(cameras) / 2
    assert all(sum(len(record.value) for record in stored[:-1]) < 100_000 for stored in scenes)
    assert len({record.key for stored in scenes for record in stored}) == len(cameras)


def test_a_lane_does_not_settle_for_the_partitions_of_its_predecessor(broker):
    settings = isolated_settings(broker, partitions=2)
    ensure_topics(settings)
    with closing(LaneConsumer(settings, "lane")) as crashed:
        assert crashed.join() == [0, 1]
    with closing(clients.admin(settings)) as admin:
        admin.create_partitions({settings.topics.frames: 3})
        wait_for(lambda: ensure_topics(settings) == 3, "the new partition")
    with closing(LaneConsumer(settings, "lane")) as successor:
        with suppress(StaleAssignment):  # unless the predecessor's session has run out meanwhile
            assert successor.join() == [0, 1, 2]
        successor.leave()
    with closing(LaneConsumer(settings, "lane")) as rejoined:
        assert rejoined.join() == [0, 1, 2]


def test_a_detector_that_a_lane_excluded_is_taken_back_if_it_is_still_there(monkeypatch):
    lane = status.LaneStatus()
    lane.set_detectors({"one": 1, "two": 2})
    monkeypatch.setattr(status, "EXCLUDE_S", 1000)
    lane.exclude("one")
    assert lane.detectors() == {"two": 2}
    later = time.monotonic() + 1001
    monkeypatch.setattr(status, "time", SimpleNamespace(monotonic=lambda: later))
    assert lane.detectors() == {"one": 1, "two": 2}
