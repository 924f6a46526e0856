"""What has been told of an object between its `arrived` and its `left`."""

from dataclasses import dataclass, field

from bem.core.boxes import Xyxy
from bem.core.geometry import Point


@dataclass(slots=True)
class Stay:
    """In one zone."""

    since: float
    inside_at: float
    """When it was last in the zone, or on its edge."""
    loitered: bool = False


@dataclass(slots=True)
class Visit:
    label: int
    """That of its latest event."""
    stance: Xyxy
    """Its box, down to where its feet are taken to be."""
    stance_at: float
    stays: dict[str, Stay] = field(default_factory=dict)
    sides: dict[str, Point] = field(default_factory=dict)
    """For each line, where it last stood clear of it."""
    settled: Xyxy | None = None
