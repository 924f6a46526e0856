"""The labels of one frame, and which of a model's classes answer to them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import NamedTuple, Self

import numpy as np

from bem.core.arrays import Array
from bem.errors import BemError

ALIASES = {
    "vehicle": ("car", "truck", "bus", "motorcycle"),
    "pedestrian": ("person",),
    "people": ("person",),
    "human": ("person",),
    "motorbike": ("motorcycle",),
}
"""What datasets call COCO's classes."""
ANY_CLASS = ("dontcare", "ignore", "ignored", "ignored region", "ignored regions", "distractor", "reflection")
"""What datasets call a place where a box of any class is not held against a method."""


class Role(IntEnum):
    SCORED = 0
    IGNORED = 1
    """Neither required nor held against a box of its class that fits it."""
    CROWD = 2
    """Likewise, for any box of its class that lies mostly inside it."""


class Label(NamedTuple):
    name: str
    box: Sequence[float]
    role: Role = Role.SCORED
    object_id: int = -1


@dataclass(frozen=True, slots=True)
class FrameLabels:
    xyxy: Array
    names: Array
    roles: Array
    ids: Array
    """Negative where the labels do not follow an object from frame to frame."""
    relative: bool = False
    """The boxes are shares of the frame's size, as in YOLO's files."""

    @classmethod
    def of(cls, labels: Sequence[Label], relative: bool = False) -> Self:
        return cls(
            np.array([label.box for label in labels], float).reshape(-1, 4),
            np.array([label.name.strip().casefold() for label in labels], str),
            np.array([label.role for label in labels], np.int8),
            np.array([label.object_id for label in labels], int),
            relative,
        )

    @property
    def scored(self) -> Array:
        return np.equal(self.roles, Role.SCORED)

    def stretched(self, factors: tuple[float, float]) -> Self:
        return self if self.relative else replace(self, xyxy=self.xyxy * (factors * 2))

    def in_pixels(self, size: tuple[int, int]) -> Array:
        return self.xyxy * (size * 2 if self.relative else 1)

    def fitted(self, size: tuple[int, int], classes: Mapping[str, str]) -> Self:
        """In the pixels of a frame and clipped to it. Labels of other classes than these are ignored."""
        wanted = np.isin(self.names, list(classes.values()))
        roles = np.where(self.scored & ~wanted, Role.IGNORED, self.roles)
        names = np.array([_scored_synonym(name, classes) for name in self.names.tolist()], str)
        xyxy = self.in_pixels(size).clip(0, size * 2)
        return replace(self, xyxy=xyxy, names=names, roles=roles, relative=False)


def _scored_synonym(label: str, classes: Mapping[str, str]) -> str:
    """Where `pedestrian` is scored, a label `people` still excuses a person."""
    if label in classes.values():
        return label
    meanings = label, *ALIASES.get(label, ())
    return next((scored for name, scored in classes.items() if name.casefold() in meanings), label)


def pair_classes(labelled: Iterable[str], names: Sequence[str], wanted: Sequence[str]) -> dict[str, str]:
    """For each of the model's classes that is scored, the labels' name for it.

    Each of `wanted` is LABEL, or LABEL=CLASS,CLASS. With none, every label that the model knows is scored.
    """
    known = {name.casefold(): name for name in names}
    labelled = sorted(labelled)
    pairs: dict[str, str] = {}
    for entry in wanted or labelled or ["person"]:
        label, _, given = (part.strip() for part in entry.casefold().partition("="))
        if given:
            candidates = [name.strip() for name in given.split(",")]
            unknown = [name for name in candidates if name not in known]
        else:
            candidates = [label] if label in known else list(ALIASES.get(label, ()))
            unknown = [] if known.keys() & candidates else [label]
        if wanted and unknown:
            raise BemError(f"--class {entry}: the model has no class {unknown[0]!r}; use LABEL=CLASS")
        if wanted and not given and label not in labelled:  # `--class person` for labels that say pedestrian
            label = next((other for other in labelled if label in ALIASES.get(other, ())), label)
        for name in known.keys() & candidates:
            if name == label or known[name] not in pairs:
                pairs[known[name]] = label
    if not pairs:
        example = f"--class {labelled[0] if labelled else names[0]}={names[0]}"
        raise BemError(f"the model has none of the labels' classes {labelled}: pair them, as in {example}")
    return pairs
