"""Tells a frame that crashes the detector from a detector that crashes."""

from collections import Counter
from collections.abc import Iterable

from bem.detectors.interface import InferenceRequest
from bem.errors import BemError, UnreadableFrame

CRASHES_IN_A_BATCH = 2
CRASHES_ALONE = 2
"""One crash may be chance: a detector can be killed at any moment."""
MOST_IN_A_ROW = 3


class PoisonPills:
    """Outlives epochs. A frame is quarantined only for crashing alone, just after a good frame passed."""

    def __init__(self) -> None:
        self.known_good: InferenceRequest | None = None
        self._in_a_batch: Counter[str] = Counter()
        self._alone: Counter[str] = Counter()
        self._isolated: set[str] = set()
        self._quarantined: dict[str, UnreadableFrame] = {}
        self._in_a_row = 0

    def must_run_alone(self, event_id: str) -> bool:
        return self._in_a_batch[event_id] >= CRASHES_IN_A_BATCH and event_id not in self._quarantined

    def check(self, event_id: str) -> None:
        if error := self._quarantined.get(event_id):
            raise UnreadableFrame(error.reason, error.detail)

    def begin_isolated_retry(self, event_id: str) -> None:
        """A detector has passed the known good frame, and runs this one next."""
        self._isolated.add(event_id)

    def crashed(self, event_ids: Iterable[str]) -> None:
        """These frames were with a detector that failed."""
        isolated, self._isolated = self._isolated, set()
        for event_id in event_ids:
            self._in_a_batch[event_id] += 1
            self._alone[event_id] += event_id in isolated
            if self._alone[event_id] >= CRASHES_ALONE:
                self._in_a_row += 1
                if self._in_a_row > MOST_IN_A_ROW:
                    raise BemError(f"{self._in_a_row} frames in a row crashed the detector: it seems broken")
                detail = "The detector crashed on this frame alone, twice, while a good frame passed."
                self._quarantined[event_id] = UnreadableFrame("crashes_detector", detail)

    def quarantine(self, errors: dict[str, UnreadableFrame]) -> None:
        self._quarantined |= errors

    def passed(self, request: InferenceRequest) -> None:
        self.known_good, self._in_a_row = request, 0

    def forget_committed(self, offsets: dict[tuple[str, int], int]) -> None:
        """Forget the frames that are behind these committed offsets."""
        for table in (self._in_a_batch, self._alone, self._quarantined):
            for event_id in list(table):
                topic, partition, offset = event_id.split("/")
                if int(offset) < offsets.get((topic, int(partition)), 0):
                    del table[event_id]
