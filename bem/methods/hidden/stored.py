"""The part `hidden` of a camera's state. It changes seldom, so it is not written with the tracks."""

import numpy as np
from pydantic import TypeAdapter

from bem.core import state
from bem.core.arrays import Array
from bem.methods.hidden.place import Place
from bem.methods.hidden.places import HiddenPlaces
from bem.methods.state_schema import StoredPlace, StoredPlaces

_PLACES = TypeAdapter(StoredPlaces)


def pack_places(hidden: HiddenPlaces) -> bytes:
    arrays: dict[str, Array] = {}
    for number, place in enumerate(hidden.places):
        arrays |= {f"{number}/patch": place.patch, f"{number}/crop": np.frombuffer(place.crop, np.uint8)}
    places = [StoredPlace.model_validate(place, from_attributes=True) for place in hidden.places]
    return state.pack(_PLACES, StoredPlaces(places=places, things_told_at=hidden.things_told_at), arrays)


def unpack_places(data: bytes, into: HiddenPlaces) -> None:
    """Raises UnusableState."""
    stored, arrays = state.unpack(_PLACES, data)
    into.things_told_at = stored.things_told_at
    into.places = [
        Place(patch=arrays[f"{number}/patch"], crop=arrays[f"{number}/crop"].tobytes(), **dict(place))
        for number, place in enumerate(stored.places)
    ]
