"""Starts every part, runs the cameras, and sums up."""

import math
import socket
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress

from rich.console import Console
from rich.live import Live

from bem.detectors.weights import WeightsUnavailable, find_weights
from bem.errors import BemError
from bem_actors.service import Service
from bem_actors.settings import Settings
from bem_actors.settings.publish import LIVE_FPS, SourceSettings
from bem_cli.broker import Broker
from bem_cli.demo.progress import Progress
from bem_cli.demo.simulated import NAMES, Simulation
from bem_cli.publishing.publisher import Publisher
from bem_cli.watch.feed import Feed
from bem_cli.watch.overview import Overview
from bem_cli.watch.server import listen, serving
from bem_schemas import FrameEvent

FALLBACK_MODEL = "facebook/detr-resnet-50"
SCENE_S = 30
"""How much of the simulated scene is played, however long that takes."""
SOURCES_S = 60
DRAIN_S = 60
PLAIN_TABLE_S = 10
"""How often the table is printed where it cannot be redrawn."""

console = Console(markup=False, highlight=False, soft_wrap=True)


def run_demo(settings: Settings, sources: Mapping[str, SourceSettings], seconds: float | None) -> None:
    _choose_model(settings)
    _avoid_taken_ports(settings)
    settings.publish.fps = settings.publish.fps or LIVE_FPS
    progress = Progress(Overview(settings.watch))
    with ExitStack() as stack:
        listener = stack.enter_context(listen(settings.watch))
        if "bootstrap" not in settings.model_fields_set:
            console.print("Starting Kafka...")
            settings.bootstrap = stack.enter_context(Broker()).bootstrap
        console.print(f"Starting Ray and {settings.model}...")
        service = stack.enter_context(Service(settings))
        publisher = Publisher(settings, sources, progress.has_room)
        simulation = Simulation([publisher.sender() for _ in NAMES], progress.has_room)

        def hear(message: object, now: float) -> None:
            if isinstance(message, FrameEvent):
                simulation.judge(message)
            progress.add(message, now)

        stack.enter_context(Feed(settings, hear, backlog=0))
        console.print(f"Live page: {stack.enter_context(serving(settings, progress.overview, listener))}")
        console.print(f"Events:    bem tail --bootstrap {settings.bootstrap}")
        console.print(f"Metrics:   http://{settings.metrics_host}:{service.metrics_port}/metrics\n")

        def goes_on() -> bool:
            service.check()
            if sources:
                return publisher.is_running()
            simulation.advance()
            return seconds is not None or simulation.played_s < SCENE_S

        def is_unfinished() -> bool:
            service.check()
            sent = {c.camera_id: c.sender.sent for c in publisher.cameras}
            sent |= {c.camera_id: c.sender.sent for c in simulation.cameras.values()}
            return any(progress.outcomes[camera_id] < count for camera_id, count in sent.items())

        limit_s = SOURCES_S if sources and seconds is None else seconds or math.inf
        with suppress(KeyboardInterrupt), Live(console=console, auto_refresh=False, transient=True) as live:
            with publisher:
                _show_while(goes_on, limit_s, progress, live)
            _show_while(is_unfinished, DRAIN_S, progress, live)
        console.print(progress.table())
        console.print("", *progress.summary(simulation.verdicts), sep="\n")
        if failed := [camera for camera in publisher.cameras if camera.failure]:
            raise BemError(f"{failed[0].camera_id!r} stopped early: {failed[0].failure}")
        if not progress.outcomes:
            raise BemError("no frame came through")


def _show_while(condition: Callable[[], bool], limit_s: float, progress: Progress, live: Live) -> None:
    began = shown = time.monotonic()
    while condition() and (now := time.monotonic()) < began + limit_s:
        if console.is_terminal and now > shown + 0.5:
            live.update(progress.table(), refresh=True)
            shown = now
        elif now > shown + PLAIN_TABLE_S:
            console.print(progress.table(), "")
            shown = now
        time.sleep(0.02)


def _choose_model(settings: Settings) -> None:
    try:
        find_weights(settings)
    except WeightsUnavailable:
        if "model" in settings.model_fields_set:
            raise
        console.print(
            f"{settings.model} cannot be downloaded, so the demo uses {FALLBACK_MODEL}, which is slower."
        )
        settings.model = FALLBACK_MODEL
        find_weights(settings)


def _avoid_taken_ports(settings: Settings) -> None:
    """A default port that is taken gives way to a free one. A port that the user chose is theirs to mend."""
    for table, name in ((settings, "metrics_port"), (settings.watch, "port")):
        if name not in table.model_fields_set:
            try:
                socket.create_server(("127.0.0.1", getattr(table, name))).close()
            except OSError:
                setattr(table, name, 0)
