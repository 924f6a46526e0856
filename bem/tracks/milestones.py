"""When a track becomes news."""

from collections.abc import Iterator

from bem.boxes import Xyxy, overlaps, stacked
from bem.findings import Milestone
from bem.rules import Rules
from bem.tracks.track import Track

CONFIRMED_S = 0.55
"""Longer than an insect is in view, shorter than a runner."""
IN_DOUBT_S = 10.0
"""A person whom the memory can neither explain nor protect arrives after this long."""


def milestones(
    track: Track, zones: list[str], others: list[Track], rules: Rules
) -> Iterator[tuple[Milestone, list[str]]]:
    """What has happened to a track that is seen in this frame, standing in `zones`."""
    if not track.arrived:
        if not _has_arrived(track, others, rules):
            return
        track.arrived, track.zones = True, zones
        yield "arrived", zones
    if entered := [zone for zone in zones if zone not in track.zones]:
        track.zones += entered
        yield "entered", entered
    if track.stationary and not track.settled:
        yield "settled", zones
    track.settled = track.stationary


def _has_arrived(track: Track, others: list[Track], rules: Rules) -> bool:
    living = rules.suppressible[track.label]
    if track.strong_s < CONFIRMED_S or not (track.protected or (living and track.strong_s > IN_DOUBT_S)):
        return False
    # What someone carries, or a second name for the same thing, is no arrival of its own.
    hosts: list[Xyxy] = [
        other.box
        for other in others
        if other.arrived and other.label != track.label and (rules.suppressible[other.label] or not living)
    ]
    return not (overlaps(stacked([track.box]), stacked(hosts))[1] > 0.6).any()
