"""Runs the two sides in turn."""

from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from bem.detectors.devices import device_of
from bem.detectors.weights import find_weights
from bem.nms.load import load_detector_with_nms
from bem_actors.settings import Settings
from bem_cli.bench.peer import Peer, own_cores, setups
from bem_cli.bench.peer_worker import Task
from bem_cli.bench.report import BenchReport
from bem_cli.bench.results import agreement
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
    weights, device = find_weights(settings), device_of(settings)
    candidates = [] if peer_name == "none" else setups(device, peer_name)
    if candidates and weights.is_dir():
        _say("Ultralytics cannot run this model, so there is no peer.")
        candidates = []
    about = Path(settings.model).name, device, len(own_cores()), workload.cameras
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
    with TemporaryDirectory(prefix="bem-bench-") as folder:
        peer = Peer(Task(weights, settings.imgsz, settings.conf, device), workload.lap(1), Path(folder))
        if len(candidates) > 1:
            _say("Trying Ultralytics in each set-up (b: batch, p: processes). A first run exports it.")
            for setup, fps in peer.trials(candidates):
                _say(f"  {setup.name}: {fps:.1f} frames a second")
                report.trials[setup.name] = fps
        fastest = max(candidates, key=lambda setup: report.trials.get(setup.name, 0))
        _say(f"Timing Ultralytics as {fastest.name}")
        report.peer, theirs = peer.final(fastest)
    report.ratio, report.agreement = report.ours.fps / report.peer.fps, agreement(seen, theirs)
    return report


def _say(line: str) -> None:
    click.echo(line, err=True)
