"""Messages on `bem.objects`, told apart by `type`."""

from typing import Annotated, Literal, get_args

from pydantic import Discriminator, Field, Tag

from bem_schemas.base import Box, Message
from bem_schemas.layout import Setup

SceneChange = Literal["lighting", "moved", "new_view"]
ObjectEventType = Literal["arrived", "entered", "exited", "loitering", "crossed", "settled", "left"]
Direction = Literal["forward", "backward"]


class CameraMessage(Message):
    """Something that happened at a camera."""

    event_id: str = Field(description="Unique, and the same if the frame is replayed.")
    camera_id: str
    ts_ms: int


class Sighting(CameraMessage):
    """Something that a frame showed."""

    frame_id: str = Field(description="The `event_id` of the frame that showed it.")
    seq: int


class ObjectEvent(Sighting):
    """An object arrived, entered or exited a zone, loitered, crossed a line, came to rest or left."""

    type: ObjectEventType
    track_id: int
    label: str
    score: float
    box: Box
    zones: list[str] = Field(
        description="The zones that it stands in. For `entered`, the new ones. For `exited` and `loitering`, "
        "the one zone that is meant."
    )
    dwell_s: float | None = Field(
        default=None, description="For `exited` and `loitering`: the time in the zone."
    )
    line: str | None = Field(default=None, description="For `crossed`: the line's name.")
    direction: Direction | None = Field(
        default=None,
        description="For `crossed`. `forward` is from left to right, for someone who looks along the line "
        "from its first point on the picture.",
    )


class SuppressionEvent(Sighting):
    """A place began to be suppressed, or something that was suppressed turned out to be alive."""

    type: Literal["hidden", "revealed"]
    hidden_id: str = Field(description="Names the place within its camera. `revealed` repeats it.")
    label: str
    score: float = Field(description="The detector's own score.")
    box: Box
    crop: str = Field(description="A small JPEG of the place, in base64.")
    hidden_s: float | None = Field(default=None, description="For `revealed`: how long it was hidden.")
    track_id: int | None = Field(default=None, description="For `revealed`: the object that it now is.")


class CameraEvent(CameraMessage):
    """The camera fell silent, repeats one picture, or works again after either."""

    type: Literal["offline", "frozen", "online"]
    frame_id: str | None = Field(default=None, description="The `event_id` of its newest frame.")
    duration_s: float = Field(description="How long it has been, or for `online` had been, silent or frozen.")


class SceneEvent(Sighting):
    """The camera's lighting switched, it was knocked, or it shows a new view."""

    type: Literal["scene_changed"] = "scene_changed"
    change: SceneChange
    shift: tuple[float, float] | None = Field(default=None, description="For `moved`: x, y in pixels.")


class CommandAck(CameraMessage):
    """The answer to a message on `bem.commands`."""

    type: Literal["command"] = "command"
    command_id: str
    status: Literal["done", "needs_confirmation", "refused"]
    detail: str = ""
    setup: Setup | None = Field(default=None, description="The camera's layout and marks after the command.")


class UnknownMessage(Message):
    """A kind of message that is newer than this package. Pass over it."""

    type: str


KnownMessage = ObjectEvent | SuppressionEvent | CameraEvent | SceneEvent | CommandAck
_MODEL_NAMES: dict[str, str] = {
    kind: model.__name__
    for model in get_args(KnownMessage)
    for kind in get_args(model.model_fields["type"].annotation)
}
MESSAGE_TYPES = tuple(_MODEL_NAMES)


def _model_name(message: object) -> str:
    kind = message.get("type") if isinstance(message, dict) else getattr(message, "type", None)
    return _MODEL_NAMES.get(str(kind), "UnknownMessage")


ObjectsMessage = Annotated[
    Annotated[ObjectEvent, Tag("ObjectEvent")]
    | Annotated[SuppressionEvent, Tag("SuppressionEvent")]
    | Annotated[CameraEvent, Tag("CameraEvent")]
    | Annotated[SceneEvent, Tag("SceneEvent")]
    | Annotated[CommandAck, Tag("CommandAck")]
    | Annotated[UnknownMessage, Tag("UnknownMessage")],
    Discriminator(_model_name),
]
