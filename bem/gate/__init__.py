"""The change gate: decides what of each frame the detector has to look at."""

from bem.gate.gate import Gate
from bem.gate.result import GateResult

__all__ = ["Gate", "GateResult"]
