"""Seeded faults against real Kafka and a Ray cluster of four nodes, then an audit of the topics.

python -m tests.service.chaos --faults 33 --seconds 130
"""

import json
import random
import subprocess
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import ExitStack, closing, suppress
from itertools import cycle, islice
from pathlib import Path
from unittest.mock import patch

import click
import psutil

from bem_actors.kafka import clients
from bem_actors.kafka.topics import ensure_topics, topic_ids
from bem_actors.supervision.cluster import environment, private_home, stay_on_loopback
from bem_cli.broker import Broker
from bem_schemas import Command
from tests.detectors.models import real_model
from tests.service.traffic import (
    WARM,
    Traffic,
    actors,
    alive,
    by_camera,
    interleaved,
    street,
    without_service,
)
from tests.support import RunningService, free_port, isolated_settings, wait_for

FAULTS = (
    *("kill-source", "kill-detector", "kill-memory", "kill-sink", "kill-node", "kill-service"),
    *("kill-broker", "freeze-sink", "freeze-source", "freeze-detector", "rebalance"),
    *("delete-frames", "delete-commands"),
)
NEAR_FRAMES = 10
# Ray kills a replaced actor that stays frozen after 5 s, which would leave nothing to wake.
SYSTEM = {"worker_niceness": 0, "kill_worker_timeout_milliseconds": 20_000, "enable_worker_prestart": False}


class LocalCluster:
    """Ray nodes on loopback. The first is the head."""

    def __init__(self, stack, folder):
        stay_on_loopback()
        from ray.cluster_utils import Cluster

        self._cluster, self._folder = Cluster(), folder
        stack.callback(self._cluster.shutdown)

    @property
    def address(self):
        return self._cluster.address

    def add_node(self, cores=1):
        """Its raylet, of which its actors are children."""
        with environment(private_home(self._folder)):
            head = {} if self._cluster.head_node else {"_system_config": dict(SYSTEM)}
            node = self._cluster.add_node(
                num_cpus=cores, include_dashboard=False, object_store_memory=2**28, **head
            )
        return raylet_of(node)

    def kill_node(self, chance):
        node = chance.choice(sorted(self._cluster.worker_nodes, key=lambda node: node.node_id))
        for process in [raylet_of(node), *raylet_of(node).children(recursive=True)]:
            with suppress(psutil.Error):
                process.kill()
        self._cluster.remove_node(node, allow_graceful=False)


def raylet_of(node):
    return psutil.Process(node.all_processes["raylet"][0].process.pid)


class World:
    """The broker, the cluster and one or two services. It signals only processes that it started."""

    def __init__(self, stack, folder, seed, nodes=3, **changes):
        self.stack, self.folder, self.random = stack, folder, random.Random(seed)
        self.broker = stack.enter_context(Broker(folder=folder / "kafka"))
        self.cluster = LocalCluster(stack, folder)
        self.head = self.cluster.add_node(cores=0)
        for _ in range(nodes):
            self.add_node()
        self.settings = isolated_settings(self.broker, ray_address=self.cluster.address, **changes)
        self.service, self.second, self.frozen = self.start(self.settings), None, []
        stack.callback(self.wake)

    def add_node(self):
        self.cluster.add_node()

    def kill_node(self):
        self.cluster.kill_node(self.random)

    def start(self, settings):
        return self.stack.enter_context(RunningService(settings))

    def inject(self, fault):
        action, _, target = fault.partition("-")
        if fault == "rebalance" and self.second:
            assert self.second.stop() == 0
            self.second = None
        elif fault == "rebalance":
            other = {"metrics_port": free_port(), "detectors": 1, "lanes": 1}
            self.second = self.start(self.settings.model_copy(update=other))
        elif action == "delete":
            with closing(clients.admin(self.settings)) as admin:
                name = getattr(self.settings.topics, target)
                before = topic_ids(admin, self.settings)[name]
                admin.delete_topics([name])
                wait_for(lambda: topic_ids(admin, self.settings).get(name) != before, "the topic to go")
            ensure_topics(self.settings)
        elif target == "service":
            self.service.process.kill()
            self.service.process.wait()
            self.service = self.start(self.settings)
        elif target == "broker":
            self.broker.process.kill()
            self.broker.__exit__()
            wait_for(lambda: not self.service.ready(), "the service to miss Kafka")
            # As Compose's broker restarts, which can leave a transaction hanging.
            with patch("bem_cli.broker.server._end_last_session"):
                self.broker = self.stack.enter_context(Broker(self.broker.port, self.folder / "kafka"))
        elif target == "node":
            self.kill_node()
            self.add_node()
        else:
            before = wait_for(lambda: actors(target.title()), f"a {target}")
            victim = self.random.choice(before)
            if action == "kill":
                victim.kill()
            else:
                victim.suspend()
                self.frozen.append(victim)
            wait_for(lambda: set(actors(target.title())) - set(before), f"a new {target}")

    def wake(self):
        """True if a frozen process was still there to be woken. Ray may have killed it by now."""
        woken = False
        for process in filter(alive, self.frozen):
            with suppress(psutil.Error):
                process.resume()
                woken = True
        self.frozen.clear()
        return woken


