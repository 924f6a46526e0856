"""What a camera keeps when the service stops, and what happens to frames that wait."""

import os
import signal
import subprocess
import time
from contextlib import closing
from dataclasses import replace

import cv2
import numpy as np
import psutil
from kafka import TopicPartition

from bem_actors.kafka import clients
from bem_actors.kafka.state import state_key
from tests.service.traffic import WARM, Traffic, alive, jpeg, metric, samples, street
from tests.support import BEM, environment, wait_for


def poster(event):
    return [np.array(box["box"]) for box in event["suppressed"] if box["reason"] == "background"]


def stop(service, send):
    """Returns the exit status, once every process of the service has gone."""
    family = psutil.Process(service.process.pid).children(recursive=True)
    send(service.process.pid)
    status = service.process.wait(300)
    wait_for(lambda: not any(map(alive, family)), "the service's processes to end", limit_s=30)
    return status


def test_a_restart_loses_neither_memory_nor_frames(small, run_service):
    settings = small()
    gate, damaged = street("gate", seconds=34), street("damaged", seconds=34, seed=1)
    with Traffic(settings) as traffic:
        first = run_service(settings)
        before = traffic.through(gate[:WARM], partition=0)
        assert poster(traffic.through(damaged[:WARM], partition=1)[-1])
        in_flight = traffic.send(street("busy", seconds=20), partition=2)
        assert stop(first, lambda pid: os.killpg(pid, signal.SIGINT)) == 0  # as a terminal's Ctrl-C

        key = state_key(b"prototypes", "damaged")
        traffic.producer.send(settings.topics.state, b"BEM\x01 not what was stored", key, partition=1).get(60)
        lost = traffic.send(gate[:3], partition=5)
        with closing(clients.admin(settings)) as admin:
            admin.delete_records({TopicPartition(settings.topics.frames, 5): 3})
        second = run_service(settings)

        picture = cv2.imdecode(np.frombuffer(gate[WARM].image, np.uint8), cv2.IMREAD_COLOR)
        larger = replace(gate[WARM], image=jpeg(cv2.resize(picture, (1280, 960))))
        (after,) = traffic.through([larger], partition=0)
        assert after["state"] == "ready"
        assert np.abs(poster(after)[0] / 2 - poster(before[-1])[0]).max() < 10
        hidden_id = before[-1]["suppressed"][0]["hidden_id"]
        assert hidden_id and after["suppressed"][0]["hidden_id"] == hidden_id

        assert traffic.through(damaged[WARM : WARM + 1], partition=1)[0]["state"] != "ready"
        wait_for(lambda: metric(second, "bem_state_set_aside_total", reason="damaged") == 1, "the metric")
        assert "Camera 'damaged': its stored 'prototypes' was set aside" in second.log()

        (letter,) = traffic.outcomes(lost[:1])
        assert (letter["reason"], letter["count"]) == ("expired", 3)
        traffic.outcomes(in_flight)
        assert [event["event_id"] for event in traffic.events if event["camera_id"] == "busy"] == in_flight
        assert stop(second, lambda pid: os.kill(pid, signal.SIGTERM)) == 0


def test_limits_idle_cameras_and_new_partitions(small, run_service):
    settings = small(idle_s=2, forget_s=4, max_cameras=3, max_lag_s=600, partitions=2)
    frames = street("gate", seconds=34)
    with Traffic(settings) as traffic:
        crowd = traffic.send((replace(frames[0], camera_id=f"c{n}") for n in range(4)), partition=0)
        old = traffic.send(frames[:2], partition=1, timestamp_ms=int(time.time() - 900) * 1000)
        service = run_service(settings)
        assert [outcome.get("reason") for outcome in traffic.outcomes(crowd)] == [None] * 3 + [
            "too_many_cameras"
        ]
        assert [letter["reason"] for letter in traffic.outcomes(old)] == ["skipped"] * 2
        wait_for(lambda: metric(service, "bem_dead_letters_total", reason="skipped") == 2, "the count")

        def emptied():
            return not metric(service, "bem_cameras") and 'camera="' not in service.metrics()

        wait_for(emptied, "idle cameras to leave memory and /metrics")
        assert poster(traffic.through(frames[:WARM], partition=1)[-1])
        wait_for(lambda: samples(service.metrics(), "bem_frames_total"), "the camera's series")
        wait_for(emptied, "the camera to leave")
        assert poster(traffic.through(frames[WARM : WARM + 1], partition=1)[0])

        with closing(clients.admin(settings)) as admin:
            admin.create_partitions({settings.topics.frames: 3})
        wait_for(lambda: len(samples(service.metrics(), "bem_consumer_lag_frames")) == 3, "the new partition")
    with Traffic(settings) as traffic:
        assert poster(traffic.through(frames[WARM + 1 : WARM + 2], partition=2)[0])


def test_a_state_topic_that_is_not_compacted_is_refused(small):
    settings = small()
    with closing(clients.admin(settings)) as admin:
        admin.create_topics([settings.topics.state], wait_for_metadata=True)
    done = subprocess.run(
        [*BEM, "run"], env=environment(settings), capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 1
    assert f"{settings.topics.state} has cleanup.policy=delete" in done.stderr
