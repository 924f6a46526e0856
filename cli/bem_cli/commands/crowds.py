"""`bem crowds`: which way of suppressing doubles does best on labelled footage."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from bem.errors import BemError
from bem_cli.common.files import OUTPUT, write_text
from bem_cli.common.labelled import (
    GivenFootage,
    announced,
    choose_methods,
    frames_option,
    print_table,
    steps_option,
    warm_up_option,
    with_footage,
)
from bem_cli.common.options import with_settings

if TYPE_CHECKING:
    from bem.evaluation.nms_comparison import Trial
    from bem_actors.settings import Settings


@click.command()
@click.option(
    "--methods",
    metavar="A,B",
    help="Any of greedy, default, gossipnet, gossipnet-fast, gossipnet-scharr, pairs-smooth, pairs-hard.  "
    "[default: all]",
)
@click.option("--json", "json_file", type=OUTPUT, help="Write every figure here.")
@click.option("--seeds", type=click.IntRange(1), default=1, show_default=True, help="Trainings to average.")
@frames_option
@steps_option
@warm_up_option
@with_footage
@with_settings("model", "conf", "imgsz", "nms_iou", "backend")
def command(
    given: GivenFootage,
    methods: str | None,
    json_file: Path | None,
    seeds: int,
    frames: int,
    steps: int,
    warm_up: float,
    settings: Settings,
) -> None:
    """Compare greedy NMS, the default and learned NMS on labelled footage.

    FOOTAGE is as for `bem eval`, with one sequence for each camera. Each camera is tested twice: after
    training on the others, and after training on its own first half. It runs on one CPU core.
    """
    from pydantic import TypeAdapter

    from bem.evaluation.nms_comparison import METHODS, RECIPES, NmsComparison, Trial
    from bem_cli.common.sampling import sample_footage

    chosen = list(dict.fromkeys(choose_methods(methods, METHODS)))
    descriptors = [used for name in chosen if name in RECIPES and (used := RECIPES[name].descriptor)]
    settings = settings.model_copy(update={"device": "cpu"})
    sampler, cameras = sample_footage(given, settings, json_file, descriptors, frames, threads=1)
    comparison, trials = NmsComparison(sampler, chosen, steps, seeds, warm_up), []
    for footage, own in cameras:
        others = [sample for _, samples in cameras if samples is not own for sample in samples]
        with announced(f"Testing on {footage.name}", len(chosen) * (2 if others else 1)) as advance:
            done = list(comparison.trials(footage, own, others, advance))
        for trial in done:
            _print_trial(trial)
        trials += done
    if not trials:
        raise BemError("no frame was scored; for short footage, lower --warm-up")
    if json_file:
        write_text(json_file, TypeAdapter(list[Trial]).dump_json(trials, indent=1).decode() + "\n")


def _print_trial(trial: Trial) -> None:
    from bem.evaluation.nms_scoring import COLUMNS
    from bem.evaluation.tables import table

    size = f"{trial.frames:,} frames, {trial.labelled:,} labelled boxes"
    click.echo(f"{trial.camera}, trained on {trial.trained_on}: {size}")
    figures = table("Method", {name: row.mean() for name, row in trial.methods.items()}, COLUMNS)
    figures.headings.append("Ms a frame")
    for name, row in trial.methods.items():
        figures.rows[name].append(f"{row.ms_a_frame:.1f}")
    print_table(figures)
