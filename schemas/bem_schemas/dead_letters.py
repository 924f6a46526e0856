"""Messages on `bem.dead-letters`."""

from pydantic import Field

from bem_schemas.base import Message


class DeadLetter(Message):
    """A frame that got no event: where it is, and why."""

    event_id: str = Field(description="Where the frame is: topic/partition/offset.")
    camera_id: str | None
    reason: str = Field(description="A short code, also the label of `bem_dead_letters_total`.")
    detail: str = Field(description="The cause, for a person.")
    count: int = Field(default=1, description="For `expired`: how many offsets, from this one on, were lost.")
