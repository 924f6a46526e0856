"""Long measurements that the docs quote: `python -m tests.service.trials`."""

import itertools
import statistics
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import click
import psutil

from bem.detectors.load import load_detector
from bem.pipeline import Pipeline
from bem.simulation import Poster, Scene, demo_scene
from bem_actors.kafka import clients
from bem_actors.kafka.state import state_key
from bem_cli.broker import Broker
from tests.detectors.models import real_model
from tests.service.chaos import World
from tests.service.traffic import Traffic, jpeg, metric, street
from tests.support import RunningService, isolated_settings, wait_for


@contextmanager
def stage(**changes):
    with Broker() as broker, Traffic(isolated_settings(broker, model=real_model(), **changes)) as traffic:
        traffic.broker = broker
        yield traffic


def usage(*roots):
    """CPU seconds and megabytes (PSS) of these processes and all below them, by kind."""
    cpu, memory = Counter(), Counter()
    for root in (psutil.Process(root.process.pid) for root in roots):
        for process in (root, *root.children(recursive=True)):
            with suppress(psutil.Error, IndexError):
                title = (
                    process.cmdline()[0].removeprefix("ray::").partition(".")[0].strip().removesuffix("Actor")
                )
                actor = title in ("Source", "Detector", "Memory", "Sink")
                kind = title if actor else root.name() if process == root else "Ray"
                cpu[kind] += sum(process.cpu_times()[:2])
                memory[kind] += process.memory_full_info().pss / 2**20
    return cpu, memory


def table(values, scale=1, digits=2):
    parts = ", ".join(f"{kind} {value * scale:.{digits}f}" for kind, value in values.items())
    return f"{values.total() * scale:.{digits}f} ({parts})"


def endless(clip, cameras, fps):
    """The cameras in turn, each showing the clip over and over from another starting point."""
    for seq in itertools.count():
        for camera in range(cameras):
            frame = clip[(seq + 7 * camera) % len(clip)]
            yield replace(frame, camera_id=f"camera-{camera}", seq=seq, ts_ms=seq * 1000 // fps)


def encoded(scene, seconds):
    return [replace(frame, image=jpeg(frame.image)) for frame in scene.frames("clip", seconds)]


@click.group()
def main():
    pass


@main.command()
@click.option("--minutes", default=30)
@click.option("--cameras", default=8, help="How many send at a time, each at 5 frames a second.")
@click.option("--stay-s", default=80, help="How long a camera sends before a new one takes its place.")
def soak(minutes, cameras, stay_s):
    """Show the service's memory while cameras come and go."""
    clip, fps = encoded(demo_scene(0, size=(320, 240), seconds=30), 36), 5
    frames = endless(clip, cameras, fps)
    with stage(imgsz=320, idle_s=30, forget_s=60) as traffic, RunningService(traffic.settings) as service:
        began, seen = time.monotonic(), set()
        for second in range(1, 60 * minutes + 1):
            for number, frame in enumerate(itertools.islice(frames, cameras * fps)):
                turn = (second + number % cameras * stay_s // cameras) // stay_s
                seen.add(camera_id := f"{frame.camera_id}-{turn}")
                traffic.post(replace(frame, camera_id=camera_id))
            time.sleep(max(began + second - time.monotonic(), 0))
            if second % 60 == 0:
                names = ("cameras", "consumer_lag_frames", "restarts_total", "dead_letters_total")
                counts = ", ".join(f"{name} {metric(service, f'bem_{name}'):.0f}" for name in names)
                memory = table(usage(service)[1], digits=0)
                print(f"{second // 60:2} min: seen {len(seen)}, {counts}, MB {memory}", flush=True)


@main.command()
@click.option("--cameras", default=200)
def restart(cameras):
    """Start on the state that an hour of frames leaves: one camera's real writes, under every id."""
    clip = street("clip", seconds=120, fps=1)
    with stage() as traffic:
        settings = traffic.settings
        pipeline, writes = Pipeline(settings, load_detector(settings)), []
        frames = endless(clip, cameras=1, fps=1)
        for frame in itertools.islice(frames, 3600):
            list(pipeline.run([frame]))
            writes += pipeline.camera(frame.camera_id).snapshot().items()
        names = {f"camera-{n}": n % settings.partitions for n in range(cameras)}
        with closing(clients.producer(settings, batch_size=2**20, linger_ms=1000)) as producer:
            for part, value in writes:
                for name, partition in names.items():
                    producer.send(
                        settings.topics.state, value, state_key(part.encode(), name), partition=partition
                    )
                producer.flush()
        megabytes = sum(len(value) for _, value in writes) * cameras / 2**20
        print(f"Wrote {len(writes) * cameras} records, {megabytes:.0f} MB", flush=True)
        frame = next(frames)
        ids = traffic.ids([traffic.post(replace(frame, camera_id=c), partition=n) for c, n in names.items()])
        began = time.monotonic()
        with RunningService(settings) as service:
            print(f"Ready after {time.monotonic() - began:.1f} s", flush=True)
            suppressing = sum(bool(event["suppressed"]) for event in traffic.outcomes(ids))
            print(f"After {time.monotonic() - began:.1f} s, {suppressing} first events suppress the poster")
            assert metric(service, "bem_state_set_aside_total") == 0


@main.command()
def scale():
    """The detectors follow the nodes while frames wait, and the load once none do."""
    frames = endless(encoded(demo_scene(0, size=(320, 240), seconds=30), 36), cameras=8, fps=10)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="bem-scale-")))
        world = World(stack, folder, 0, nodes=1, model=real_model(), imgsz=320, full_frames=True)
        traffic, ids = stack.enter_context(Traffic(world.settings)), []

        def wait_for_detectors(count, after, lag):
            def reached():
                waiting = len(ids) - int(metric(world.service, "bem_frames_total"))
                ids.extend(traffic.send(itertools.islice(frames, max(lag - waiting, 0))))
                time.sleep(0.5)
                return metric(world.service, "bem_detectors") == count

            began = time.monotonic()
            wait_for(reached, f"{count} detectors")
            print(f"{after}: {count} detectors after {time.monotonic() - began:.0f} s", flush=True)

        for change, count in ((world.add_node, 2), (world.kill_node, 1), (world.add_node, 2)):
            change()
            wait_for_detectors(count, change.__name__, lag=500)
        wait_for_detectors(1, "no more frames", lag=0)
        assert all("detections" in outcome for outcome in traffic.outcomes(ids))
        print(f"All {len(ids)} frames got an event")


