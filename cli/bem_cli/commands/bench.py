import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from bem_cli.common.files import OUTPUT, check_outputs, write_text
from bem_cli.common.options import with_settings
from bem_cli.common.signals import interrupt_on_termination

if TYPE_CHECKING:
    from bem_actors.settings import Settings


@click.command()
@click.argument("sources", metavar="[SOURCE]...", nargs=-1)
@click.option(
    "--cameras", type=click.IntRange(1), help="How many cameras play the sources.  [default: one each]"
)
@click.option(
    "--frames", type=click.IntRange(1), default=200, show_default=True, help="Timed frames of a camera."
)
@click.option(
    "--still", is_flag=True, help="Hold each first picture, with sensor noise, at 10 frames a second."
)
@click.option(
    "--rate",
    type=click.FloatRange(1),
    help="Total frames a second at which latency is measured.  [default: half the top rate]",
)
@click.option(
    "--seconds",
    type=click.FloatRange(0),
    default=10,
    show_default=True,
    help="For how long; 0 leaves it out.",
)
@click.option(
    "--peer", help="One way to run Ultralytics, such as openvino-b1-p2, or none.  [default: the fastest]"
)
@click.option(
    "--detector-only", is_flag=True, help="Time only the detector, on whole frames: no Ray or Kafka."
)
@click.option(
    "--rtsp",
    is_flag=True,
    help="Play the sources as H.264 cameras for --seconds, and count the publisher and Kafka's bytes too.",
)
@click.option("--out", type=OUTPUT, help="Also write the figures to this JSON file.")
@with_settings("model", "method", "full_frames", "conf", "imgsz", "device", "backend")
def command(
    settings: Settings,
    sources: tuple[str, ...],
    cameras: int | None,
    frames: int,
    still: bool,
    rate: float | None,
    seconds: float,
    peer: str | None,
    detector_only: bool,
    rtsp: bool,
    out: Path | None,
) -> None:
    """Time the service against the fastest way to run Ultralytics on this machine.

    Both get the same JPEGs, weights, input size and cores. A SOURCE is a video, an image folder or a camera;
    with none, four cameras are simulated. The service gets a Kafka of its own.

    With --rtsp, both read the same live streams, and the figures are the cores that the cameras need.
    """
    from bem_cli.bench.report import show
    from bem_cli.bench.run import compare, compare_whole_way
    from bem_cli.bench.workload import gather

    if rtsp and (detector_only or rate or not seconds):
        raise click.UsageError(
            "--rtsp needs --seconds above 0, and goes with neither --rate nor --detector-only."
        )
    check_outputs([out], map(Path, sources), settings)
    interrupt_on_termination()
    workload = gather(sources, cameras, frames, still, settings.max_pixels)
    report = (
        compare_whole_way(settings, workload, peer, seconds)
        if rtsp
        else compare(settings, workload, peer, detector_only, rate, seconds)
    )
    show(report)
    if out:
        write_text(out, json.dumps(asdict(report), indent=2) + "\n")
