"""`bem probe`: why the detector misses an object for a moment."""

from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import click

from bem.errors import BemError, writing
from bem_cli.common.files import OUTPUT, check_outputs, progress_bar, write_text
from bem_cli.common.options import with_settings
from bem_cli.common.sources import with_source_options

if TYPE_CHECKING:
    from bem.evaluation.probe import Probe
    from bem.media.options import SourceOptions
    from bem_actors.settings import Settings

PLOT_SUFFIXES = (".png", ".svg", ".pdf")


@click.command()
@click.argument("source")
@click.option("--frame", type=click.IntRange(0), default=0, help="The frame of a video or folder, from 0.")
@click.option("--class", "classes", multiple=True, metavar="NAME", help="Follow only this class. Repeat it.")
@click.option("--most", type=click.IntRange(1, 100), default=8, show_default=True, help="Objects to show.")
@click.option("--out", "-o", type=OUTPUT, help="Write the plot here (.png, .svg or .pdf).")
@click.option("--json", "json_file", type=OUTPUT, help="Write every score here.")
@with_source_options
@with_settings("model", "conf", "imgsz", "nms_iou", "nms_weights", "device", "backend")
def command(
    source: str,
    frame: int,
    classes: tuple[str, ...],
    most: int,
    out: Path | None,
    json_file: Path | None,
    source_options: SourceOptions,
    settings: Settings,
) -> None:
    """Show how scores waver as a picture is nudged.

    Shifts, scales and stretches one picture in small steps, and tells where each object's score dips
    under the threshold.
    """
    from bem.evaluation.probe import CHANGES, STEPS, probe
    from bem.media.pictures import decode, measure
    from bem.media.sources import Source
    from bem.nms.load import load_detector_with_nms

    if out and out.suffix.lower() not in PLOT_SUFFIXES:
        raise BemError(f"cannot write a plot to {out}: end its name with {' or '.join(PLOT_SUFFIXES)}")
    with Source(source, options=source_options) as opened:
        check_outputs([out, json_file], opened.inputs, settings)
        chosen = next(islice(opened.frames(), frame, None), None)
    if chosen is None:
        raise BemError(f"{opened.label} has no frame {frame}; frames count from 0")
    picture = decode(chosen.image, measure(chosen.image, settings.max_pixels))
    detector = load_detector_with_nms(settings.model_copy(update={"boxes": "model"}))
    if unknown := [name for name in classes if name not in detector.info.names]:
        raise BemError(f"the model has no class {unknown[0]!r}")
    with progress_bar() as bar:
        task = bar.add_task(opened.name, total=len(CHANGES) * len(STEPS))
        result = probe(picture, detector, settings, lambda: bar.advance(task))
    result.objects = [each for each in result.objects if not classes or each.label in classes]
    if not result.objects:
        raise BemError(f"no object scores over {settings.conf} at any step: try a lower --conf")
    if json_file:
        write_text(json_file, result.model_dump_json() + "\n")
    hidden = len(result.objects) - most
    del result.objects[most:]
    _print_dips(result)
    if hidden > 0:
        click.echo(f"and {hidden} more: raise --most to see them")
    if out:
        from bem.evaluation.probe_plot import plot_probe

        with writing(out):
            plot_probe(result, picture).savefig(out)


def _print_dips(result: Probe) -> None:
    from bem.evaluation.probe import CHANGES

    for number, each in enumerate(result.objects, 1):
        place = ",".join(f"{side:.0f}" for side in each.box)
        span = f"{min(each.seen()):.2f} to {max(each.seen()):.2f}"
        click.echo(f"{number}. {each.label} at {place} scores {each.score:.2f}, and {span} when nudged")
        for change, (unit, _) in CHANGES.items():
            dips = each.dips(change, result.threshold)
            if runs := [f"{first:+}" if first == last else f"{first:+}..{last:+}" for first, last in dips]:
                click.echo(f"   under {result.threshold} at {change} {', '.join(runs)} {unit}")
