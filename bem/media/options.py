"""What a user may have to say about a source, because its stream does not."""

import re

from pydantic import BaseModel, ConfigDict, Field, FilePath, field_validator


def aspect_ratio(text: str) -> float:
    match = re.fullmatch(r"\s*(\d+(?:\.\d+)?)\s*[:/x]\s*(\d+(?:\.\d+)?)\s*", text)
    if not (match and float(match[2]) and 0.1 <= float(match[1]) / float(match[2]) <= 10):
        raise ValueError("expected the view's width and height, such as 16:9")
    return float(match[1]) / float(match[2])


class SourceOptions(BaseModel):
    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True)

    aspect: str | None = Field(
        default=None,
        description="The true shape of the view, such as `16:9`, for a recorder that squeezes its pictures. "
        "Unset: what the stream says.",
    )
    ca_file: FilePath | None = Field(
        default=None,
        description="For https and rtsps: the camera's own certificate or its authority's, as PEM. "
        "Unset: the system's authorities.",
    )
    verify_tls: bool = Field(default=True, description="False accepts any certificate.")

    @field_validator("aspect")
    @classmethod
    def _is_a_ratio(cls, value: str | None) -> str | None:
        if value is not None:
            aspect_ratio(value)
        return value
