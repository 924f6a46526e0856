"""Messages on `bem.objects`, told apart by `type`."""

from typing import Annotated, Literal

from pydantic import Field

from bem_schemas.base import Box, Message

SceneChange = Literal["lighting", "moved", "new_view"]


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
    """An object arrived, entered a zone, came to rest or left."""

    type: Literal["arrived", "entered", "settled", "left"]
    track_id: int
    label: str
    score: float
    box: Box
    zones: list[str] = Field(description="The zones that it stands in; for `entered`, the new ones.")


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


ObjectsMessage = Annotated[ObjectEvent | SceneEvent | CommandAck, Field(discriminator="type")]
