"""The regional method's two stored parts. Protection is in `tracks`, so it outlives the prototypes."""

from dataclasses import dataclass

import numpy as np
from pydantic import ConfigDict, TypeAdapter, with_config

from bem.core import state
from bem.core.clock import Clock
from bem.core.view import View
from bem.memory.background import Background, Lighting
from bem.memory.features import normalise
from bem.memory.fixtures import Fixture
from bem.memory.scene import Learned
from bem.tracks.tracker import Tracker


@dataclass(slots=True)
class Due:
    """When a part is next to be written."""

    changed: bool = False
    at: float = 0.0

    def hurry(self) -> None:
        self.changed, self.at = True, 0.0

    def take(self, now: float, wait_s: float, early: bool) -> bool:
        """Whether to write it now. If so, the next time is `wait_s` later."""
        if not (self.changed and (early or now >= self.at)):
            return False
        self.changed, self.at = False, now + wait_s
        return True


@with_config(ConfigDict(ser_json_bytes="base64", val_json_bytes="base64"))
@dataclass(slots=True)
class Objects:
    clock: Clock
    view: View | None
    tracker: Tracker
    labels: dict[int, str]
    """The tracks' classes by name, since another model numbers them differently."""
    fixtures: list[Fixture]
    was_ready: bool


@dataclass(slots=True)
class _About:
    model: str
    imgsz: int
    learned_s: float
    usual: float


_OBJECTS = TypeAdapter(Objects)
_ABOUT = TypeAdapter(_About | None)


def pack_objects(objects: Objects) -> bytes:
    return state.pack(_OBJECTS, objects, {})


def unpack_objects(stored: bytes) -> Objects:
    return state.unpack(_OBJECTS, stored)[0]


def pack_learned(learned: Learned | None, model: str, imgsz: int) -> bytes:
    if learned is None:
        return state.pack(_ABOUT, None, {})
    lightings = [learned.background.lighting, *learned.others]
    arrays = {
        "prototypes": (learned.background.prototypes * 127).round().astype(np.int8),
        "pictures": np.stack([lighting.grey() for lighting in lightings]),
        "history_s": np.stack([lighting.history_s for lighting in lightings]).astype(np.float16),
    }
    return state.pack(_ABOUT, _About(model, imgsz, learned.learned_s, learned.usual), arrays)


def unpack_learned(stored: bytes, model: str, imgsz: int) -> Learned | None:
    about, arrays = state.unpack(_ABOUT, stored)
    if about is None:
        return None
    if about.model != model:
        raise state.UnusableState("model", "it was learned with another model")
    if about.imgsz != imgsz:
        raise state.UnusableState("settings", f"it was learned with imgsz {about.imgsz}")
    pictures, histories = arrays["pictures"].astype(np.float32), arrays["history_s"].astype(np.float32)
    lighting, *others = map(Lighting, pictures, histories)
    prototypes = normalise(arrays["prototypes"].astype(np.float32))
    return Learned(Background(lighting, prototypes), others, about.learned_s, about.usual)
