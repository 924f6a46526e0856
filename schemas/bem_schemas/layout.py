"""What an operator draws on a camera's picture. Points are shares of the frame's width and height."""

from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, Field, model_validator


def _not_pixels(value: object) -> object:
    if isinstance(value, list | tuple):
        for part in value:
            _not_pixels(part)
    elif isinstance(value, int | float) and value > 1:
        raise ValueError(
            f"{value:g} is over 1. Give shares of the frame, not pixels: divide x by the frame's width, "
            "y by its height and a size by its area"
        )
    return value


Share = Annotated[float, Field(ge=0, le=1), BeforeValidator(_not_pixels)]
Point = tuple[Share, Share]
Polygon = Annotated[list[Point], Field(min_length=3), BeforeValidator(_not_pixels)]
Line = Annotated[tuple[Point, Point], BeforeValidator(_not_pixels)]
Verdict = Literal["real", "not_real"]


class Zone(BaseModel):
    """An area whose visitors raise events. A bare polygon is a zone too."""

    points: Polygon = Field(description="Its corners, in order, as [x, y].")
    loiter_s: float | None = Field(
        default=None, gt=0, description="Whoever stays this long raises `loitering`. Unset: nobody does."
    )

    @model_validator(mode="before")
    @classmethod
    def _from_bare_polygon(cls, value: object) -> object:
        return {"points": _not_pixels(value)} if isinstance(value, list | tuple) else value


class Layout(BaseModel):
    """A camera's zones, lines and ignore masks."""

    zones: dict[str, Zone] = Field(default_factory=dict)
    lines: dict[str, Line] = Field(default_factory=dict)
    ignore: list[Polygon] = Field(default_factory=list)


class Mark(BaseModel):
    """An operator's verdict on a place."""

    mark_id: str
    verdict: Verdict
    region: tuple[float, float, float, float] = Field(description="x1, y1, x2, y2 as shares of the frame.")
    label: str | None = Field(default=None, description="What the detector took it for, if that is known.")
    ts_ms: int = Field(description="The camera's time when it was marked.")


class Setup(BaseModel):
    """All that operators have set for one camera."""

    layout: Layout = Field(description="The layout that is in force.")
    layout_source: Literal["settings", "command"] = Field(
        description="`command`: it was sent on `bem.commands`, and replaces the one in the settings."
    )
    marks: list[Mark]
