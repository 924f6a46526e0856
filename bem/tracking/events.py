"""Tells of objects as they arrive, enter and exit zones, cross lines, settle and leave."""

from collections.abc import Iterator
from dataclasses import dataclass

from bem.core.boxes import Xyxy, inside, iou
from bem.core.clock import Clock
from bem.core.geometry import Geometry, Point, crosses, offset
from bem.core.parameters import Parameters
from bem.core.results import TrackEvent
from bem.tracking.track import Track
from bem.tracking.visit import Stay, Visit
from bem_schemas.objects import Direction, ObjectEventType


@dataclass(frozen=True, slots=True)
class Announcer:
    geometry: Geometry
    clock: Clock
    parameters: Parameters

    def follow(self, tracks: list[Track], reported: list[Track]) -> Iterator[TrackEvent]:
        """The news of one frame, but for departures."""
        seen = [track for track in reported if track.observation]
        for track in seen:
            if track.arrived:
                yield from self._move(track, seen)
        for track in tracks:
            if track.visit and track.visit.stays:
                yield from self._stay(track, track.visit)

    def leave(self, track: Track) -> Iterator[TrackEvent]:
        """Ends a track's visit, if it has one."""
        if (visit := track.visit) is None:
            return
        if not track.stationary:  # a line may lie so near a door that nobody is seen clear of it
            yield from self._cross(track, visit, self.geometry.foot_of(visit.stance), margin=0)
        for zone in list(visit.stays):
            yield self._exit(track, visit, zone)
        yield self._event("left", track)
        track.visit, track.first_box = None, track.last_box

    def _move(self, track: Track, others: list[Track]) -> Iterator[TrackEvent]:
        geometry, visit, now = self.geometry, track.visit, self.clock.now
        if visit is None:
            # A runner may have passed a line or a zone before there was time to confirm them.
            before = geometry.foot_of(track.first_box)
            visit = track.visit = Visit(track.label, track.last_box, now)
            visit.stays = {zone: Stay(now, now) for zone in geometry.zones_of(track.last_box)}
            yield self._event("arrived", track)
        else:
            before = geometry.foot_of(visit.stance)
            visit.stance, visit.stance_at = self._stance(track, visit, others), now
        foot = geometry.foot_of(visit.stance)
        way = foot if self.clock.sparse else before, foot
        outside = (zone for zone in geometry.layout.zones if zone not in visit.stays)
        if entered := [zone for zone in outside if geometry.passes_through(zone, way)]:
            visit.stays |= {zone: Stay(now, now) for zone in entered}
            yield self._event("entered", track, entered)
        yield from self._cross(track, visit, before, self._margin(track))
        # Once for each place: stretching or turning round is no reason to settle again.
        if track.stationary and not (visit.settled and iou(track.box, visit.settled)):
            visit.settled = track.box
            yield self._event("settled", track)

    def _stance(self, track: Track, visit: Visit, others: list[Track]) -> Xyxy:
        """Someone in front cuts a box's legs off. Its feet then rise little more than its head does."""
        left, top, right, bottom = box = track.last_box
        former, layout = visit.stance, self.geometry.layout
        if not (layout.zones or layout.lines):
            return box
        drift = self.parameters.growth * (former[3] - former[1]) * (self.clock.now - visit.stance_at)
        feet = former[3] + min(top - former[1], 0) - drift
        legs = left, bottom, right, feet
        if feet > bottom and any(other is not track and inside(legs, other.last_box) for other in others):
            return left, top, right, feet
        return box

    def _cross(self, track: Track, visit: Visit, before: Point, margin: float) -> Iterator[TrackEvent]:
        foot, sides = self.geometry.foot_of(visit.stance), {}
        for name, line in self.geometry.lines.items():
            side, right = visit.sides.get(name, before), offset(line, foot)
            sides[name] = foot if abs(right) > margin else side
            if abs(right) > margin and crosses((side, foot), line):
                yield self._event(
                    "crossed", track, line=name, direction="forward" if right > 0 else "backward"
                )
        visit.sides = sides

    def _stay(self, track: Track, visit: Visit) -> Iterator[TrackEvent]:
        """Only the time for which it is known to be there counts, and not the wait before it has left."""
        geometry, at = self.geometry, track.present_at
        for name, stay in list(visit.stays.items()):
            zone = geometry.layout.zones.get(name)
            if zone and geometry.depth(name, geometry.foot_of(visit.stance)) >= -self._margin(track):
                stay.inside_at = max(at, stay.inside_at)
                dwell_s = stay.inside_at - stay.since
                if zone.loiter_s and dwell_s >= zone.loiter_s and not stay.loitered:
                    stay.loitered = True
                    yield self._event("loitering", track, [name], dwell_s)
            elif zone is None or at - stay.inside_at >= self.parameters.confirm_s:
                yield self._exit(track, visit, name)

    def _exit(self, track: Track, visit: Visit, zone: str) -> TrackEvent:
        stay = visit.stays.pop(zone)
        return self._event("exited", track, [zone], stay.inside_at - stay.since)

    def _margin(self, track: Track) -> float:
        return self.parameters.edge * track.motion.size

    def _event(
        self,
        kind: ObjectEventType,
        track: Track,
        zones: list[str] | None = None,
        dwell_s: float | None = None,
        line: str | None = None,
        direction: Direction | None = None,
    ) -> TrackEvent:
        assert track.visit
        track.visit.label, box = track.label, track.last_box
        zones = zones or self.geometry.zones_of(box)
        return TrackEvent(kind, track.id, track.label, track.last_score, box, zones, dwell_s, line, direction)
