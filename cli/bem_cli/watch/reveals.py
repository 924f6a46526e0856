"""Which hidden places turned out to be alive."""

from collections import Counter

from bem_schemas import SuppressionEvent

MAX_REVEALS = 20_000
RECENT_S = 86_400


class Reveals:
    def __init__(self) -> None:
        self._at: dict[tuple[str, str], float] = {}

    def add(self, event: SuppressionEvent, at: float) -> None:
        key = event.camera_id, event.hidden_id
        self._at[key] = max(at, self._at.get(key, 0))
        if len(self._at) > MAX_REVEALS:
            self._at = dict(sorted(self._at.items(), key=lambda item: item[1])[MAX_REVEALS // 10 :])

    def follows(self, hidden: SuppressionEvent, at: float) -> bool:
        """Whether this place was revealed after it was hidden."""
        return self._at.get((hidden.camera_id, hidden.hidden_id), 0) >= at

    def recent(self, now: float) -> Counter[str]:
        """For each camera, over the last day."""
        return Counter(camera_id for (camera_id, _), at in self._at.items() if at > now - RECENT_S)
