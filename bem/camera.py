"""One camera's memory stage: results of the gate and the detector in, messages out."""

from collections import Counter
from dataclasses import dataclass
from typing import Literal

from bem.core.layout_checks import fault_of
from bem.core.parameters import DEFAULTS, Parameters
from bem.core.results import Candidate, LastFrame
from bem.core.state import UnusableState
from bem.detectors.interface import DetectorOutput, ModelInfo
from bem.errors import BemError
from bem.gate import GateResult
from bem.gate.mosaic import Mosaic
from bem.methods.base import Method, NeedsConfirmation
from bem.methods.messages import News, Wording
from bem.methods.paper import Detect, Paper
from bem.methods.regional import Regional
from bem.methods.rules import Rules
from bem.methods.setup import SETUP_PART, pack_setup, unpack_setup
from bem.settings import PipelineSettings
from bem_schemas import Command, CommandAck, FrameEvent, ObjectEvent, Setup

STATE_PARTS = ("tracks", "prototypes", "hidden", "embedding", SETUP_PART)


@dataclass(frozen=True, slots=True)
class Outcome:
    event: FrameEvent
    objects: list[News]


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
        frame = self._method.last_frame = LastFrame(gated.event_id, gated.seq, gated.view)
        wording = Wording(self._id, gated.event_id, gated.ts_ms, frame, self._rules)
        return Outcome(wording.frame_event(result, self._screened, gated.share), wording.news(result))

    def vacate(self, event_id: str, ts_ms: int) -> list[ObjectEvent]:
        """Every object exits its zones and leaves, as when the camera goes offline.

        The events' ids begin with `event_id`. Whoever is still there in the next frame arrives again.
        """
        if (frame := self._method.last_frame) is None:
            return []
        wording = Wording(self._id, event_id, ts_ms, frame, self._rules)
        return [wording.object_event(event) for event in self._method.vacate()]

    def occupancy(self) -> Counter[tuple[str, str]]:
        """The objects that have arrived and not left, by zone and latest label. Zone "" is the picture."""
        visits, names = self._method.visits, self._rules.names
        return Counter((zone, names[visit.label]) for visit in visits for zone in {"", *visit.stays})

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

    def snapshot(self, everything: bool = False, busy: bool = False) -> dict[str, bytes]:
        """The parts of the state that are due. With `everything`, all that has changed since it was saved.

        With `busy`, the scenes, which are large, stay due until a later call if they can.
        """
        parts = self._method.snapshot(everything, busy)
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
