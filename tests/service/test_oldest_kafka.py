"""One service on Kafka 3.0, the oldest that it supports, while others tamper with its topics."""

import subprocess
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

import psutil
import pytest
from kafka import TopicPartition

from bem_actors.actors.sink import SinkActor
from bem_actors.kafka import clients
from bem_actors.kafka.state import StateReader
from bem_actors.kafka.topics import ensure_topics, partition_counts
from bem_cli.broker import Broker
from bem_cli.doctor.checks import examine
from tests.service.traffic import Traffic, actors, by_camera, metric, street
from tests.support import BEM, RunningService, environment, free_port, isolated_settings, read, wait_for

PROTOCOLS = {"listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT"}


@pytest.fixture(scope="module")
def old_broker():
    with Broker(properties=PROTOCOLS, jars=Path(__file__).with_name("kafka-3.0.txt")) as broker:
        yield broker


@pytest.fixture(scope="module")
def service(old_broker, real_small_model):
    settings = isolated_settings(old_broker, model=real_small_model, imgsz=320, partitions=2, lanes=2)
    with RunningService(settings) as service, Traffic(settings) as traffic:
        service.traffic = traffic
        yield service


@pytest.fixture(scope="module")
def frames():
    return street("gate", seconds=6)


def renamed(frames, camera_id):
    return [replace(frame, camera_id=camera_id) for frame in frames]


def bem(settings, *arguments):
    return subprocess.run(
        [*BEM, *arguments], env=environment(settings), capture_output=True, text=True, timeout=300
    )


def kafka_checks(settings):
    results = examine(settings)
    return [next(result for result in results if result.part == part) for part in ("kafka", "topics")]


@contextmanager
def paused(processes):
    for process in processes:
        process.suspend()
    try:
        yield
    finally:
        for process in filter(psutil.Process.is_running, processes):
            process.resume()


def test_publish_run_and_doctor_work(service, frames, tmp_path):
    for frame in frames[:3]:
        (tmp_path / f"{frame.seq}.jpg").write_bytes(frame.image)
    done = bem(service.settings, "publish", f"folder={tmp_path}")
    assert done.returncode == 0, done.stderr
    assert len(service.traffic.events_of("folder", 3)) == 3
    assert [result.verdict for result in kafka_checks(service.settings)] == ["ok", "ok"]


def test_a_topic_that_is_made_again_is_read_from_its_start_under_new_ids(service, frames):
    settings, traffic, frames = service.settings, service.traffic, renamed(frames, "remade")
    traffic.send(frames[:10], partition=1)
    traffic.events_of("remade", 10)
    with paused(actors("Source", service.process.pid)), closing(clients.admin(settings)) as admin:
        admin.delete_topics([settings.topics.frames])
        wait_for(lambda: settings.topics.frames not in partition_counts(admin, settings), "the topic to go")
        with Traffic(settings) as refill:
            refill.send(frames[10:], partition=1)
    assert [event["seq"] for event in traffic.events_of("remade", len(frames))] == list(range(len(frames)))
    ids = [event["event_id"] for event in traffic.events]
    assert len(set(ids)) == len(ids)
    topic, partition, offset = by_camera(traffic.events)["remade"][-1]["event_id"].split("/")
    assert (topic, int(partition), int(offset)) == (settings.topics.frames, 1, len(frames) - 11)


def test_an_open_transaction_on_the_first_partition_of_state_holds_up_no_other_lane(service, frames):
    with closing(
        clients.producer(service.settings, transactional_id="stuck", transaction_timeout_ms=900_000)
    ) as stuck:
        stuck.init_transactions()
        stuck.begin_transaction()
        stuck.send(service.settings.topics.state, b"1 1", b"@home/other", partition=0).get(60)
        service.traffic.send(renamed(frames[:1], "newcomer"), partition=1)
        service.traffic.events_of("newcomer", 1)
        stuck.abort_transaction()


def test_forget_deletes_a_retired_cameras_state_and_series(service, frames):
    settings, traffic, frames = service.settings, service.traffic, renamed(frames, "retired")

    def stored():
        with closing(StateReader(settings, owns=[0, 1])) as state:
            return [bool(state.home("retired", n) or state.chunks(n, "retired")) for n in (0, 1)]

    for partition in (0, 1):
        traffic.send(frames[15 * partition :][:15], partition=partition)
        traffic.events_of("retired", 15 * (partition + 1))
    wait_for(lambda: metric(service, "bem_frames_total", camera="retired") == 30, "its series")
    assert stored() == [True, True]
    assert bem(settings, "camera", "forget", "retired").returncode == 0
    assert stored() == [False, False]
    wait_for(lambda: "retired" not in service.metrics(), "its series to go")
    traffic.send(frames[-1:], partition=1)
    assert traffic.events_of("retired", 31)[-1]["state"] != "ready"
    assert bem(settings, "camera", "reset", "retired").returncode == 0


def test_a_second_group_on_the_same_topics_is_refused(service):
    second = service.settings.model_copy(update={"group": "second", "metrics_port": free_port(), "lanes": 1})
    refusal = f"belong to the group {service.settings.group}"
    done = bem(second, "run")
    assert done.returncode == 1 and refusal in done.stderr and "topic_prefix" in done.stderr
    assert refusal in kafka_checks(second)[1].text


@pytest.mark.parametrize(("end", "seen"), [("commit", ["hanging", "later"]), ("abort", ["later"])])
def test_a_new_sink_ends_a_hanging_transaction_as_it_was_decided(old_broker, end, seen):
    settings = isolated_settings(old_broker)
    ensure_topics(settings)
    topic = settings.topics.dead_letters
    with closing(clients.producer(settings, transactional_id=settings.group)) as crashed:
        crashed.init_transactions()
        crashed.begin_transaction()
        crashed.send(settings.topics.objects, b'"ended"').get(60)
        # This broker takes a write that the coordinator has not heard of, and so sends no marker for.
        crashed._transaction_manager._partitions_in_transaction.add(TopicPartition(topic, 0))
        crashed.send(topic, b'"hanging"').get(60)
        getattr(crashed, f"{end}_transaction")()
    with (
        closing(SinkActor(settings, settings.group)) as sink,
        closing(clients.producer(settings)) as producer,
    ):
        (note,) = sink.begin()
        assert f"hanging on {topic}/0" in note
        producer.send(topic, b'"later"').get(60)
        assert read(settings, topic, len(seen)) == seen
