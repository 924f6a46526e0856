"""Names a camera's state, and puts the blame for a lack of news where it belongs."""

from statistics import median_low
from typing import NamedTuple

from bem.media.timestamps import YEAR_MS
from bem_cli.watch.digest import CameraDigest
from bem_cli.watch.intake import Intake

MISSED_FRAMES = 3
UNREADABLE_SHARE = 0.25
UNREADABLE_WINDOW_S = 15
SKEW_S = 2
"""A frame may be read this much after an `offline` that followed it, since they are on different topics."""
LOST_IN_BACKLOG = ("skipped", "expired")


class Diagnosis(NamedTuple):
    state: str
    for_s: float | None = None
    """How long it has been silent or frozen, or how old its picture is."""
    sending: bool = True


def diagnose(camera: CameraDigest, intake: Intake, silent_s: float, now: float) -> Diagnosis:
    """The first finding that holds."""
    if intake.outage_s(now):
        return Diagnosis("unknown", sending=False)
    frame, alarm = camera.frame.value, camera.alarm.value
    limit_s = max(silent_s, MISSED_FRAMES * median_low(camera.gaps_ms or [0]) / 1000)
    sending = now - camera.heard_at <= limit_s
    alarm_s = now - camera.alarm.at + alarm.duration_s if alarm else None
    if sending and (letter := camera.refusal.value) and _refuses_many(camera):
        return Diagnosis("behind" if letter.reason in LOST_IN_BACKLOG else "unreadable")
    if alarm and alarm.type == "offline" and camera.frame.at < camera.alarm.at + SKEW_S:
        return Diagnosis("offline", alarm_s, sending=False)
    dated_s = now - frame.ts_ms / 1000 if frame and abs(now * 1000 - frame.ts_ms) < YEAR_MS else 0
    if (waiting_s := intake.waiting_s(camera.frame_id, now)) > silent_s:
        return Diagnosis("behind", max(waiting_s, dated_s), sending)
    if not sending or frame is None:
        return _quiet(camera, intake, limit_s, now)
    if alarm and alarm.type == "frozen":
        return Diagnosis("frozen", alarm_s)
    if dated_s - (now - camera.frame.at) > 2 * silent_s:
        return Diagnosis("late", dated_s)
    return Diagnosis(frame.state)


def _refuses_many(camera: CameraDigest) -> bool:
    counts = camera.counts_since(camera.heard_at - UNREADABLE_WINDOW_S)
    return counts["dead_letters"] >= UNREADABLE_SHARE * (counts["dead_letters"] + counts["frames"])


def _quiet(camera: CameraDigest, intake: Intake, limit_s: float, now: float) -> Diagnosis:
    """A camera first gets its time to be heard, after an outage or if the page has not heard it yet."""
    listening_since = max(intake.recovered_at, 0 if camera.frame.value else intake.began_at)
    if now - listening_since <= limit_s:
        return Diagnosis("unknown", sending=False)
    # With no good frame seen, an old dead letter may be from long before the silence.
    return Diagnosis("silent", now - camera.heard_at if camera.frame.value else None, sending=False)
