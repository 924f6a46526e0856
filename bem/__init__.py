"""Removes false detections from fixed cameras. Names load on first use, so importing this is instant."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from bem.errors import BemError, UnreadableFrame

if TYPE_CHECKING:
    from bem.api import Filter, to_supervision
    from bem.camera import Outcome
    from bem.media.drawing import annotate

__all__ = ["BemError", "Filter", "Outcome", "UnreadableFrame", "annotate", "to_supervision"]

_MODULES = {"Filter": "api", "to_supervision": "api", "Outcome": "camera", "annotate": "media.drawing"}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
