"""Runs the two sides in turn."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from bem.detectors.devices import device_of
from bem.detectors.weights import find_weights
from bem.media.pictures import measure
from bem.nms.load import load_detector_with_nms
from bem_actors.settings import Settings
from bem_actors.settings.publish import SourceSettings
from bem_cli.bench.h264 import encode_stream
from bem_cli.bench.peer import Peer, own_cores, setups
from bem_cli.bench.peer_worker import PeerSetup, Task
from bem_cli.bench.report import BenchReport, WholeWayReport
from bem_cli.bench.results import agreement
from bem_cli.bench.rtsp import RtspCameras
from bem_cli.bench.stage import time_stage
from bem_cli.bench.workload import Workload


def compare(
    settings: Settings,
    workload: Workload,
    peer_name: str | None,
    detector_only: bool,
    rate: float | None,
    seconds: float,
) -> BenchReport:
    candidates, about = _candidates(settings, peer_name), _about(settings, workload)
    if detector_only:
        _say("Timing the detector stage")
        timing, seen = time_stage(
            load_detector_with_nms(settings, precompile=True), settings, workload.lap(1)
        )
        report = BenchReport(*about, timing)
    else:
        from bem_cli.bench.service import ServiceUnderTest  # needs Ray and Kafka

        _say("Starting Kafka and the service")
        with ExitStack() as stack:
            service = ServiceUnderTest(settings, workload, stack)
            _say(f"Timing {workload.cameras * workload.frames} frames, after as many to warm up")
            timing, seen, looked_at = service.at_top_rate()
            report = BenchReport(*about, timing, looked_at)
            if seconds:
                _say(f"Sending {rate or timing.fps / 2:.0f} frames a second for {seconds:g} s")
                report.paced = service.paced(rate or timing.fps / 2, seconds)
    if not candidates:
        return report
    with _fastest_peer(settings, workload, candidates, report.trials) as (peer, fastest):
        report.peer, theirs = peer.final(fastest)
    report.ratio, report.agreement = report.ours.fps / report.peer.fps, agreement(seen, theirs)
    return report


def compare_whole_way(
    settings: Settings, workload: Workload, peer_name: str | None, seconds: float
) -> WholeWayReport:
    from bem_cli.bench.whole_way import time_whole_way  # needs Ray and Kafka

    candidates = _candidates(settings, peer_name)
    max_fps = settings.publish.caps_for(SourceSettings.model_validate({"source": ""}), live=True).fps
    _say("Encoding the cameras' H.264")
    with ThreadPoolExecutor(len(own_cores())) as threads:
        streams = list(threads.map(encode_stream, workload.clips))
    _say(f"Starting Kafka, the service and the publisher; timing {seconds:g} s, after as many to warm up")
    load = time_whole_way(settings, workload, streams, max_fps, seconds)
    report = WholeWayReport(*_about(settings, workload), load)
    if not candidates:
        return report
    with (
        _fastest_peer(settings, workload, candidates, report.trials) as (peer, fastest),
        RtspCameras(streams, paced=False) as server,
    ):
        sizes = [measure(clip.files[0], settings.max_pixels) for clip in workload.clips]
        cores = peer.cores_for(fastest, [(server.url(n), size) for n, size in enumerate(sizes)], max_fps)
    report.peer, report.peer_cores = fastest.name, sum(islice(cycle(cores), workload.cameras))
    report.ratio = report.peer_cores / sum(load.cores.values())
    return report


def _about(settings: Settings, workload: Workload) -> tuple[str, str, int, int]:
    return Path(settings.model).name, device_of(settings), len(own_cores()), workload.cameras


def _candidates(settings: Settings, peer_name: str | None) -> list[PeerSetup]:
    weights = find_weights(settings)
    candidates = [] if peer_name == "none" else setups(device_of(settings), peer_name)
    if candidates and weights.is_dir():
        _say("Ultralytics cannot run this model, so there is no peer.")
        return []
    return candidates


@contextmanager
def _fastest_peer(
    settings: Settings, workload: Workload, candidates: list[PeerSetup], trials: dict[str, float]
) -> Iterator[tuple[Peer, PeerSetup]]:
    """Fills in `trials`."""
    task = Task(find_weights(settings), settings.imgsz, settings.conf, device_of(settings))
    with TemporaryDirectory(prefix="bem-bench-") as folder:
        peer = Peer(task, workload.lap(1), Path(folder))
        if len(candidates) > 1:
            _say("Trying Ultralytics in each set-up (b: batch, p: processes). A first run exports it.")
            for setup, fps in peer.trials(candidates):
                _say(f"  {setup.name}: {fps:.1f} frames a second")
                trials[setup.name] = fps
        fastest = max(candidates, key=lambda setup: trials.get(setup.name, 0))
        _say(f"Timing Ultralytics as {fastest.name}")
        yield peer, fastest


def _say(line: str) -> None:
    click.echo(line, err=True)
