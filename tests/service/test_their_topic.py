"""A producer that knows nothing of us: JSON with its own boxes, no key, any partition, a topic of its own.

Some of its cameras die, freeze or turn to junk, and the service is killed among all that.
"""

import base64
import json
import random
import time
from contextlib import ExitStack, closing
from dataclasses import replace
from datetime import UTC, datetime
from itertools import count
from types import SimpleNamespace

import pytest

from bem.errors import BemError
from bem.simulation import Figure, Poster, Scene
from bem_actors.kafka import clients
from bem_actors.kafka.commands import send_command
from bem_actors.kafka.state import StateReader
from bem_actors.kafka.topic_checks import topic_settings
from bem_actors.kafka.topics import ensure_topics, partition_counts
from tests.service.traffic import WARM, Traffic, actors, by_camera, jpeg, metric, samples
from tests.support import RunningService, isolated_settings, wait_for

FIELDS = {"picture": "frame.jpeg", "camera": "sensor", "time": "at", "boxes": "found"}
THEIR_CONFIG = {"retention.ms": "3600000", "max.message.bytes": "500000"}
SCENE = Scene(fps=5, figures=[Figure([(0.2, 340, 440), (2, 100, 440)], fidget=6)], posters=[Poster(470, 216)])
"""Someone walks to the door and stays there."""
DOOR = [[0, 0.5], [0.3, 0.5], [0.3, 1], [0, 1]]
HEALTH = ("offline", "frozen", "online")


def found(frame):
    """Their detector takes the poster for a person too."""
    return [{"label": "person", "score": 0.9, "box": list(truth.box)} for truth in SCENE.truth(frame.seq)]


class Producer:
    def __init__(self, traffic):
        self._traffic, self._chance = traffic, random.Random(0)

    def send(self, frames, boxes=found, **options):
        def post(frame):
            message = {
                "sensor": frame.camera_id,
                "at": datetime.fromtimestamp(1_767_268_800 + frame.ts_ms / 1000, UTC).isoformat(),
                "frame": {"jpeg": base64.b64encode(frame.image).decode()},
                "found": boxes(frame),
            }
            value, partition = json.dumps(message).encode(), self._chance.randrange(3)
            return self._traffic.raw(None, value, partition=partition, **options)

        return self._traffic.ids([post(frame) for frame in frames])


def named(frames, camera_id, step_ms=200):
    return [replace(frame, camera_id=camera_id, ts_ms=frame.seq * step_ms) for frame in frames]


@pytest.fixture(scope="module")
def site(small):
    """After a kill with frames under way. `dies` sent its last frame before that, and `slow` sends seldom."""
    since = datetime.fromtimestamp(time.time() - 600, UTC)
    cameras = {"*": {"zones": {"door": DOOR}}}
    settings = small(frames_json=FIELDS, frames_since=since, cameras=cameras, batch_size=8, offline_s=3600)
    settings.frames_topic = f"their-{settings.group}"
    clip = [replace(frame, image=jpeg(frame.image)) for frame in SCENE.frames("walk", WARM / 5)]
    with ExitStack() as stack:
        admin = stack.enter_context(closing(clients.admin(settings)))
        theirs = {settings.frames_topic: {"num_partitions": 3, "configs": THEIR_CONFIG}}
        admin.create_topics(theirs, wait_for_metadata=True)
        config = topic_settings(admin, theirs)
        traffic = stack.enter_context(Traffic(settings))
        producer = Producer(traffic)
        producer.send(named(clip[:6], "too old"), timestamp_ms=round(time.time() - 1200) * 1000)
        ids = producer.send(named(clip[:15], "dies") + named(clip[:10], "slow", 1_800_000))
        with RunningService(settings) as killed:
            traffic.outcomes(ids)
            wait_for(lambda: metric(killed, "bem_occupancy", camera="dies", zone="door") == 1, "its visitor")
            ids = producer.send(clip[:80])
            traffic.events_of("walk", 1)
            killed.process.kill()
        ids += producer.send(clip[80:])
        service = stack.enter_context(
            RunningService(settings.model_copy(update={"offline_s": 1, "idle_s": 2}))
        )
        sentinels = (f"sentinel {n}" for n in count())
        yield SimpleNamespace(**locals())


def story(site, camera_id):
    return [message["type"] for message in by_camera(site.traffic.objects)[camera_id]]


def wait_for_story(site, camera_id, kind, times=1):
    wait_for(lambda: (site.traffic.poll(20), story(site, camera_id).count(kind))[1] >= times, kind)
    return story(site, camera_id)


def outlast_silence(site):
    """By now, whatever was silent before this call has been silent for long enough."""
    site.producer.send(named(site.clip[:2], sentinel := next(site.sentinels)))
    wait_for_story(site, sentinel, "offline")


def test_each_frame_is_filtered_once_and_in_order_through_a_kill(site):
    site.traffic.outcomes(site.ids)
    events = by_camera(site.traffic.events)["walk"]
    assert [event["event_id"] for event in events] == site.ids
    assert [event["ts_ms"] for event in events] == [1_767_268_800_000 + frame.ts_ms for frame in site.clip]
    (visitor,), (poster,) = events[-1]["detections"], events[-1]["suppressed"]
    assert sorted([visitor["box"], poster["box"]]) == sorted(box["box"] for box in found(site.clip[-1]))
    assert (visitor["zones"], poster["reason"]) == (["door"], "background")
    assert "too old" not in by_camera(site.traffic.events)
    # The wait for the service and the backlog after it were no silence.
    told = wait_for_story(site, "walk", "offline")
    assert [kind for kind in told if kind in ("arrived", *HEALTH)] == ["arrived", "offline"]
    assert by_camera(site.traffic.objects)["walk"][told.index("offline")]["frame_id"] == site.ids[-1]


