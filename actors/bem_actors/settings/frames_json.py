"""Where a JSON message holds its frame: the `[frames_json]` table."""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator


class FramesJson(BaseModel):
    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True, str_min_length=1)

    picture: str | None = Field(
        default=None,
        description="The field with a JPEG or PNG file in base64. Dots lead into nested fields, as in "
        "`frame.data`. Unset: records are picture files, not JSON.",
    )
    camera: str | None = Field(
        default=None, description="The field with the camera's id. Unset: the record's key."
    )
    time: str | None = Field(
        default=None,
        description="The field with the frame's time, as a number or as ISO 8601 text. "
        "Unset: the header `ts_ms`, or else the record's timestamp.",
    )
    time_unit: Literal["s", "ms", "us", "ns"] | None = Field(
        default=None,
        description="The unit of that number. Unset: the one that makes it a date after 2001, or else `ms`.",
    )
    boxes: str | None = Field(
        default=None, description="The field with your own detector's boxes. Unset: the header `boxes`."
    )

    @model_validator(mode="after")
    def _names_the_picture(self) -> Self:
        if self.picture is None and (self.camera or self.time or self.time_unit or self.boxes):
            raise ValueError("name the field that holds the picture too, in frames_json.picture")
        return self
