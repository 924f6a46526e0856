"""`bem train`: fit a learned NMS to labelled footage."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import click

from bem.errors import BemError
from bem_cli.common.files import OUTPUT
from bem_cli.common.labelled import (
    GivenFootage,
    announced,
    frames_option,
    print_table,
    steps_option,
    with_footage,
)
from bem_cli.common.options import with_settings

if TYPE_CHECKING:
    from bem.nms.descriptors import Descriptor
    from bem_actors.settings import Settings


@click.command()
@click.option("--out", "-o", type=OUTPUT, required=True, help="Write the weights here, as safetensors.")
@click.option(
    "--kind",
    type=click.Choice(["gossipnet", "pairs"]),
    default="gossipnet",
    show_default=True,
    help="GossipNet, or two boxes for each proposal with Set-NMS.",
)
@click.option(
    "--descriptor",
    type=click.Choice(["fast", "scharr"]),
    help="For GossipNet: add Frame Moments Descriptors of this edge map.",
)
@click.option(
    "--weighting",
    type=click.Choice(["smooth", "hard"]),
    help="For pairs: how a label's IoU with a proposal weights it.  [default: smooth]",
)
@click.option(
    "--hold-out",
    type=click.FloatRange(0, 0.9),
    default=0.2,
    show_default=True,
    help="The last share of each camera is not trained on, but used for a comparison with greedy NMS.",
)
@frames_option
@steps_option
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True, help="For the training.")
@with_footage
@with_settings("model", "conf", "imgsz", "nms_iou", "device", "backend")
def command(
    given: GivenFootage,
    out: Path,
    kind: Literal["gossipnet", "pairs"],
    descriptor: Descriptor | None,
    weighting: str | None,
    hold_out: float,
    frames: int,
    steps: int,
    seed: int,
    settings: Settings,
) -> None:
    """Train a replacement for greedy NMS on labelled footage.

    FOOTAGE is as for `bem eval`. Use the result with --nms-weights, or the setting nms_weights.
    """
    if descriptor and kind != "gossipnet":
        raise BemError("--descriptor is for --kind gossipnet")
    if weighting and kind != "pairs":
        raise BemError("--weighting is for --kind pairs")
    from bem.evaluation.nms_scoring import COLUMNS, score_greedy, score_learned, split
    from bem.evaluation.tables import table
    from bem.nms.learned import Recipe
    from bem_cli.common.sampling import sample_footage

    sampler, cameras = sample_footage(given, settings, out, [descriptor] if descriptor else [], frames)
    splits = [split(samples, 1 - hold_out) for _, samples in cameras]
    training, tests = ([sample for pair in splits for sample in pair[side]] for side in (0, 1))
    taught = sum(not sample.mirrored for sample in training)
    with announced(f"Training on {taught:,} frames: {', '.join(sorted(sampler.classes))}", steps) as advance:
        from bem.nms.training import train

        recipe = Recipe(kind=kind, descriptor=descriptor, smooth=weighting != "hard")
        nms = train(training, sampler, recipe, steps, seed, advance)
    nms.save(out)
    if tests:
        greedy, learned = score_greedy(tests, sampler), score_learned(nms, tests, sampler)
        click.echo(f"On the {len(tests):,} frames that were held out:")
        print_table(table("Method", greedy | {kind: learned}, COLUMNS))
        if (learned.ap50 or 0) <= max(each.ap50 or 0 for each in greedy.values()):
            click.echo("It does not beat greedy NMS here: label more footage, or set --nms-iou instead.")
    click.echo(f"Wrote {out}. Use it with --nms-weights {shlex.quote(str(out))}")
