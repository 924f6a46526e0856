"""Messages on `bem.commands`."""

from typing import Literal, Self

from pydantic import Field, model_validator

from bem_schemas.base import Box, Message


class Command(Message):
    """An operator's order to one camera, answered on `bem.objects`."""

    command_id: str
    camera_id: str
    action: Literal["reset", "learn", "forget"]
    box: Box | None = Field(default=None, description="For `learn`: the region to take for background.")
    confirmed: bool = Field(default=False, description="Learn even if a protected object is in the region.")

    @model_validator(mode="after")
    def _learn_has_a_region(self) -> Self:
        if self.action == "learn" and not (
            self.box and self.box[0] < self.box[2] and self.box[1] < self.box[3]
        ):
            raise ValueError("learn needs a box x1,y1,x2,y2 with x1 < x2 and y1 < y2")
        return self
