"""A bounded digest of one camera's messages. A time that ends in `_at` is in seconds since 1970."""

from collections import Counter, deque
from dataclasses import dataclass, field

from bem_cli.watch.phantoms import Phantoms
from bem_schemas import CameraEvent, DeadLetter, FrameEvent, ObjectEvent, SceneEvent, Setup

WINDOW_S = 60
MAX_EVENTS = 24


@dataclass(slots=True)
class Newest[Value]:
    """Older messages are read while newer ones come in, so the order of reading says nothing."""

    value: Value | None = None
    at: float = 0

    def offer(self, value: Value | None, at: float) -> None:
        if at >= self.at:
            self.value, self.at = value, at


@dataclass(slots=True)
class CameraDigest:
    camera_id: str
    frame: Newest[FrameEvent] = field(default_factory=Newest)
    refusal: Newest[DeadLetter] = field(default_factory=Newest)
    alarm: Newest[CameraEvent] = field(default_factory=Newest)
    setup: Newest[Setup] = field(default_factory=Newest)
    scene_change: Newest[SceneEvent] = field(default_factory=Newest)
    exists: Newest[bool] = field(default_factory=Newest)
    """False once the service has been told to forget it."""
    phantoms: Phantoms = field(default_factory=Phantoms)
    events: deque[ObjectEvent] = field(default_factory=lambda: deque(maxlen=MAX_EVENTS))
    gaps_ms: deque[int] = field(default_factory=lambda: deque(maxlen=5))
    totals: Counter[str] = field(default_factory=Counter)
    seconds: dict[int, Counter[str]] = field(default_factory=dict)

    @property
    def heard_at(self) -> float:
        """When its last frame had an outcome. 0 if none has been seen."""
        return max(self.frame.at, self.refusal.at)

    @property
    def frame_id(self) -> str | None:
        """Its newest good frame, which for a camera that fell silent long ago only the service can name."""
        if self.frame.value:
            return self.frame.value.event_id
        return self.alarm.value.frame_id if self.alarm.value else None

    def add_frame(self, event: FrameEvent, at: float) -> None:
        if self.frame.value:
            self.gaps_ms.append(event.ts_ms - self.frame.value.ts_ms)
        self.frame = Newest(event, at)
        self.phantoms.update(event)
        self._count(at, frames=1, kept=len(event.detections), suppressed=len(event.suppressed))

    def add_refusal(self, letter: DeadLetter, at: float) -> None:
        self.refusal.offer(letter, at)
        self._count(at, dead_letters=1)

    def add_event(self, event: ObjectEvent) -> None:
        if event.type not in ("settled", "left"):
            self.events.append(event)
        self.totals["arrivals"] += event.type == "arrived"

    def counts_since(self, at: float) -> Counter[str]:
        """Reaches back WINDOW_S from the newest outcome."""
        total: Counter[str] = Counter()
        for second, counts in self.seconds.items():
            if second >= int(at):
                total.update(counts)
        return total

    def fps(self, now: float) -> float:
        first = min((second for second in self.seconds if second >= int(now - WINDOW_S)), default=now)
        return self.counts_since(first)["frames"] / max(now - first, 1)

    def _count(self, at: float, **counts: int) -> None:
        self.totals.update(counts)
        if int(at) not in self.seconds:
            oldest = self.heard_at - WINDOW_S - 1
            self.seconds = {second: old for second, old in self.seconds.items() if second >= oldest}
        self.seconds.setdefault(int(at), Counter()).update(counts)
