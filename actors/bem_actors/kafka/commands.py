"""Sends an operator's command and waits for its answer."""

import time
import uuid
from contextlib import closing
from typing import Any

from bem.errors import BemError
from bem_actors.kafka import clients
from bem_actors.kafka.state import StateReader
from bem_actors.settings import Settings
from bem_schemas import Command, CommandAck


def send_command(settings: Settings, timeout_s: float, **fields: Any) -> CommandAck:
    """`fields` are those of a Command. It goes to the partition that the camera's frames use."""
    command = Command(command_id=uuid.uuid4().hex, **fields)
    with closing(clients.reader(settings, [settings.topics.objects])) as answers:
        with closing(StateReader(settings)) as state:
            home = state.home(command.camera_id)
        if home is None:
            raise BemError(f"The service has had no frame from a camera {command.camera_id!r}")
        with closing(clients.producer(settings)) as producer:
            value, key = command.model_dump_json().encode(), command.camera_id.encode()
            producer.send(settings.topics.commands, value, key, partition=home.partition).get(30)
        deadline = time.monotonic() + timeout_s
        # The id alone is also in the ids of the events that the command causes.
        field = f'"command_id":"{command.command_id}"'.encode()
        while time.monotonic() < deadline:
            for records in answers.poll(200).values():
                for record in records:
                    if field in (record.value or b""):
                        return CommandAck.model_validate_json(record.value)
    raise BemError(f"No answer in {timeout_s:g} s. The command stays queued until `bem run` takes it.")
