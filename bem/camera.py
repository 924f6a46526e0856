"""One camera's memory stage: results of the gate and the detector in, messages out."""

from collections import Counter
from dataclasses import dataclass
from typing import Literal

import numpy as np

from bem.core.boxes import Xyxy
from bem.core.layout_checks import fault_of
from bem.core.parameters import DEFAULTS, Parameters
from bem.core.results import Candidate, FrameResult, LastFrame, TrackEvent
from bem.core.state import UnusableState
from bem.core.view import View
from bem.detectors.interface import DetectorOutput, ModelInfo
from bem.errors import BemError
from bem.gate import GateResult
from bem.gate.mosaic import Mosaic
from bem.methods.base import Method, NeedsConfirmation
from bem.methods.paper import Detect, Paper
from bem.methods.regional import Regional
from bem.methods.rules import Rules
from bem.methods.setup import SETUP_PART, pack_setup, unpack_setup
from bem.settings import PipelineSettings
from bem_schemas import Command, CommandAck, Detection, FrameEvent, ObjectEvent, SceneEvent, Setup, Suppressed

STATE_PARTS = ("tracks", "prototypes", "embedding", SETUP_PART)


@dataclass(frozen=True, slots=True)
class Outcome:
    event: FrameEvent
    objects: list[ObjectEvent | SceneEvent]


