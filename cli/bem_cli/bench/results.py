"""What a run measures."""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import psutil

from bem.core.boxes import Xyxy, iou

SAME_BOX_IOU = 0.5


class ReportedBox(NamedTuple):
    label: str
    box: Xyxy
    suppressed: bool = False


BoxesByFrame = dict[tuple[str, int], list[ReportedBox]]
"""By camera and seq."""


@dataclass
class Timing:
    name: str
    frames: int
    fps: float
    cpu_ms: dict[str, float]
    """For each frame, by kind of process."""
    memory_mb: float
    latency_ms: dict[str, float] = field(default_factory=dict)


@dataclass
class Load:
    """What the cameras cost together while they run at their own speed."""

    cores: dict[str, float]
    """By kind of process."""
    camera_bytes_a_second: float
    kafka_bytes_a_second: dict[str, float]
    """By topic."""
    read: float
    """The share of the cameras' frames, within the cap on their rate, that the publisher got to."""
    sent: float
    """The share of those that it sent."""
    memory_mb: float
    latency_ms: dict[str, float] = field(default_factory=dict)
    """From when a frame is decoded until its committed event has been read."""


def percentiles(seconds: Sequence[float]) -> dict[str, float]:
    return {f"p{rank}": 1000 * float(np.percentile(seconds, rank)) for rank in (50, 90, 99)}


def agreement(ours: BoxesByFrame, peer: BoxesByFrame) -> dict[str, int]:
    """Counts over the frames that the peer saw. Two boxes agree if they have one label and overlap well."""
    counts = dict.fromkeys(("peer_boxes", "reported", "suppressed", "missing", "only_ours"), 0)
    for frame, theirs in peer.items():
        free = list(ours[frame])
        for label, box, _ in theirs:
            alike = [seen for seen in free if seen.label == label and iou(seen.box, box) >= SAME_BOX_IOU]
            match = max(alike, key=lambda seen: iou(seen.box, box), default=None)
            if match:
                free.remove(match)
            counts["missing" if not match else "suppressed" if match.suppressed else "reported"] += 1
        counts["peer_boxes"] += len(theirs)
        counts["only_ours"] += sum(not seen.suppressed for seen in free)
    return counts


def cpu_seconds(processes: Iterable[psutil.Process]) -> Counter[str]:
    used: Counter[str] = Counter()
    for process in processes:
        with suppress(psutil.Error):
            kind = process.name().partition(".")[0].removeprefix("ray::")
            used[kind] += sum(process.cpu_times()[:2])  # type: ignore[assignment]
    return used


def memory_mb(processes: Iterable[psutil.Process]) -> float:
    """Shared pages count once, on systems that tell how they are shared."""
    total = 0
    for process in processes:
        with suppress(psutil.Error):
            memory = process.memory_full_info()
            total += getattr(memory, "pss", memory.uss)
    return total / 1e6
