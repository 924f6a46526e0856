"""A camera's layout as TOML, to paste into the settings file."""

import json
import re

from bem_schemas import Layout


def layout_as_toml(camera_id: str, layout: Layout) -> str:
    """What is empty is written too, so that it replaces what a pattern gives the camera."""
    values: dict[str, object] = {}
    for name, zone in layout.zones.items():
        if zone.loiter_s is None:
            values[f"zones.{_key(name)}"] = zone.points
        else:
            values |= {f"zones.{_key(name)}.{field}": value for field, value in zone}
    if not layout.zones:
        values["zones"] = {}
    values |= {f"lines.{_key(name)}": line for name, line in layout.lines.items()}
    if not layout.lines:
        values["lines"] = {}
    values["ignore"] = layout.ignore
    # JSON writes numbers, lists and an empty table as TOML does, but for infinity.
    rows = (f"{key} = {json.dumps(value).replace('Infinity', 'inf')}" for key, value in values.items())
    return "\n".join([f"[cameras.{_key(camera_id)}]", *rows, ""])


def _key(name: str) -> str:
    if re.fullmatch(r"[A-Za-z0-9_-]+", name):
        return name
    plain = (c if c.isprintable() and c not in '"\\' else f"\\U{ord(c):08X}" for c in name)
    return '"' + "".join(plain) + '"'
