"""JSON Schemas and the AsyncAPI document, from the message models."""

from importlib.metadata import version
from typing import Any, NamedTuple

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaMode

from bem_actors.settings import Settings
from bem_schemas import Command, DeadLetter, FrameEvent
from bem_schemas.objects import KnownMessage

Json = dict[str, Any]
DRAFT_7 = "http://json-schema.org/draft-07/schema#"


class Channel(NamedTuple):
    model: Any
    action: str
    """What the service does with it."""
    summary: str

    @property
    def mode(self) -> JsonSchemaMode:
        return "serialization" if self.action == "send" else "validation"


CHANNELS = {
    "detections": Channel(FrameEvent, "send", "One event for each readable frame, in its camera's order."),
    "objects": Channel(
        KnownMessage, "send", "What objects and cameras did, what was hidden, answers to commands."
    ),
    "dead_letters": Channel(DeadLetter, "send", "Frames that got no event."),
    "commands": Channel(Command, "receive", "An operator's orders."),
}


class Draft7(GenerateJsonSchema):
    """The draft that AsyncAPI and schema registries read. Only tuples differ from pydantic's own."""

    def tuple_schema(self, schema: Any) -> Json:
        generated = super().tuple_schema(schema)
        if "prefixItems" in generated:
            generated["items"] = generated.pop("prefixItems")[0]  # ours hold one type each
        return generated


def _schema(channel: Channel, ref_template: str) -> tuple[Json, Json]:
    schema = TypeAdapter(channel.model).json_schema(
        mode=channel.mode, ref_template=ref_template, schema_generator=Draft7
    )
    return schema, schema.pop("$defs", {})


def json_schemas() -> dict[str, Json]:
    schemas = {}
    for name, channel in CHANNELS.items():
        schema, definitions = _schema(channel, "#/definitions/{model}")
        schemas[name.replace("_", "-")] = {"$schema": DRAFT_7, **schema, "definitions": definitions}
    return schemas


def asyncapi() -> Json:
    defaults = Settings.model_construct()
    decimal = {"type": "string", "pattern": "^[0-9]+$"}
    frame = {
        "summary": "The bytes of a JPEG or PNG file.",
        "contentType": "application/octet-stream",
        "headers": {
            "type": "object",
            "properties": {
                "seq": decimal | {"description": "The frame's number. Unset: its offset."},
                "ts_ms": decimal | {"description": "When it was taken. Unset: the record's timestamp."},
            },
        },
        "payload": {"type": "string", "format": "binary"},
    }
    messages: dict[str, Json] = {"frames": frame}
    components: Json = {}
    for name, channel in CHANNELS.items():
        payload, definitions = _schema(channel, "#/components/schemas/{model}")
        messages[name] = {"summary": channel.summary, "payload": payload}
        components |= definitions
    key = {"bindings": {"kafka": {"key": {"type": "string", "description": "The camera's id."}}}}
    return {
        "asyncapi": "3.0.0",
        "info": {
            "title": "bem-stream",
            "version": version("bem-stream"),
            "description": "Consumers must set isolation.level=read_committed.",
        },
        "defaultContentType": "application/json",
        "servers": {"local": {"host": defaults.bootstrap, "protocol": "kafka"}},
        "channels": {
            name: {"address": getattr(defaults.topics, name), "messages": {name: message | key}}
            for name, message in messages.items()
        },
        "operations": {
            name: {
                "action": CHANNELS[name].action if name in CHANNELS else "receive",
                "channel": {"$ref": f"#/channels/{name}"},
            }
            for name in messages
        },
        "components": {"schemas": components},
    }
