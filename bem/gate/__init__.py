"""The change gate: decides what of each frame the detector has to look at."""

from bem.gate.gate import Gate
from bem.gate.look import Look

__all__ = ["Gate", "Look"]