@main.command()
@click.option("--cameras", multiple=True, type=int, default=[20, 200])
@click.option("--rate", default=100, help="Frames a second, from all cameras together.")
@click.option("--seconds", default=30)
@click.option("--still", is_flag=True, help="Nothing moves, so most of the cost is the plumbing's.")
def pace(cameras, rate, seconds, still):
    """At a steady rate: CPU for a frame, memory, latency, and then CPU at rest."""
    scene = Scene(posters=[Poster(300, 300)]) if still else demo_scene(0, seconds=30)
    clip = encoded(scene, 36)
    for count in cameras:
        # The cameras wait for the warm-up. Were they offline then, each would come back with a full pass.
        with stage(offline_s=3600) as traffic, RunningService(traffic.settings) as service:
            frames = endless(clip, count, fps=10)
            warm_up = len(traffic.send(itertools.islice(frames, max(40 * count, 2000))))
            wait_for(lambda: metric(service, "bem_frames_total") == warm_up, "warm-up", 1800)  # noqa: B023
            before = usage(service, traffic.broker)[0]
            delays = _delays(traffic, frames, rate, seconds)
            after, memory = usage(service, traffic.broker)
            cuts = statistics.quantiles(delays, n=100)
            print(f"{count} cameras: CPU ms a frame {table(after - before, 1000 / len(delays))}")
            print(
                f"  MB {table(memory, digits=0)}\n  ms to readable: median {cuts[49]:.0f}, p99 {cuts[98]:.0f}"
            )
            time.sleep(10)
            print(
                f"  % of a core at rest {table(usage(service, traffic.broker)[0] - after, 10, 1)}", flush=True
            )


def _delays(traffic, frames, rate, seconds):
    settings, sent, delays = traffic.settings, {}, []
    with closing(clients.reader(settings, [settings.topics.detections])) as reader:
        began = time.monotonic()
        for number in itertools.count():
            while (wait_s := began + number / rate - time.monotonic()) > 0:
                for records in reader.poll(1000 * wait_s).values():
                    delays += (1000 * (time.monotonic() - sent[r.key].pop(0)) for r in records)
            if len(delays) == rate * seconds:
                return delays
            if number < rate * seconds:
                frame = next(frames)
                sent.setdefault(frame.camera_id.encode(), []).append(time.monotonic())
                traffic.post(frame)


if __name__ == "__main__":
    main()