class Camera:
    def __init__(
        self,
        camera_id: str,
        settings: PipelineSettings,
        info: ModelInfo,
        detect: Detect,
        parameters: Parameters = DEFAULTS,
    ) -> None:
        self._id = camera_id
        self._rules = Rules(settings, camera_id, info.names)
        self._names = self._rules.names
        self._mosaic = Mosaic()
        self._screened: list[Candidate] = []
        self._screen_again = self._setup_unsaved = False
        self._method: Method
        if settings.method == "paper":
            self._method = Paper(self._rules, info, detect)
        elif settings.method == "regional":
            self._method = Regional(self._rules, settings.imgsz, parameters)
        else:
            self._method = Method(self._rules)

    def update(self, gated: GateResult, output: DetectorOutput | None) -> Outcome:
        """Apply the camera's next frame. Raises BrokenChain, and is then as it was."""
        boxes = self._mosaic.update(gated, output)
        if gated.given is not None:
            boxes = gated.given.in_view(gated.view, self._rules.number_of)
        if output is not None or gated.given is not None or self._screen_again:
            self._screen_again = False
            self._boxes, self._screened = self._rules.screen(boxes, gated.view)
        self._method.clock.tick(gated.ts_ms)
        result = self._method.judge(gated, output, self._boxes)
        self._method.last_frame = LastFrame(gated.event_id, gated.seq, gated.view)
        return Outcome(self._frame_event(gated, result), self._object_events(gated, result))

    def vacate(self, event_id: str, ts_ms: int) -> list[ObjectEvent]:
        """Every object exits its zones and leaves, as when the camera goes offline.

        The events' ids begin with `event_id`. Whoever is still there in the next frame arrives again.
        """
        return [self._object_event(event, event_id, ts_ms) for event in self._method.vacate()]

    def occupancy(self) -> Counter[tuple[str, str]]:
        """The objects that have arrived and not left, by zone and latest label. Zone "" is the picture."""
        visits = self._method.visits
        return Counter((zone, self._names[visit.label]) for visit in visits for zone in {"", *visit.stays})

    @property
    def setup(self) -> Setup:
        """The layout that is in force, and the marks."""
        rules = self._rules
        source: Literal["command", "settings"] = "command" if rules.sent_layout else "settings"
        return Setup(layout=rules.layout, layout_source=source, marks=list(rules.marks.given.values()))

    def apply_command(self, command: Command) -> CommandAck:
        """The events that a command causes, such as exits from a deleted zone, come with the next frame."""
        ack = CommandAck(
            event_id=f"command/{command.command_id}",
            camera_id=self._id,
            ts_ms=self._method.clock.ts_ms or 0,
            command_id=command.command_id,
            status="done",
        )
        try:
            if command.action != "describe":
                ack.detail = self._obey(command)
                self._method.reconsider()
                self._setup_unsaved |= command.action != "reset"
                self._screen_again = True
        except BemError as error:
            ack.status = "needs_confirmation" if isinstance(error, NeedsConfirmation) else "refused"
            ack.detail = str(error)
        ack.setup = self.setup
        return ack

    def snapshot(self, everything: bool = False) -> dict[str, bytes]:
        """The parts of the state that are due. With `everything`, all that has changed since it was saved."""
        parts = self._method.snapshot(everything)
        if self._setup_unsaved:
            self._setup_unsaved = False
            parts |= self.setup_state()
        return parts

    def setup_state(self) -> dict[str, bytes]:
        """The part that holds the layout and the marks, for a new Camera that is to keep nothing else."""
        return {SETUP_PART: pack_setup(self._rules.sent_layout, self._rules.marks)}

    def restore(self, parts: dict[str, bytes]) -> list[tuple[str, str, str]]:
        """Take up stored state. Returns the part, a reason code and a sentence for each part set aside."""
        problems = []
        # The setup comes first, so that it is kept even if a method fails on its own parts.
        for part in sorted(parts, key=lambda name: name != SETUP_PART):
            try:
                if part == SETUP_PART:
                    self._rules.sent_layout, self._rules.marks = unpack_setup(parts[part])
                else:
                    self._method.restore(part, parts[part])
            except UnusableState as error:
                problems.append((part, error.reason, str(error)))
        return problems

    def _obey(self, command: Command) -> str:
        """Returns what there is to say. Raises BemError, and is then as it was."""
        match command.action:
            case "reset":
                self._method.reset()
            case "learn" | "protect":
                return f"It is mark {self._method.mark(command).mark_id}."
            case "unmark":
                self._method.unmark(command.mark_id or "")
            case "set_layout":
                if command.layout and (fault := fault_of(command.layout)):
                    raise BemError(fault)
                self._rules.sent_layout = command.layout and command.layout.model_copy(deep=True)
            case _:
                raise BemError(f"only the service can {command.action} a camera")
        return ""

    def _frame_event(self, gated: GateResult, result: FrameResult) -> FrameEvent:
        candidates = result.candidates + self._screened
        geometry, kept, suppressed = self._rules.geometry(gated.view), [], []
        for candidate, box in zip(
            candidates, _in_frame([f.box for f in candidates], gated.view), strict=True
        ):
            label = self._names[candidate.label]
            score, raw_score = round(candidate.score, 4), round(candidate.raw_score, 4)
            if candidate.reason:
                suppressed.append(
                    Suppressed(
                        label=label, score=score, raw_score=raw_score, box=box, reason=candidate.reason
                    )
                )
                continue
            kept.append(
                Detection(
                    label=label,
                    score=score,
                    raw_score=raw_score,
                    box=box,
                    track_id=candidate.track_id,
                    stationary=candidate.stationary,
                    carried=candidate.carried,
                    zones=geometry.zones_of(candidate.box),
                )
            )
        return FrameEvent(
            event_id=gated.event_id,
            camera_id=self._id,
            seq=gated.seq,
            ts_ms=gated.ts_ms,
            width=gated.view.frame[0],
            height=gated.view.frame[1],
            state=result.state,
            similarity=None if result.similarity is None else round(result.similarity, 6),
            looked_at=round(gated.share, 3),
            detections=kept,
            suppressed=suppressed,
        )

    def _object_events(self, gated: GateResult, result: FrameResult) -> list[ObjectEvent | SceneEvent]:
        events: list[ObjectEvent | SceneEvent] = []
        if scene_change := result.scene_change:
            shift, scale = scene_change.shift, gated.view.scale
            events.append(
                SceneEvent(
                    event_id=f"{gated.event_id}/scene",
                    camera_id=self._id,
                    ts_ms=gated.ts_ms,
                    seq=gated.seq,
                    frame_id=gated.event_id,
                    change=scene_change.change,
                    shift=shift and (round(shift[0] / scale, 1), round(shift[1] / scale, 1)),
                )
            )
        return events + [self._object_event(event, gated.event_id, gated.ts_ms) for event in result.events]

    def _object_event(self, event: TrackEvent, cause_id: str, ts_ms: int) -> ObjectEvent:
        frame = self._method.last_frame
        assert frame is not None
        # An object can exit several zones at once, and cross several lines.
        place = event.zones[0] if event.type in ("exited", "loitering") else event.line
        return ObjectEvent(
            event_id=f"{cause_id}/{event.track_id}/{event.type}" + ("" if place is None else f"/{place}"),
            camera_id=self._id,
            ts_ms=ts_ms,
            seq=frame.seq,
            frame_id=frame.event_id or cause_id,
            type=event.type,
            track_id=event.track_id,
            label=self._names[event.label],
            score=round(event.score, 4),
            box=_in_frame([event.box], frame.view)[0],
            zones=event.zones,
            dwell_s=None if event.dwell_s is None else round(event.dwell_s, 2),
            line=event.line,
            direction=event.direction,
        )


def _in_frame(boxes: list[Xyxy], view: View) -> list[Xyxy]:
    return [tuple(box) for box in view.to_frame(np.array(boxes)).round(1).tolist()] if boxes else []
