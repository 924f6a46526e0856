"""What readers can rely on as the messages on `bem.objects` grow."""

import pytest
from pydantic import TypeAdapter, ValidationError

from bem_schemas import CameraEvent, ObjectsMessage, UnknownMessage

MESSAGES = TypeAdapter(ObjectsMessage)


def test_readers_pass_over_kinds_and_fields_that_they_do_not_know():
    newer = MESSAGES.validate_json(
        '{"schema_version": 1, "type": "tailgated", "camera_id": "gate", "box": 7}'
    )
    assert newer == UnknownMessage(type="tailgated")
    known = (
        '{"type": "offline", "event_id": "1", "camera_id": "gate", "ts_ms": 0, "duration_s": 30, "new": 1}'
    )
    assert isinstance(MESSAGES.validate_json(known), CameraEvent)


@pytest.mark.parametrize("damaged", ['{"type": "arrived"}', "{}", "[]"])
def test_a_damaged_message_is_not_taken_for_a_newer_one(damaged):
    with pytest.raises(ValidationError):
        MESSAGES.validate_json(damaged)
