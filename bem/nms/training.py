"""Fits a learned NMS to samples."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch

from bem.core.arrays import Array
from bem.errors import BemError
from bem.nms.layers import Layout
from bem.nms.learned import Card, LearnedNms, Recipe
from bem.nms.losses import EarthMoversLoss, Loss, MatchingLoss
from bem.nms.proposals import EVIDENCE_DIMS
from bem.nms.samples import Sample, Sampler

FRAMES_A_STEP = 8
LEARNING_RATE, WEIGHT_DECAY = 5e-3, 0.1
DISTRUST = 0.01
"""A penalty on the weights of descriptors and features, or a network learns its camera by heart."""


def train(
    samples: Sequence[Sample],
    sampler: Sampler,
    recipe: Recipe,
    steps: int,
    seed: int = 0,
    on_step: Callable[[], None] = lambda: None,
) -> LearnedNms:
    samples = [sample for sample in samples if len(sample.proposals.boxes)]
    if not any(sampler.match_boxes(sample.proposals.boxes, sample).found.any() for sample in samples):
        raise BemError(
            "no box of the detector matches a label, so there is nothing to learn: "
            "check the labels and --class with `bem eval`"
        )
    torch.set_num_threads(1)  # the networks are too small to share among cores
    loss: Loss = (MatchingLoss if recipe.kind == "gossipnet" else EarthMoversLoss)(samples, sampler, recipe)
    random = np.random.default_rng(seed)
    start = _first_weights(recipe.layout(loss.inputs.shape[1]), random)
    trained = {
        name: torch.tensor(array, dtype=torch.float32, requires_grad=True) for name, array in start.items()
    }
    weights = trained | {
        "mean": torch.tensor(loss.inputs.mean(0)),
        "deviation": torch.tensor(loss.inputs.std(0) + 0.01),
    }
    optimiser = torch.optim.AdamW(trained.values(), LEARNING_RATE, weight_decay=WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
    proposals_a_step = len(loss.inputs) / len(samples) * FRAMES_A_STEP
    for batch in random.integers(len(samples), size=(steps, FRAMES_A_STEP)).tolist():
        optimiser.zero_grad()
        appearance = weights["in.weight"][EVIDENCE_DIMS:]
        torch.autograd.backward(
            loss(weights, batch) / proposals_a_step + DISTRUST * appearance.square().sum()
        )
        optimiser.step()
        schedule.step()
        on_step()
    model, fingerprint = Path(sampler.settings.model).name, sampler.detector.info.fingerprint
    card = Card(recipe=recipe, model=model, fingerprint=fingerprint, classes=sampler.classes)
    return LearnedNms(card, {name: tensor.detach().numpy() for name, tensor in weights.items()})


def _first_weights(layout: Layout, random: np.random.Generator) -> dict[str, Array]:
    weights = {}
    for name, (inputs, outputs) in layout.items():
        scale = 0.1 if name == "out" else 1  # so that it starts near the detector's own answer
        weights[f"{name}.weight"] = random.normal(0, scale / np.sqrt(inputs), (inputs, outputs))
        weights[f"{name}.bias"] = np.zeros(outputs)
    return weights
