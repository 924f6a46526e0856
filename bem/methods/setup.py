"""The part `setup` of a camera's state: what operators have sent. It belongs to no method."""

from pydantic import TypeAdapter

from bem.core import state
from bem.methods.marks import Look, Marks
from bem.methods.state_schema import StoredMark, StoredSetup
from bem_schemas import Layout

SETUP_PART = "setup"
_SETUP = TypeAdapter(StoredSetup)


def pack_setup(layout: Layout | None, marks: Marks) -> bytes:
    stored = [
        StoredMark(mark=mark, looks=[look.box for look in marks.looks[key]])
        for key, mark in marks.given.items()
    ]
    arrays = {f"{key}/{n}": look.detail for key, looks in marks.looks.items() for n, look in enumerate(looks)}
    return state.pack(_SETUP, StoredSetup(layout=layout, marks=stored, next_id=marks.next_id), arrays)


def unpack_setup(data: bytes) -> tuple[Layout | None, Marks]:
    """Raises UnusableState."""
    stored, arrays = state.unpack(_SETUP, data)
    marks = Marks(next_id=stored.next_id)
    for each in stored.marks:
        key = each.mark.mark_id
        marks.given[key] = each.mark
        marks.looks[key] = [Look(box, arrays[f"{key}/{n}"]) for n, box in enumerate(each.looks)]
    return stored.layout, marks
