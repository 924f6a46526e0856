"""Chooses between the CPU and a GPU."""

import ctypes
import logging
import re
import subprocess
import sys
from functools import cache

from bem.detectors.settings import DetectorSettings
from bem.errors import BemError

log = logging.getLogger(__name__)

NVIDIA_DRIVERS = "libcuda.so.1", "nvcuda.dll"
TRIAL = """
import sys, torch
try:
    ones = torch.ones(1, 1, 4, 4, device=sys.argv[1])
    torch.nn.functional.conv2d(ones, ones).item()
except Exception as error:
    sys.exit(str(error).strip().partition("\\n")[0])
"""


def device_of(settings: DetectorSettings) -> str:
    """`cpu` or `cuda:N`. If `auto` finds a GPU that does not work, it logs why and takes the CPU."""
    if settings.device not in ("auto", "cpu"):
        return _named_gpu(settings.device)
    if problem := why_not_gpu(settings):
        log.warning("Using the CPU: %s", problem)
        return "cpu"
    return "cuda:0" if _wants_gpu(settings) else "cpu"


def why_not_gpu(settings: DetectorSettings) -> str | None:
    """Why `auto` takes the CPU on a machine that has NVIDIA's driver."""
    return _fault_of("cuda:0") if _wants_gpu(settings) else None


def _wants_gpu(settings: DetectorSettings) -> bool:
    return settings.device == "auto" and settings.backend != "openvino" and _has_nvidia_driver()


def _named_gpu(device: str) -> str:
    if not (named := re.fullmatch(r"cuda(?::(\d+))?", device)):
        raise BemError(f"The device {device!r} is not one of auto, cpu, cuda and cuda:N.")
    gpu = f"cuda:{int(named[1] or 0)}"
    if not _has_nvidia_driver():
        raise BemError(f"The device is {device}, but this machine has no driver for CUDA GPUs.")
    if problem := _fault_of(gpu):
        raise BemError(f"The device is {device}, but {problem}.")
    return gpu


def _has_nvidia_driver() -> bool:
    for driver in NVIDIA_DRIVERS:
        try:
            ctypes.CDLL(driver)
        except OSError:
            continue
        return True
    return False


@cache
def _fault_of(gpu: str) -> str | None:
    """torch counts GPUs that it cannot use, such as an old card, so only running something tells.

    That is done in another process, which leaves neither torch nor a CUDA context in this one.
    """
    done = subprocess.run([sys.executable, "-P", "-c", TRIAL, gpu], capture_output=True, text=True)
    if not done.returncode:
        return None
    cause = (
        done.stderr.strip().rpartition("\n")[2].rstrip(".") or f"a trial ended with status {done.returncode}"
    )
    return f"torch cannot use {gpu} ({cause})"
