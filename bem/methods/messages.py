"""Words a method's results as messages, in the frame's pixels."""

from base64 import b64encode
from dataclasses import dataclass
from typing import Any

import numpy as np

from bem.core.boxes import Xyxy
from bem.core.results import Candidate, FrameResult, LastFrame, PlaceEvent, SceneChange, TrackEvent
from bem.methods.rules import Rules
from bem_schemas import Detection, FrameEvent, ObjectEvent, SceneEvent, Suppressed, SuppressionEvent

News = ObjectEvent | SuppressionEvent | SceneEvent


@dataclass(frozen=True, slots=True)
class Wording:
    """`cause_id` and `ts_ms` are those of the frame, or of whatever else has caused the events."""

    camera_id: str
    cause_id: str
    ts_ms: int
    frame: LastFrame
    rules: Rules

    def frame_event(self, result: FrameResult, screened: list[Candidate], looked_at: float) -> FrameEvent:
        view, candidates = self.frame.view, result.candidates + screened
        geometry, kept, suppressed = self.rules.geometry(view), [], []
        for each, box in zip(candidates, self._in_frame([each.box for each in candidates]), strict=True):
            scored: dict[str, Any] = {
                "label": self.rules.names[each.label],
                "score": round(each.score, 4),
                "raw_score": round(each.raw_score, 4),
                "box": box,
            }
            if each.reason:
                suppressed.append(Suppressed(**scored, reason=each.reason, hidden_id=each.hidden_id))
            else:
                zones = geometry.zones_of(each.box)
                kept.append(
                    Detection(
                        **scored,
                        track_id=each.track_id,
                        stationary=each.stationary,
                        carried=each.carried,
                        zones=zones,
                    )
                )
        return FrameEvent(
            event_id=self.cause_id,
            camera_id=self.camera_id,
            seq=self.frame.seq,
            ts_ms=self.ts_ms,
            width=view.frame[0],
            height=view.frame[1],
            state=result.state,
            similarity=None if result.similarity is None else round(result.similarity, 6),
            looked_at=round(looked_at, 3),
            detections=kept,
            suppressed=suppressed,
        )

    def news(self, result: FrameResult) -> list[News]:
        news: list[News] = [self._scene_event(result.scene_change)] if result.scene_change else []
        for event in result.events:
            news.append(
                self.object_event(event) if isinstance(event, TrackEvent) else self._place_event(event)
            )
        return news

    def object_event(self, event: TrackEvent) -> ObjectEvent:
        # An object can exit several zones at once, and cross several lines.
        shape = event.zones[0] if event.type in ("exited", "loitering") else event.line
        return ObjectEvent(
            **self._sighting(f"{event.track_id}/{event.type}" + ("" if shape is None else f"/{shape}")),
            type=event.type,
            track_id=event.track_id,
            label=self.rules.names[event.label],
            score=round(event.score, 4),
            box=self._in_frame([event.box])[0],
            zones=event.zones,
            dwell_s=_rounded(event.dwell_s),
            line=event.line,
            direction=event.direction,
        )

    def _place_event(self, event: PlaceEvent) -> SuppressionEvent:
        return SuppressionEvent(
            **self._sighting(f"{event.hidden_id}/{event.type}"),
            type=event.type,
            hidden_id=event.hidden_id,
            label=event.label,
            score=round(event.score, 4),
            box=self._in_frame([event.box])[0],
            crop=b64encode(event.crop).decode(),
            hidden_s=_rounded(event.hidden_s),
            track_id=event.track_id,
        )

    def _scene_event(self, change: SceneChange) -> SceneEvent:
        shift, scale = change.shift, self.frame.view.scale
        shift = shift and (round(shift[0] / scale, 1), round(shift[1] / scale, 1))
        return SceneEvent(**self._sighting("scene"), change=change.change, shift=shift)

    def _sighting(self, name: str) -> dict[str, Any]:
        return {
            "event_id": f"{self.cause_id}/{name}",
            "camera_id": self.camera_id,
            "ts_ms": self.ts_ms,
            "seq": self.frame.seq,
            "frame_id": self.frame.event_id or self.cause_id,
        }

    def _in_frame(self, boxes: list[Xyxy]) -> list[Xyxy]:
        if not boxes:
            return []
        return [tuple(box) for box in self.frame.view.to_frame(np.array(boxes)).round(1).tolist()]


def _rounded(seconds: float | None) -> float | None:
    return None if seconds is None else round(seconds, 2)
