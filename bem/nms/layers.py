"""Layers as plain functions, so that one definition of a network is trained by torch and run by numpy."""

from collections.abc import Mapping
from typing import Any

Values = Any
"""A numpy array or a torch tensor."""
Weights = Mapping[str, Values]
Layout = dict[str, tuple[int, int]]
"""The inputs and outputs of each dense layer, by name."""

MOST_RAISE = 1.5


def rescored(logits: Values, change: Values) -> Values:
    """About their sum, but it levels off at MOST_RAISE over `logits`.

    In footage with few false boxes, a network would learn that any lone box is a person, however weak.
    """
    return logits + MOST_RAISE + change - (change * change + MOST_RAISE**2) ** 0.5


def standardised(weights: Weights, values: Values) -> Values:
    """Clipped, so that footage unlike the training's cannot give wild answers."""
    return ((values - weights["mean"]) / weights["deviation"]).clip(-4, 4)


def dense(weights: Weights, name: str, values: Values) -> Values:
    return values @ weights[f"{name}.weight"] + weights[f"{name}.bias"]


def relu(values: Values) -> Values:
    return values.relu() if hasattr(values, "relu") else values.clip(0)


def largest(values: Values, axis: int) -> Values:
    return values.max(axis).values if hasattr(values, "relu") else values.max(axis)


def shapes(layout: Layout) -> dict[str, tuple[int, ...]]:
    """Every array that a network has. Its first layer is `in`."""
    found: dict[str, tuple[int, ...]] = {"mean": layout["in"][:1], "deviation": layout["in"][:1]}
    for name, (inputs, outputs) in layout.items():
        found |= {f"{name}.weight": (inputs, outputs), f"{name}.bias": (outputs,)}
    return found
