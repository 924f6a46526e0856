"""What a method changes in the detector's boxes, for every class. It needs no labels."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from bem.core.boxes import Boxes, overlaps
from bem.labels.matching import MATCH_IOU


def unmatched(boxes: Boxes, others: Boxes) -> Boxes:
    """Those that have no box of their class in the same place among `others`."""
    same = (overlaps(boxes.xyxy, others.xyxy)[0] >= MATCH_IOU) & (boxes.classes[:, None] == others.classes)
    return boxes[~same.any(1)]


@dataclass
class ClassCounts:
    by_class: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))

    def add(self, **kinds: Boxes) -> None:
        """Counts each box under its class and the name of its keyword."""
        for kind, boxes in kinds.items():
            for name in boxes.classes.tolist():
                self.by_class[name][kind] += 1

    def merge(self, other: ClassCounts) -> None:
        for name, counts in other.by_class.items():
            self.by_class[name].update(counts)
