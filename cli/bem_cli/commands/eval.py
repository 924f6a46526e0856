"""`bem eval`: the method beside its alternatives, on labelled footage."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from bem.errors import BemError
from bem_cli.files import OUTPUT, check_outputs, fps_option, progress_bar
from bem_cli.options import with_settings

if TYPE_CHECKING:
    from bem.evaluation.results import SequenceResult
    from bem_actors.settings import Settings

INPUT = click.Path(exists=True, path_type=Path)


@click.command()
@click.argument("footage", nargs=-1, required=True, type=INPUT)
@click.option("--labels", type=INPUT, help="A MOT or COCO file, or a folder of YOLO or VOC files.")
@click.option(
    "--methods",
    metavar="A,B",
    help="Any of threshold, shift, bytetrack, mog2, paper, regional, default.  [default: all]",
)
@click.option(
    "--class",
    "classes",
    multiple=True,
    metavar="LABEL[=A,B]",
    help="Score this class, found by the model's classes A and B. Repeat it.  [default: all labelled]",
)
@click.option("--json", "json_file", type=OUTPUT, help="Write every figure here.")
@click.option("--html", type=OUTPUT, help="Write a report with curves and crops here.")
@click.option(
    "--warm-up", type=click.FloatRange(0, 1e9), default=5.0, show_default=True, help="Seconds not scored."
)
@fps_option
@click.option(
    "--first-frame", type=click.IntRange(0), help="The number in the first frame's label file name."
)
@click.option("--camera-prefix", type=click.IntRange(0), help="How much of an image's name tells its camera.")
@with_settings("model", "conf", "imgsz", "device", "backend")
def command(
    footage: tuple[Path, ...],
    labels: Path | None,
    methods: str | None,
    classes: tuple[str, ...],
    json_file: Path | None,
    html: Path | None,
    warm_up: float,
    fps: float | None,
    first_frame: int | None,
    camera_prefix: int | None,
    settings: "Settings",
) -> None:
    """Compare methods on labelled footage.

    FOOTAGE is a video, an image folder, or a folder of them. Labels that lie nearby are found.
    """
    import cv2

    from bem.evaluation.comparison import Evaluator, total
    from bem.evaluation.footage import Reading, find_footage
    from bem.evaluation.methods import METHODS
    from bem.evaluation.results import Results, summarise
    from bem.evaluation.truth import pair_classes

    chosen = [name.strip().lower() for name in methods.split(",")] if methods else list(METHODS)
    if unknown := [name for name in chosen if name not in METHODS]:
        raise BemError(f"there is no method {unknown[0]!r}: choose from {', '.join(METHODS)}")
    cv2.setNumThreads(1)  # its pool would spin against the detector
    evaluator = Evaluator(settings, chosen, warm_up)
    found, unlabelled = find_footage(
        footage, evaluator.names, Reading(labels, fps, first_frame, camera_prefix)
    )
    check_outputs(
        [json_file, html], [p for f in found for p in (f.media, *f.images, *f.label_files)], settings
    )
    pairs = [pair_classes(each.labelled_classes(), evaluator.names, classes) for each in found]
    for media in unlabelled:
        click.echo(f"Skipped {media}: it has no labels", err=True)

    parts, summaries = [], []
    for each, paired in zip(found, pairs, strict=True):
        with progress_bar() as bar:
            bar.add_task(each.name, total=each.count)
            parts.append(evaluator.compare(each, paired, lambda: bar.advance(bar.task_ids[0])))
        summaries.append(summarise(parts[-1]))
        _print_table(summaries[-1])
    whole = total(parts)
    if not whole.frames:
        raise BemError("no frame was scored; for short footage, lower --warm-up")
    results = Results(
        model=Path(settings.model).name,
        conf=settings.conf,
        imgsz=settings.imgsz,
        warm_up_s=warm_up,
        sequences=summaries,
        total=summarise(whole),
    )
    if len(parts) > 1:
        _print_table(results.total)
    if json_file:
        json_file.write_text(results.model_dump_json(indent=1) + "\n", "utf-8")
    if html:
        from bem.evaluation.report import render_report

        html.write_text(render_report(results, parts, whole), "utf-8")


def _print_table(result: "SequenceResult") -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table

    from bem.evaluation.results import COLUMNS

    click.echo(f"{result.name}: {result.frames:,} frames, {result.methods['none'].labelled:,} labelled boxes")
    for note in result.notes:
        click.echo(f"Note: {note}")
    if result.frames:
        columns = [Column("\n".join(heading.split(" ", 1)), justify="right") for heading, _, _ in COLUMNS]
        table = Table("Method", *columns, box=box.SIMPLE_HEAD, padding=0)
        for name, method in result.methods.items():
            table.add_row(name, *method.cells())
        Console(width=200).print(table)  # a narrow terminal must wrap figures, not cut them short