def test_a_camera_that_died_while_the_service_was_down_goes_offline_once(site):
    assert wait_for_story(site, "dies", "left") == ["arrived", "entered", "offline", "exited", "left"]
    wait_for(lambda: metric(site.service, "bem_camera_offline", camera="dies") == 1, "the metric")
    assert metric(site.service, "bem_occupancy", camera="dies") == 0
    actors("Memory", site.service.process.pid)[0].kill()
    outlast_silence(site)
    assert metric(site.service, "bem_restarts_total") == 1
    assert len(story(site, "dies")) == 5
    site.producer.send(named(site.clip[100:115], "dies"))
    again = [kind for kind in wait_for_story(site, "dies", "left", times=2)[5:] if kind != "settled"]
    assert (again[:2], again[-3:]) == (["online", "arrived"], ["offline", "exited", "left"])
    wait_for(lambda: samples(site.service.metrics(), "bem_occupancy", camera="dies"), "the series")
    wait_for(lambda: metric(site.service, "bem_occupancy", camera="dies") == 0, "the door to be empty")


def test_a_snapshot_camera_stays_occupied_until_it_is_forgotten(site):
    outlast_silence(site)
    assert story(site, "slow") == ["arrived", "hidden", "entered"]
    wait_for(lambda: metric(site.service, "bem_occupancy", camera="slow", zone="door") == 1, "its visitor")
    assert send_command(site.settings, 300, camera_id="slow", action="forget").status == "done"
    assert wait_for_story(site, "slow", "command")[3:] == ["exited", "left", "command"]
    wait_for(lambda: 'camera="slow"' not in site.service.metrics(), "its series to go")
    with closing(StateReader(site.settings)) as state:
        assert not any(state.chunks(n, "slow") or b"slow" in state.healths(n) for n in range(3))


def test_commands_do_not_bring_a_camera_to_life(site):
    outlast_silence(site)
    camera = "sentinel 0"
    with closing(StateReader(site.settings)) as state:
        partition = state.home(camera).partition
        health = state.healths(partition)[camera.encode()]
        for action in ("describe", "set_layout"):
            send_command(site.settings, 300, camera_id=camera, action=action)
        order = {"command_id": "1", "camera_id": "nobody", "action": "describe"}
        sent = site.traffic.producer.send(site.settings.topics.commands, json.dumps(order).encode())
        assert site.traffic.outcomes(site.traffic.ids([sent]))[0]["status"] == "refused"
        state.expire()
        assert state.healths(partition)[camera.encode()] == health
        assert not any(state.chunks(n, "nobody") or state.home("nobody", n) for n in range(3))
    assert [kind for kind in story(site, camera) if kind in HEALTH] == ["offline"]
    assert metric(site.service, "bem_camera_offline", camera=camera) == 1
    assert "nobody" not in site.service.metrics()


def test_a_camera_that_sends_only_junk_goes_offline(site):
    site.producer.send(named(site.clip[:15], "junk"))
    junk = named([replace(site.clip[15], image=b"<html>")], "junk")
    wait_for(
        lambda: (site.producer.send(junk), site.traffic.poll(20), "left" in story(site, "junk"))[2], "left"
    )
    assert {letter["reason"] for letter in by_camera(site.traffic.letters)["junk"]} == {"not_an_image"}


def test_a_camera_that_repeats_one_picture_is_frozen(site):
    stuck = [replace(site.clip[0], camera_id="stuck", ts_ms=20_000 * n) for n in range(6)]
    site.traffic.outcomes(site.producer.send(stuck, boxes=lambda _: None))
    wait_for(lambda: metric(site.service, "bem_camera_frozen", camera="stuck") == 1, "the metric")
    site.producer.send([replace(site.clip[50], camera_id="stuck", ts_ms=120_000)], boxes=lambda _: [])
    assert wait_for_story(site, "stuck", "online") == ["frozen", "online"]
    wait_for(lambda: metric(site.service, "bem_camera_frozen", camera="stuck") == 0, "the metric to clear")


def test_bad_boxes_and_bare_pictures_become_dead_letters(site):
    ids = site.producer.send(named(site.clip[:1], "bad"), boxes=lambda f: [found(f)[0] | {"score": 90}])
    ids += site.traffic.ids([site.traffic.raw(b"bare", site.clip[0].image)])
    boxes, bare = site.traffic.outcomes(ids)
    assert (boxes["reason"], boxes["camera_id"], "`score`" in boxes["detail"]) == ("bad_boxes", "bad", True)
    assert (bare["reason"], "frames_json.picture" in bare["detail"]) == ("not_json", True)


def test_their_topic_is_as_they_made_it(site):
    assert topic_settings(site.admin, site.config) == site.config
    counts = partition_counts(site.admin, site.settings)
    assert counts[site.settings.frames_topic] == counts[site.settings.topics.commands] == 3
    assert f"{site.settings.topic_prefix}.frames" not in site.admin.list_topics()


def test_a_missing_topic_is_named_and_nothing_is_made(broker):
    settings = isolated_settings(broker, frames_topic="misspelt")
    with pytest.raises(BemError, match=r"no topic misspelt \(frames_topic\)"):
        ensure_topics(settings)
    with closing(clients.admin(settings)) as admin:
        assert partition_counts(admin, settings) == {}
