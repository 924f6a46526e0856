"""`bem filter`: the pipeline on a file, with no Kafka or Ray."""

import sys
import time
from collections import Counter
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

import click

from bem.errors import BemError
from bem_cli.common.files import OUTPUT, check_outputs, fps_option, progress_bar
from bem_cli.common.options import with_settings

if TYPE_CHECKING:
    from bem_actors.settings import Settings


@click.command()
@click.argument("source")
@click.option("--out", "-o", type=OUTPUT, help="Write a JSON event for each frame here.  [default: stdout]")
@click.option("--objects", type=OUTPUT, help="Write arrivals, departures and scene changes here.")
@click.option("--video", type=OUTPUT, help="Write a video (.mp4 or .mkv) with the boxes drawn.")
@click.option("--camera", help="The camera id, which picks its settings.  [default: the source's name]")
@fps_option
@with_settings(
    *("model", "method", "full_frames", "conf", "imgsz", "nms_iou", "nms_weights", "device", "backend")
)
def command(
    source: str,
    out: Path | None,
    objects: Path | None,
    video: Path | None,
    camera: str | None,
    fps: float | None,
    settings: "Settings",
) -> None:
    """Filter a video, an image folder or a camera, with no Kafka or Ray."""
    import cv2

    from bem.api import Filter
    from bem.media.drawing import VideoWriter, annotate
    from bem.media.sources import Source
    from bem.pipeline import Refused

    cv2.setNumThreads(1)  # its pool would spin against the decoder and the detector
    out = None if out == Path("-") else out
    counts: Counter[str] = Counter()
    with ExitStack() as stack:
        opened = stack.enter_context(Source(source, fps))
        check_outputs([out, objects, video], opened.inputs, settings)
        # Loaded before any output is opened, so that a wrong model leaves earlier results as they were.
        results = stack.enter_context(closing(Filter(settings=settings).follow(opened, camera)))
        film = video and stack.enter_context(closing(VideoWriter(video, opened.fps)))
        frame_lines = stack.enter_context(_lines(out)) if out else sys.stdout
        object_lines = objects and stack.enter_context(_lines(objects))
        bar = stack.enter_context(progress_bar(shown=not frame_lines.isatty()))
        started = time.monotonic()
        for frame, result in bar.track(results, opened.count, description=opened.name):
            if isinstance(result, Refused):
                counts["unreadable"] += 1
                print(f"Skipped {opened.place(frame.seq)}: {result.error}", file=sys.stderr)
                continue
            event = result.event
            counts.update(frames=1, kept=len(event.detections), suppressed=len(event.suppressed))
            print(event.model_dump_json(), file=frame_lines, flush=opened.live)
            if object_lines:
                object_lines.writelines(f"{message.model_dump_json()}\n" for message in result.objects)
            if film:
                film.write(annotate(frame.image, event), frame.ts_ms)
    if not counts["frames"]:
        raise BemError(f"no frame of {opened.label} could be read")
    click.echo(
        f"{counts['frames']:,} frames at {counts['frames'] / (time.monotonic() - started):.1f} a second: "
        f"{counts['kept']:,} boxes kept, {counts['suppressed']:,} suppressed"
        + (f"; {counts['unreadable']:,} unreadable frames skipped" if counts["unreadable"] else ""),
        err=True,
    )


def _lines(path: Path) -> TextIO:
    return path.open("w", encoding="utf-8", newline="\n", buffering=1)
