"""`bem eval`: the method beside its alternatives, on the user's footage."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from bem.errors import BemError
from bem_cli.common.detections import detections_option, settings_for
from bem_cli.common.files import OUTPUT, check_outputs, progress_bar, write_text
from bem_cli.common.labelled import GivenFootage, choose_methods, print_table, warm_up_option, with_footage
from bem_cli.common.options import with_settings

if TYPE_CHECKING:
    from bem.evaluation.results import SequenceResult
    from bem.labels.detections import DetectionsFile
    from bem.labels.footage import Footage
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
@detections_option
@with_settings("model", "conf", "imgsz", "nms_iou", "nms_weights", "device", "backend")
def command(
    given: GivenFootage,
    methods: str | None,
    json_file: Path | None,
    html: Path | None,
    warm_up: float,
    detections: Path | None,
    settings: Settings,
) -> None:
    """Compare methods on your footage, and say which to use.

    FOOTAGE is a video, an image folder, or a folder of them. Labels that lie nearby are found. Without
    labels, it shows what each method hides and adds.
    """
    import cv2

    from bem.detectors.formats import is_export
    from bem.detectors.weights import find_weights
    from bem.evaluation.advice import advise
    from bem.evaluation.comparison import Evaluator
    from bem.evaluation.methods import METHODS
    from bem.evaluation.records import total
    from bem.evaluation.results import Results, summarise
    from bem.labels.truth import pair_classes

    settings = settings_for(detections, settings)
    # The published method reads the backbone's last map, which only a whole checkpoint gives.
    whole_model = not (detections or is_export(find_weights(settings)))
    chosen = choose_methods(methods, [name for name in METHODS if whole_model or name != "paper"])
    cv2.setNumThreads(1)  # its pool would spin against the detector
    evaluator = Evaluator(settings, chosen, warm_up)
    found = given.find(evaluator.names, [json_file, html], settings)
    check_outputs([json_file, html], filter(None, [detections]), settings)
    boxes = _read_detections(detections, found, given.first_frame) if detections else None
    names = boxes.labels if boxes and boxes.labels else evaluator.names
    pairs = [
        pair_classes(each.labelled_classes(), names, given.classes) if each.labelled else {} for each in found
    ]

    sections = []
    for each, paired in zip(found, pairs, strict=True):
        with progress_bar() as bar:
            bar.add_task(each.name, total=each.count)
            comparison = evaluator.compare(each, paired, lambda: bar.advance(bar.task_ids[0]), boxes)
        sections.append((summarise(comparison), comparison))
        _print_result(sections[-1][0])
    if not any(result.frames for result, _ in sections):
        raise BemError("no frame was scored; for short footage, lower --warm-up")
    sequences = [result for result, _ in sections if result.methods]
    unlabelled = [result for result, _ in sections if not result.methods]
    overall = None
    if any(result.frames for result in sequences):
        whole = total([comparison for result, comparison in sections if result.methods])
        overall = summarise(whole)
        if len(sequences) > 1:
            sections.insert(0, (overall, whole))
            _print_result(overall)
    advice = advise(overall, unlabelled, settings)
    click.echo(advice.text)

    results = Results(
        advice=advice.text,
        model=(detections or Path(settings.model)).name,
        conf=settings.conf,
        imgsz=settings.imgsz,
        warm_up_s=warm_up,
        sequences=sequences,
        total=overall,
        unlabelled=unlabelled,
    )
    if json_file:
        write_text(json_file, results.model_dump_json(indent=1) + "\n")
    if html:
        from bem.evaluation.report import render_report

        write_text(html, render_report(results, sections, advice.method))


def _read_detections(file: Path, found: list[Footage], first_frame: int | None) -> DetectionsFile:
    from bem.labels.detections import DetectionsFile

    if len(found) > 1:
        raise BemError("--detections is for one camera's video or images, but several were found")
    coco = next((each for each in found[0].label_files if each.suffix.lower() == ".json"), None)
    return DetectionsFile(file, found[0].images, coco, first_frame)


def _print_result(result: SequenceResult) -> None:
    from bem.evaluation.methods import DEFAULT
    from bem.evaluation.tables import BASELINE_NOTE, class_table, marked, method_tables

    labelled = f", {result.methods['none'].labelled:,} labelled boxes" if result.methods else ""
    click.echo(f"{result.name}: {result.frames:,} frames{labelled}")
    for note in result.notes:
        click.echo(f"Note: {note}")
    if not result.frames:
        return
    for table in method_tables(result):
        print_table(table)
    if any(marked(name) != name for name in result.by_class):
        click.echo(f"{BASELINE_NOTE}\n")
    method = DEFAULT if DEFAULT in result.by_class else list(result.by_class)[-1]
    if result.by_class[method]:
        click.echo(f"Every class under {method}:")
        print_table(class_table(result, method))
