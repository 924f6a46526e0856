"""What has come back from the service: it paces the cameras, and fills the table and the summary."""

import time
from collections import Counter
from collections.abc import Iterator

from rich.table import Table
from rich.text import Text

from bem_cli.watch.overview import Overview
from bem_schemas import DeadLetter, FrameEvent

STATE_STYLES = {"ready": "green", "warming_up": "blue", "relearning": "blue", "unknown": "blue"}
COUNTS = ("frames", "kept", "suppressed", "arrivals")


class Progress:
    def __init__(self, overview: Overview) -> None:
        self.overview = overview
        self.outcomes: Counter[str | None] = Counter()
        self._suppressed: Counter[tuple[str, str]] = Counter()
        self._first_at: dict[str | None, float] = {}

    def add(self, message: object, now: float) -> None:
        self.overview.add(message, now)
        if isinstance(message, FrameEvent):
            self._suppressed.update((box.label, box.reason) for box in message.suppressed)
        if isinstance(message, FrameEvent | DeadLetter):
            self._first_at.setdefault(message.camera_id, now)
            self.outcomes[message.camera_id] += 1

    def has_room(self, camera_id: str, sent: int) -> bool:
        """Two frames and half a second's work may be under way: the service is busy, and the page is live."""
        done, now = self.outcomes[camera_id], time.time()
        rate = done / max(now - self._first_at.get(camera_id, now), 1)
        return sent - done < 2 + int(rate / 2)

    def table(self) -> Table:
        table = Table("camera", "state", box=None, header_style="bold")
        for heading in ("fps", *COUNTS):
            table.add_column(heading, justify="right")
        for camera in sorted(self.overview.summaries(time.time()), key=lambda camera: camera["id"]):
            name = camera["id"] if camera["id"].isprintable() else repr(camera["id"])
            state = Text(camera["state"].replace("_", " "), STATE_STYLES.get(camera["state"], "red"))
            counts = (f"{camera['totals'].get(count, 0):,}" for count in COUNTS)
            table.add_row(Text(name), state, f"{camera['fps']:.1f}", *counts)
        return table

    def summary(self, verdicts: Counter[tuple[str, str]]) -> Iterator[str]:
        cameras = self.overview.summaries(time.time())
        totals = sum((Counter(camera["totals"]) for camera in cameras), Counter[str]())
        yield (
            f"In {totals['frames']:,} frames, {totals['suppressed']:,} boxes were suppressed "
            f"and {totals['kept']:,} kept."
        )
        for (label, reason), count in self._suppressed.most_common():
            yield f"  {count:>6,}  {label}: {reason}"
        if totals["dead_letters"]:
            yield f"{totals['dead_letters']:,} frames could not be read."
        if verdicts:
            yield (
                f"The poster was suppressed {verdicts['poster', 'background']:,} times and reported "
                f"{verdicts['poster', 'kept']:,} times, after a warm-up with "
                f"{verdicts['poster', 'early']:,} reports."
            )
            doubles = verdicts["person", "duplicate"]
            yield (
                f"The walkers were kept {verdicts['person', 'kept']:,} times and taken for background "
                f"{verdicts['person', 'background']:,} times."
                + (f" Taken for a double of another box: {doubles:,}." if doubles else "")
            )
        if not any(camera["learning"] == "ready" for camera in cameras):
            yield "No camera had learned its background yet: give it more --seconds."
