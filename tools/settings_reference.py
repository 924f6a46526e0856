"""docs/settings.md, from the settings models."""

import json
from collections.abc import Iterator
from typing import Any

from bem_actors.settings import Settings

Json = dict[str, Any]
KINDS = {"string": "text", "boolean": "true or false", "number": "number", "integer": "whole number"}
BOUNDS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}

INTRODUCTION = """\
# Settings

<!-- Written by `make generate`. Change the settings models, not this page. -->

Settings come from a TOML file (`--config FILE` or `BEM_CONFIG`), then from variables, then from flags; the
later one wins. A variable is `BEM_` and the setting's name, with `__` after a table: `BEM_CONF=0.4`,
`BEM_KAFKA__PASSWORD=...`. Lists and whole tables in a variable are JSON. An unknown or wrong setting is
refused by name, and `bem doctor --config FILE` checks a file.

```toml
model = "yolo11n.pt"
conf = 0.3

[cameras."gate-*"]
classes = ["person", "car"]
zones.door = [[0.1, 0.5], [0.4, 0.5], [0.4, 1.0], [0.1, 1.0]]

[publish.cameras.gate-1]
source = "rtsp://127.0.0.1:8554/gate"
fps = 5
```
"""


def page() -> str:
    schema = Settings.model_json_schema()
    return "\n".join([INTRODUCTION, *_tables("", schema, schema["$defs"])])


def _tables(path: str, model: Json, models: Json) -> Iterator[str]:
    rows, nested = [], []
    for name, field in model["properties"].items():
        values = field.get("additionalProperties", {})
        if reference := field.get("$ref") or values.get("$ref"):
            inner = f"{path}.{name}".lstrip(".") + (".ID" if values else "")
            table = models[reference.rpartition("/")[2]] | {"about": field["description"]}
            nested.extend(_tables(inner, table, models))
        else:
            default = field.get("default")
            shown = "" if default is None else f"`{json.dumps(default)}`"
            required = "required" if name in model.get("required", ()) else shown
            rows.append(f"| `{name}` | {_kind(field)} | {required} | {field['description']} |")
    heading = f"## `[{path}]`\n\n{model['about']}" if path else "## General"
    yield "\n".join([heading, "", "| Setting | Value | Default | Meaning |", "|---|---|---|---|", *rows, ""])
    yield from nested


def _kind(field: Json) -> str:
    if "anyOf" in field:
        return " or ".join(_kind(option) for option in field["anyOf"] if option.get("type") != "null")
    if "enum" in field:
        return ", ".join(f"`{value}`" for value in field["enum"])
    if field.get("format") == "password":
        return "secret"
    kind = {"array": "list", "object": "table", **KINDS}[field["type"]]
    return ", ".join([kind, *(f"{sign} {field[bound]}" for bound, sign in BOUNDS.items() if bound in field)])
