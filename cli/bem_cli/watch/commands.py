"""Passes an operator's command from the page to the service."""

from typing import Literal

from bem_actors.kafka.commands import send_command
from bem_actors.settings import Settings
from bem_schemas import Command, CommandAck

MAX_COMMAND_BYTES = 60_000
"""Under the service's own limit, past which it would give no answer."""
TIMEOUT_S = 20


class PageCommand(Command):
    """The page cannot make a camera forget."""

    command_id: str = ""
    action: Literal["learn", "protect", "unmark", "set_layout", "describe"]


def forward_command(settings: Settings, body: bytes) -> CommandAck:
    fields = PageCommand.model_validate_json(body).model_dump(exclude={"command_id", "schema_version"})
    return send_command(settings, TIMEOUT_S, **fields)
