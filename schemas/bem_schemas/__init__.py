"""The messages of bem-stream. Needs pydantic only."""

from bem_schemas.commands import Command
from bem_schemas.dead_letters import DeadLetter
from bem_schemas.detections import Detection, FrameEvent, Suppressed
from bem_schemas.layout import Layout, Mark, Setup, Zone
from bem_schemas.objects import (
    CameraEvent,
    CommandAck,
    ObjectEvent,
    ObjectsMessage,
    SceneEvent,
    SuppressionEvent,
    UnknownMessage,
)

__all__ = [
    "CameraEvent",
    "Command",
    "CommandAck",
    "DeadLetter",
    "Detection",
    "FrameEvent",
    "Layout",
    "Mark",
    "ObjectEvent",
    "ObjectsMessage",
    "SceneEvent",
    "Setup",
    "Suppressed",
    "SuppressionEvent",
    "UnknownMessage",
    "Zone",
]
