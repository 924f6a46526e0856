"""Settings of `bem notify`: a `[notify.NAME]` table for each receiver."""

import re
from typing import Annotated, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, FilePath, field_validator, model_validator

from bem_actors.settings.secrets import SecretLine
from bem_schemas.objects import MESSAGE_TYPES

TYPES = tuple(kind for kind in MESSAGE_TYPES if kind != "command")
USUAL_TYPES = ("arrived", "entered", "loitering", "crossed", "revealed", "offline", "frozen", "online")
ZONE_TYPES = ("arrived", "entered", "loitering")
"""Whoever is first seen inside a zone, as at a door, has `arrived` there and no `entered`."""
PER_MINUTE_FOR_PEOPLE = 6


def _fits_a_variable(name: str) -> str:
    if not re.fullmatch(r"[a-z0-9_-]{1,64}", name):
        raise ValueError("a receiver's name may hold only small letters, digits, _ and -")
    return name


ReceiverName = Annotated[str, AfterValidator(_fits_a_variable)]


class ReceiverSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True)

    # Not required here: the other commands read the same file, and need not be given its secret.
    url: SecretLine | None = Field(
        default=None, description="A webhook, an MQTT topic, or any address that Apprise knows."
    )
    cameras: list[str] = Field(default_factory=list, description="Camera ids or patterns. Unset: all.")
    zones: list[str] = Field(default_factory=list, description="Only objects in these zones.")
    lines: list[str] = Field(default_factory=list, description="Only objects that cross these lines.")
    classes: list[str] = Field(default_factory=list, description="Only objects of these classes.")
    types: list[str] = Field(
        default_factory=list,
        description="The types of event. Unset: [the usual ones](notify.md#choosing-events).",
    )
    max_per_minute: float | None = Field(
        default=None,
        gt=0,
        description=f"The most messages a minute. Unset: {PER_MINUTE_FOR_PEOPLE} for chat and mail, "
        "and no limit for webhooks and MQTT.",
    )
    max_side: int = Field(default=1280, ge=0, description="The picture's long side at most. 0: no picture.")
    headers: dict[str, SecretLine] = Field(default_factory=dict, description="HTTP headers for a webhook.")
    ca_file: FilePath | None = Field(
        default=None,
        description="For https and mqtts: the authorities to trust, as PEM. Unset: the usual ones.",
    )

    @field_validator("types")
    @classmethod
    def _are_known(cls, types: list[str]) -> list[str]:
        if not {kind.casefold() for kind in types} <= set(TYPES):
            raise ValueError(f"choose from {', '.join(TYPES)}")
        return [kind.casefold() for kind in types]

    @model_validator(mode="after")
    def _can_be_met(self) -> Self:
        if self.lines and "crossed" not in self.chosen_types:
            raise ValueError("lines need the type crossed")
        return self

    @property
    def chosen_types(self) -> tuple[str, ...]:
        of_places = (ZONE_TYPES if self.zones else ()) + (("crossed",) if self.lines else ())
        return tuple(self.types) or of_places or USUAL_TYPES
