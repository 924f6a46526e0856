"""Messages on `bem.commands`."""

from typing import Literal, Self

from pydantic import Field, model_validator

from bem_schemas.base import Box, Message
from bem_schemas.layout import Layout


class Command(Message):
    """An operator's order to one camera, answered on `bem.objects`."""

    command_id: str
    camera_id: str
    action: Literal["reset", "learn", "protect", "unmark", "set_layout", "describe", "forget"] = Field(
        description="`learn` marks a place as not real, and `protect` as real. `describe` changes nothing."
    )
    box: Box | None = Field(default=None, description="For `learn` and `protect`: the place.")
    track_id: int | None = Field(default=None, description="In place of `box`: where this object is now.")
    hidden_id: str | None = Field(default=None, description="In place of `box`: this hidden place.")
    mark_id: str | None = Field(default=None, description="For `unmark`: the mark to undo.")
    layout: Layout | None = Field(
        default=None, description="For `set_layout`: the whole layout. Unset: back to that of the settings."
    )
    confirmed: bool = Field(default=False, description="Learn even if a protected object is in the region.")

    @model_validator(mode="after")
    def _names_its_object(self) -> Self:
        if self.action in ("learn", "protect"):
            if [self.box, self.track_id, self.hidden_id].count(None) != 2:
                raise ValueError(f"{self.action} needs a box x1,y1,x2,y2, a track_id or a hidden_id")
            if self.box and not (self.box[0] < self.box[2] and self.box[1] < self.box[3]):
                raise ValueError(f"{self.action} needs a box x1,y1,x2,y2 with x1 < x2 and y1 < y2")
        if self.action == "unmark" and not self.mark_id:
            raise ValueError("unmark needs a mark_id")
        return self
