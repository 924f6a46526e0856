"""`bem eval`: the method beside its alternatives, on labelled footage."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from bem.errors import BemError
from bem_cli.common.files import OUTPUT, progress_bar
from bem_cli.common.labelled import GivenFootage, choose_methods, print_table, warm_up_option, with_footage
from bem_cli.common.options import with_settings

if TYPE_CHECKING:
    from bem.evaluation.results import SequenceResult
    from bem_actors.settings import Settings


@click.command()
@with_footage
@click.option(
    "--methods",
    metavar="A,B",
    help="Any of threshold, shift, bytetrack, mog2, paper, regional, default.  [default: all]",
)
@click.option("--json", "json_file", type=OUTPUT, help="Write every figure here.")
@click.option("--html", type=OUTPUT, help="Write a report with curves and crops here.")
@warm_up_option
@with_settings("model", "conf", "imgsz", "nms_iou", "nms_weights", "device", "backend")
def command(
    given: GivenFootage,
    methods: str | None,
    json_file: Path | None,
    html: Path | None,
    warm_up: float,
    settings: "Settings",
) -> None:
    """Compare methods on labelled footage.

    FOOTAGE is a video, an image folder, or a folder of them. Labels that lie nearby are found.
    """
    import cv2

    from bem.evaluation.comparison import Evaluator, total
    from bem.evaluation.methods import METHODS
    from bem.evaluation.results import Results, summarise
    from bem.labels.truth import pair_classes

    chosen = choose_methods(methods, METHODS)
    cv2.setNumThreads(1)  # its pool would spin against the detector
    evaluator = Evaluator(settings, chosen, warm_up)
    found = given.find(evaluator.names, [json_file, html], settings)
    pairs = [pair_classes(each.labelled_classes(), evaluator.names, given.classes) for each in found]

    parts, summaries = [], []
    for each, paired in zip(found, pairs, strict=True):
        with progress_bar() as bar:
            bar.add_task(each.name, total=each.count)
            parts.append(evaluator.compare(each, paired, lambda: bar.advance(bar.task_ids[0])))
        summaries.append(summarise(parts[-1]))
        _print_result(summaries[-1])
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
        _print_result(results.total)
    if json_file:
        json_file.write_text(results.model_dump_json(indent=1) + "\n", "utf-8")
    if html:
        from bem.evaluation.report import render_report

        html.write_text(render_report(results, parts, whole), "utf-8")


def _print_result(result: "SequenceResult") -> None:
    from bem.evaluation.results import COLUMNS

    click.echo(f"{result.name}: {result.frames:,} frames, {result.methods['none'].labelled:,} labelled boxes")
    for note in result.notes:
        click.echo(f"Note: {note}")
    if result.frames:
        rows = {name: method.cells() for name, method in result.methods.items()}
        print_table([heading for heading, _, _ in COLUMNS], rows)
