"""How many actors of each kind a cluster gets."""

from collections.abc import Sequence
from typing import NamedTuple

from bem_actors.settings import Settings

CORES_PER_DETECTOR = 8
CORES_PER_LANE = 4
LEAST_LANE_CORES = 0.0001
"""The least that Ray counts. It keeps a lane off nodes that offer no cores, such as a head."""
ROOM_FOR_LANES = 0.01
"""What each detector leaves of its cores, so that lanes still fit on a cluster that detectors fill."""
GROW_ABOVE = 0.75
SHRINK_BELOW = 0.4


class Node(NamedTuple):
    cores: float
    gpus: float


class Sizing(NamedTuple):
    lanes: int
    memories: int
    threads: int
    """Cores for each detector."""
    gpu_share: float
    """0 for detectors on the CPU."""

    @property
    def detector_resources(self) -> dict[str, float]:
        return {"num_gpus": self.gpu_share} if self.gpu_share else {"num_cpus": self.threads - ROOM_FOR_LANES}

    def detectors(self, nodes: Sequence[Node]) -> int:
        """As many as fit."""
        if self.gpu_share:
            return sum(int(node.gpus) * int(1 / self.gpu_share) for node in nodes)
        return sum(int(node.cores // self.threads) for node in nodes)


def size(settings: Settings, nodes: Sequence[Node], partitions: int) -> Sizing:
    cores = [int(node.cores) for node in nodes if node.cores >= 1] or [1]
    auto_gpu = settings.device == "auto" and settings.backend != "openvino" and any(n.gpus for n in nodes)
    on_gpu = auto_gpu or settings.device.startswith("cuda")
    # The smallest node is split evenly, so that none of its cores is left over.
    threads = min(cores) // -(-min(cores) // CORES_PER_DETECTOR)
    # A producer that does not key its frames by camera may spread one camera over all partitions.
    most_lanes = 1 if settings.frames_json.camera else partitions
    return Sizing(
        lanes=settings.lanes or max(min(sum(cores) // CORES_PER_LANE, most_lanes), 1),
        memories=settings.memories or (1 if sum(cores) < CORES_PER_LANE else 2),
        threads=threads,
        gpu_share=settings.gpu_share if on_gpu else 0,
    )


def wanted_detectors(have: int, utilisation: float, lagging: bool) -> int:
    """One more while frames wait for busy detectors; one fewer if the rest would still have time to spare."""
    if lagging and utilisation > GROW_ABOVE:
        return have + 1
    if not lagging and have > 1 and utilisation * have / (have - 1) < SHRINK_BELOW:
        return have - 1
    return have
