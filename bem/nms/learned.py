"""A trained NMS, and its safetensors file."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

import numpy as np
from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from bem.core.arrays import Array
from bem.core.boxes import Boxes
from bem.detectors.weights import fingerprint
from bem.errors import BemError, writing
from bem.nms import gossipnet, pairs
from bem.nms.descriptors import Descriptor
from bem.nms.layers import Layout, shapes
from bem.nms.proposals import Proposals

CARD_KEY = "bem-stream"


class Recipe(BaseModel, frozen=True):
    kind: Literal["gossipnet", "pairs"]
    descriptor: Descriptor | None = None
    """For GossipNet."""
    smooth: bool = True
    """For pairs: whether a label counts by a smooth function of its IoU, or by a cut at 0.5."""

    def layout(self, inputs: int) -> Layout:
        return gossipnet.layout(inputs) if self.kind == "gossipnet" else pairs.layout(inputs)


class Card(BaseModel):
    """What a file says of itself."""

    format: Literal[1] = 1
    """Raise it when the networks or their inputs change."""
    recipe: Recipe
    model: str
    fingerprint: str
    classes: dict[str, str]
    """For each of the model's classes that was learned, the labels' name for it."""


@dataclass(frozen=True)
class LearnedNms:
    card: Card
    weights: dict[str, Array]

    def choose(self, proposals: Proposals) -> Boxes:
        """In no order."""
        if not len(proposals.boxes):
            return proposals.boxes
        if self.card.recipe.kind == "gossipnet":
            return gossipnet.choose(self.weights, proposals, self.card.recipe.descriptor)
        return pairs.choose(self.weights, proposals)

    def save(self, path: Path) -> None:
        with writing(path):
            path.write_bytes(save(self.weights, {CARD_KEY: self.card.model_dump_json()}))

    @classmethod
    def load(cls, path: Path, model: Path) -> Self:
        """Refuses a file that was not made for this model."""
        if not path.is_file():
            raise BemError(f"nms_weights: there is no file {path}. `bem train` makes one.")
        try:
            with safe_open(path, "numpy") as file:
                if CARD_KEY not in (file.metadata() or {}):
                    raise BemError(f"nms_weights: {path} was not made by `bem train`.")
                card = Card.model_validate_json(file.metadata()[CARD_KEY])
                weights = {name: file.get_tensor(name) for name in list(file.keys())}
        except SafetensorError as error:
            raise BemError(f"nms_weights: {path} is not a whole safetensors file ({error}).") from error
        except ValidationError as error:
            raise BemError(f"nms_weights: {path} is from another version. Run `bem train` again.") from error
        if card.fingerprint != (found := fingerprint(model)):
            raise BemError(
                f"nms_weights: {path} was trained for the model {card.model} ({card.fingerprint}), "
                f"not for {model.name} ({found}). Run `bem train` with this model."
            )
        expected = shapes(card.recipe.layout(np.size(weights.get("mean", ()))))
        if {name: values.shape for name, values in weights.items() if np.isfinite(values).all()} != expected:
            raise BemError(f"nms_weights: {path} is damaged. Run `bem train` again.")
        return cls(card, weights)
