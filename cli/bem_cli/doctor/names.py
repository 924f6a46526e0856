"""Finds settings for cameras that do not exist. A misspelt id is no error, and so would go unnoticed."""

from collections.abc import Iterator
from difflib import get_close_matches

from bem_actors.settings import Settings
from bem_cli.common.choosing import is_among


def stray_names(settings: Settings) -> Iterator[str]:
    """Says nothing if the cameras are listed elsewhere."""
    listed = {camera_id.casefold(): camera_id for camera_id in settings.publish.cameras}
    places = [(f"[cameras.{name}]", name) for name in settings.cameras]
    for receiver, wishes in settings.notify.items():
        places += [(f"{name!r} in [notify.{receiver}]", name) for name in wishes.cameras]
    for place, name in places if listed else ():
        if not any(is_among(camera_id, [name]) for camera_id in settings.publish.cameras):
            close = get_close_matches(name.casefold(), listed, n=1)
            hint = f"did you mean {listed[close[0]]!r}?" if close else "is it sent from elsewhere?"
            yield f"{place} matches no camera under [publish.cameras]: {hint}"
