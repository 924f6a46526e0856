"""The messages of bem-stream. Needs pydantic only."""

from bem_schemas.commands import Command
from bem_schemas.dead_letters import DeadLetter
from bem_schemas.detections import Detection, FrameEvent, Suppressed
from bem_schemas.objects import CommandAck, ObjectEvent, ObjectsMessage, SceneEvent

__all__ = [
    "Command",
    "CommandAck",
    "DeadLetter",
    "Detection",
    "FrameEvent",
    "ObjectEvent",
    "ObjectsMessage",
    "SceneEvent",
    "Suppressed",
]
