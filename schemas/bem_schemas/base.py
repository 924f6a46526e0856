"""What every message shares."""

from typing import Annotated

from pydantic import BaseModel, Field

Box = Annotated[
    tuple[float, float, float, float], Field(description="x1, y1, x2, y2 in the frame's own pixels.")
]


class Message(BaseModel):
    """Unknown fields are ignored, so a consumer keeps working when fields are added."""

    schema_version: int = Field(default=1, description="Rises only with a change that breaks consumers.")
