"""Tells users which of their classes count as alive, since only those can be taken for phantoms."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from bem.core.given import GivenBoxes
from bem.settings import CameraSettings, PipelineSettings

REMEDY = 'Name those of people and animals in `also_suppress`, under [cameras."*"] for all cameras.'
MOST_NAMED = 20
FRAMES_TO_WARN = 10
"""With a label that we do not know, and none that is alive."""
KNOWN_THINGS = (
    "vehicle, van, road_sign, bag, bicycle, car, motorcycle, motorbike, airplane, bus, train, truck, boat, "
    "traffic light, fire hydrant, stop sign, parking meter, bench, backpack, umbrella, handbag, tie, "
    "suitcase, frisbee, skis, snowboard, sports ball, kite, baseball bat, baseball glove, skateboard, "
    "surfboard, tennis racket, bottle, wine glass, cup, fork, knife, spoon, bowl, banana, apple, sandwich, "
    "orange, broccoli, carrot, hot dog, pizza, donut, cake, chair, couch, potted plant, bed, dining table, "
    "toilet, tv, laptop, mouse, remote, keyboard, cell phone, microwave, oven, toaster, sink, refrigerator, "
    "book, clock, vase, scissors, teddy bear, hair drier, toothbrush"
)
"""Mostly COCO's. A camera that has so far seen only parked cars is not set up wrongly."""
_KNOWN_THINGS = frozenset(KNOWN_THINGS.split(", "))


class Remark(NamedTuple):
    text: str
    warns: bool


def living_classes(
    settings: PipelineSettings, names: Sequence[str], camera_id: str | None = None, from_file: bool = False
) -> Iterator[Remark]:
    """For one camera, or else for all, and then for those that differ.

    `names` are the model's. With given boxes any label may come, unless they are `from_file`.
    """
    if settings.method != "regional":
        return
    any_label = settings.boxes == "given" and not from_file
    usual = settings.for_camera(camera_id or "")
    groups = {"": usual}
    for key in () if camera_id else settings.cameras:
        if settings.for_camera(key).living != usual.living:
            groups[f" for {key!r}"] = settings.for_camera(key)
    for whose, camera in groups.items():
        whose = whose or (" for other cameras" if len(groups) > 1 else "")
        alive = sorted(camera.living) if any_label else _alive(camera, names)
        if alive or not camera.living:
            yield Remark(f"Classes that count as alive{whose}: {_listed(alive) or 'none, as set'}.", False)
        else:
            cause = f"No class counts as alive{whose}, so no still person or animal is suppressed"
            yield Remark(f"{cause}. The classes are: {_listed(names)}. {REMEDY}", True)


class LabelWatch:
    """Sees the labels of one camera's given boxes, which are known only once they come."""

    def __init__(self, settings: PipelineSettings, camera_id: str) -> None:
        self._camera = settings.for_camera(camera_id)
        self._labels: set[str] = set()
        self._frames_left = FRAMES_TO_WARN if settings.method == "regional" and self._camera.living else 0

    def see(self, boxes: GivenBoxes | None) -> str | None:
        """A warning, once at most."""
        if not (self._frames_left and boxes):
            return None
        if _alive(self._camera, boxes.labels):
            self._frames_left = 0
        elif unknown := {label for label in boxes.labels if label.casefold() not in _KNOWN_THINGS}:
            self._labels |= unknown
            self._frames_left -= 1
            if not self._frames_left:
                return f"none of its labels so far counts as alive: {_listed(sorted(self._labels))}. {REMEDY}"
        return None


def _alive(camera: CameraSettings, names: Iterable[str]) -> list[str]:
    living = camera.living
    return [name for name in names if name.casefold() in living]


def _listed(names: Sequence[str]) -> str:
    more = len(names) - MOST_NAMED
    return ", ".join(names[:MOST_NAMED]) + (f" and {more:,} more" if more > 0 else "")
