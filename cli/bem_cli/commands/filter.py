"""`bem filter`: the pipeline on a file, with no Kafka or Ray."""

import sys
import time
from collections import Counter
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING

import click

from bem.errors import BemError
from bem_cli.common.detections import INPUT_FILE, detections_option, settings_for
from bem_cli.common.files import OUTPUT, check_outputs, fps_option, line_writer, progress_bar
from bem_cli.common.options import with_settings
from bem_cli.common.sources import with_source_options

if TYPE_CHECKING:
    from bem.media.options import SourceOptions
    from bem_actors.settings import Settings


@click.command()
@click.argument("source")
@click.option("--out", "-o", type=OUTPUT, help="Write a JSON event for each frame here.  [default: stdout]")
@click.option("--objects", type=OUTPUT, help="Write the events of objects, zones and hidden places here.")
@click.option("--video", type=OUTPUT, help="Write a video (.mp4 or .mkv) with the boxes and zones.")
@click.option("--camera", help="The camera id, which picks its settings.  [default: the source's name]")
@detections_option
@click.option("--labels", type=INPUT_FILE, help="The COCO file that the ids in COCO's results refer to.")
@click.option(
    "--first-frame", type=click.IntRange(0), help="The id of a video's first frame in those results."
)
@fps_option
@with_source_options
@with_settings(
    *("model", "method", "full_frames", "conf", "imgsz", "nms_iou", "nms_weights", "device", "backend")
)
def command(
    source: str,
    out: Path | None,
    objects: Path | None,
    video: Path | None,
    camera: str | None,
    detections: Path | None,
    labels: Path | None,
    first_frame: int | None,
    fps: float | None,
    source_options: SourceOptions,
    settings: Settings,
) -> None:
    """Filter a video, an image folder or a camera, with no Kafka or Ray."""
    import cv2

    from bem.api import Filter
    from bem.classes import living_classes
    from bem.labels.detections import DetectionsFile
    from bem.media.drawing import VideoWriter, annotate
    from bem.media.sources import Source
    from bem.pipeline import Refused

    cv2.setNumThreads(1)  # its pool would spin against the decoder and the detector
    out = None if out == Path("-") else out
    settings = settings_for(detections, settings)
    counts: Counter[str] = Counter()
    with ExitStack() as stack:
        opened = stack.enter_context(Source(source, fps, options=source_options))
        check_outputs([out, objects, video], [*opened.inputs, *filter(None, (detections, labels))], settings)
        given = DetectionsFile(detections, opened.files, labels, first_frame) if detections else None
        # Loaded before any output is opened, so that a wrong model leaves earlier results as they were.
        cleaner = Filter(settings=settings)
        names = given.labels if given and given.labels else cleaner.names
        for remark in living_classes(settings, names, camera or opened.name, from_file=bool(given)):
            click.echo("Warning: " * remark.warns + remark.text, err=True)
        layout = settings.for_camera(camera or opened.name).layout
        results = stack.enter_context(closing(cleaner.follow(opened, camera, given)))
        drawn = video and stack.enter_context(closing(VideoWriter(video, opened.fps)))
        write_event = stack.enter_context(line_writer(out))
        write_object = objects and stack.enter_context(line_writer(objects))
        bar = stack.enter_context(progress_bar(shown=bool(out) or not sys.stdout.isatty()))
        started = time.monotonic()
        for frame, result in bar.track(results, opened.count, description=opened.name):
            if isinstance(result, Refused):
                counts["unreadable"] += 1
                print(f"Skipped {opened.place(frame.seq)}: {result.error}", file=sys.stderr)
                continue
            event = result.event
            counts.update(frames=1, kept=len(event.detections), suppressed=len(event.suppressed))
            counts[event.state] += 1
            write_event(event.model_dump_json())
            if write_object:
                for message in result.objects:
                    write_object(message.model_dump_json())
            if drawn:
                drawn.write(annotate(frame.image, event, layout), frame.ts_ms)
    if not counts["frames"]:
        raise BemError(f"no frame of {opened.label} could be read")
    click.echo(
        f"{counts['frames']:,} frames at {counts['frames'] / (time.monotonic() - started):.1f} a second: "
        f"{counts['kept']:,} boxes kept, {counts['suppressed']:,} suppressed"
        + (f"; {counts['unreadable']:,} unreadable frames skipped" if counts["unreadable"] else ""),
        err=True,
    )
    for note in given.notes() if given else ():
        click.echo(f"Note: {note}", err=True)
    if not (counts["ready"] or opened.live):
        click.echo(
            f"Note: {opened.label} ended after {event.ts_ms / 1000:.1f} s, before its background could be "
            "learned, so phantoms were not removed. Learning takes up to 30 s of footage.",
            err=True,
        )
