"""Pascal VOC's XML files."""

from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree

from globox import BoundingBox

from bem.labels.formats.files import checked, reading
from bem.labels.truth import FrameLabels, Label, Role


def read_voc(files: Sequence[Path]) -> dict[str, FrameLabels]:
    """By the stem of each file: the name written inside is often stale."""
    truths = {}
    for file in files:
        labels = []
        with reading(file):
            root = ElementTree.parse(file).getroot()
            if root.tag != "annotation":
                raise ValueError(f"Pascal VOC files start with <annotation>, not <{root.tag}>")
            for node in root.iter("object"):
                box = BoundingBox.from_xml(node)
                role = Role.IGNORED if (node.findtext("difficult") or "").strip() == "1" else Role.SCORED
                labels.append(Label(box.label, checked(box.ltrb), role))
        truths[file.stem] = FrameLabels.of(labels)
    return truths
