"""From SOURCE and ID=SOURCE arguments to cameras."""

import os
import re
from collections.abc import Mapping, Sequence

from pydantic import SecretStr

from bem.errors import BemError, UnreadableFrame
from bem.media.addresses import SECRETS_START, is_live, name_of, redact
from bem.media.sources import Source
from bem_actors.kafka.keys import camera_id_of
from bem_actors.settings.publish import SourceSettings


def cameras_from(arguments: Sequence[str]) -> dict[str, SourceSettings]:
    cameras: dict[str, SourceSettings] = {}
    for argument in arguments:
        camera_id, location = _split(argument)
        if camera_id in cameras:
            raise BemError(
                f"two sources have the camera id {camera_id!r}: write one as ID={redact(location)}"
            )
        cameras[camera_id] = SourceSettings(source=SecretStr(location))
    return cameras


def _split(argument: str) -> tuple[str, str]:
    """The `=` of `host/x?password=...` names no camera: what follows it would be shown as a missing file."""
    if not os.path.exists(argument) and (named := re.fullmatch(r"([^=:]+)=(.+)", argument)):
        camera_id, location = named.groups()
        if os.path.exists(location) or "://" in location or not SECRETS_START.search(f"{camera_id}="):
            return camera_id, location
    return name_of(argument), argument


def check_cameras(cameras: Mapping[str, SourceSettings]) -> None:
    """Refuses, before anything is sent, what no waiting would mend. A live camera may just be down."""
    for camera_id, camera in cameras.items():
        try:
            camera_id_of(camera_id.encode(errors="surrogateescape"))
        except UnreadableFrame as error:
            raise BemError(f"cannot use {camera_id[:40]!r} as a camera id: {error}") from None
        if not is_live(location := camera.source.get_secret_value()):
            Source(location).close()