def wait_for_events(traffic, frames):
    def arrived():
        while traffic.poll(20):
            pass
        seen = {(event["camera_id"], event["seq"]) for event in traffic.events}
        return all((frame.camera_id, frame.seq) in seen for frame in frames)

    wait_for(arrived, f"the events of {len(frames)} frames")


def send_command(traffic, command_id, camera_id):
    """Learns a corner in which nobody walks. Returns the id of its answer."""
    command = Command(command_id=command_id, camera_id=camera_id, action="learn", box=(0, 0, 32, 32))
    topic = traffic.settings.topics.commands
    traffic.producer.send(topic, command.model_dump_json().encode(), camera_id.encode()).get(300)
    return f"command/{command_id}"


def run(world, frames, faults):
    """Each fault strikes while frames and a command are in flight. Returns the seconds to recover."""
    cameras = len({frame.camera_id for frame in frames})
    share = len(frames) // len(faults)
    recoveries = defaultdict(list)
    with Traffic(world.settings) as traffic:
        for number, fault in enumerate(faults):
            due = frames[number * share : (number + 1) * share if number + 1 < len(faults) else None]
            before, after = due[:-cameras], due[-cameras:]
            traffic.send(before)
            wait_for_events(traffic, before[: world.random.randint(1, len(before) // 4)])
            command = send_command(traffic, str(number), world.random.choice(before).camera_id)
            # What is unread in a topic goes with it, through no fault of the service.
            if fault == "delete-frames":
                wait_for_events(traffic, before)
            elif fault == "delete-commands":
                traffic.outcomes([command])
            struck = time.monotonic()
            world.inject(fault)
            traffic.send(after)
            wait_for_events(traffic, after)
            traffic.outcomes([command])
            recoveries[fault].append(round(time.monotonic() - struck, 1))
            assert not any(actors(kind, world.head.pid) for kind in ("Source", "Memory", "Sink")), (
                "on the head"
            )
            woken = world.wake()
            wait_for(world.service.ready, "the service to be ready")
            print(f"{number + 1:3} {fault}: {recoveries[fault][-1]} s{', woken' * woken}", flush=True)
    return dict(recoveries)


def committed(settings, topic):
    """Read by kcat, which shares no code with the service."""
    command = ["kcat", "-C", "-e", "-q", "-b", settings.bootstrap, "-t", topic]
    lines = subprocess.check_output([*command, "-X", "isolation.level=read_committed"], timeout=300)
    return [json.loads(line) for line in lines.splitlines()]


def arrivals_again(events, objects, calm_objects):
    """Arrivals of someone who was just tracked there under another id, unless the calm run has them too."""
    frames = {(event["camera_id"], event["seq"]): event["detections"] for event in events}
    arrivals = [message for message in objects if message["type"] == "arrived"]
    arrived_at = {(arrival["camera_id"], arrival["track_id"]): arrival["seq"] for arrival in arrivals}

    def alike(arrival, other):
        near = (
            other["camera_id"] == arrival["camera_id"] and abs(other["seq"] - arrival["seq"]) <= NEAR_FRAMES
        )
        return near and other["type"] == "arrived" and overlap(other["box"], arrival["box"]) > 0

    def takes_over(arrival):
        """Another track, which had arrived, was last seen just before at the place where this one begins."""
        camera, seq, track = arrival["camera_id"], arrival["seq"], arrival["track_id"]
        seen = defaultdict(list)
        for near in range(seq - 2 * NEAR_FRAMES, seq + NEAR_FRAMES):
            for box in frames.get((camera, near), ()):
                seen[box["track_id"]].append((near, box["box"]))
        began, first_box = min(seen.pop(track, []), default=(seq, arrival["box"]))
        return any(
            arrived_at.get((camera, other), seq) < began
            and boxes[-1][0] <= began
            and overlap(boxes[-1][1], first_box) > 0
            for other, boxes in seen.items()
        )

    return [a for a in arrivals if takes_over(a) and not any(alike(a, calm) for calm in calm_objects)]


def overlap(a, b):
    return max(min(a[2], b[2]) - max(a[0], b[0]), 0) * max(min(a[3], b[3]) - max(a[1], b[1]), 0)


def count_kept(events, posters):
    """Leaves out the poster during the warm-up, which the extra full pass after a fault can shorten."""

    def is_poster(camera, box):
        return all(abs(edge - known) < 10 for edge, known in zip(box, posters[camera], strict=True))

    return sum(
        event["seq"] >= WARM or not is_poster(event["camera_id"], kept["box"])
        for event in events
        for kept in event["detections"]
    )


def audit(settings, frames, commands):
    """Raises AssertionError at a broken guarantee. Returns the counts, with faults and without."""
    events = committed(settings, settings.topics.detections)
    assert committed(settings, settings.topics.dead_letters) == []
    sent = by_camera({"camera_id": frame.camera_id, "seq": frame.seq} for frame in frames)
    got = by_camera(events)
    for camera in sent:
        assert [event["seq"] for event in got[camera]] == [frame["seq"] for frame in sent[camera]], camera
    assert len(events) == len(frames)
    objects = committed(settings, settings.topics.objects)
    ids = [message["event_id"] for message in events + objects]
    assert len(set(ids)) == len(ids), "an event_id came twice"
    assert [m["command_id"] for m in objects if "command_id" in m] == [str(n) for n in range(commands)]
    arrivals = Counter((m["camera_id"], m["track_id"]) for m in objects if m["type"] == "arrived")
    assert set(arrivals.values()) == {1}, arrivals
    calm = without_service(settings, frames)
    calm_objects = [message.model_dump() for outcome in calm for message in outcome.objects]
    again = arrivals_again(events, objects, calm_objects)
    assert not again, f"These arrived again under a new id: {again}"
    calm_events = [outcome.event.model_dump() for outcome in calm]
    posters = {
        e["camera_id"]: b["box"] for e in calm_events for b in e["suppressed"] if b["reason"] == "background"
    }
    counts = {
        "kept": (count_kept(events, posters), count_kept(calm_events, posters)),
        "arrivals": (len(arrivals), sum(m.type == "arrived" for outcome in calm for m in outcome.objects)),
    }
    print(f"{len(events)} frames, each once and in order. With faults and without: {counts}", flush=True)
    for with_faults, without in counts.values():
        assert abs(with_faults - without) <= 0.02 * without, counts
    return counts


@click.command()
@click.option("--faults", default=33, help="How many; every kind comes once before any comes again.")
@click.option("--only", multiple=True, type=click.Choice(FAULTS), help="The kinds to draw from.")
@click.option("--seconds", default=130, help="Of footage from each camera, at 5 frames a second.")
@click.option("--cameras", default=8)
@click.option("--lanes", default=2)
@click.option("--seed", default=0)
@click.option("--hang-s", default=10.0)
@click.option("--apart", is_flag=True, help="Walkers never meet. In a short run 2% means every arrival.")
def main(faults, only, seconds, cameras, lanes, seed, hang_s, apart):
    frames = interleaved(street(f"camera-{n}", seconds, seed + n, apart=apart) for n in range(cameras))
    kinds = random.Random(seed).sample(only or FAULTS, len(only or FAULTS))
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="bem-chaos-")))
        sizes = {"imgsz": 320, "lanes": lanes, "detectors": lanes, "hang_s": hang_s}
        # These cameras wait for each recovery, as no real one does.
        world = World(stack, folder, seed, model=real_model(), offline_s=3600, **sizes)
        print("Seconds to recover:", run(world, frames, list(islice(cycle(kinds), faults))))
        audit(world.settings, frames, commands=faults)
    print("Passed")


if __name__ == "__main__":
    main()
