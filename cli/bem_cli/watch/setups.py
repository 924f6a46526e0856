"""A camera's layout and marks, for viewers who may not ask the service for them."""

from contextlib import closing
from typing import Any

from bem.core.state import UnusableState
from bem.errors import BemError
from bem.methods.setup import SETUP_PART, unpack_setup
from bem_actors.kafka.chunks import join
from bem_actors.kafka.state import StateReader
from bem_actors.settings import Settings
from bem_cli.common.layout_toml import layout_as_toml
from bem_schemas import Setup


def with_toml(camera_id: str, setup: Setup) -> dict[str, Any]:
    return setup.model_dump() | {"toml": layout_as_toml(camera_id, setup.layout)}


def read_setup(settings: Settings, camera_id: str) -> Setup:
    """Writes nothing. A layout that was not sent by command is taken from our own settings."""
    with closing(StateReader(settings)) as state:
        home = state.home(camera_id)
        part = join(state.chunks(home.partition, camera_id)).get(SETUP_PART) if home else None
    own = Setup(layout=settings.for_camera(camera_id).layout, layout_source="settings", marks=[])
    if part is None:
        return own
    try:
        sent, marks = unpack_setup(part)
    except UnusableState as error:
        raise BemError(f"The camera's stored layout cannot be read: {error}") from None
    setup = Setup(layout=sent, layout_source="command", marks=[]) if sent else own
    return setup.model_copy(update={"marks": list(marks.given.values())})
