"""Results as tables of text, for the terminal and for the report."""

from collections.abc import Mapping
from typing import NamedTuple

from pydantic import BaseModel

from bem.evaluation.methods import METHODS
from bem.evaluation.results import ClassResult, SequenceResult

Columns = tuple[tuple[str, str, str], ...]
"""For each column: its heading, the field that it shows, and the format."""

DETECTION_COLUMNS = (
    ("Found", "found", ","),
    ("Real lost", "lost", ","),
    ("Real gained", "gained", ","),
    ("Phantoms", "phantoms", ","),
    ("Phantoms removed", "phantoms_removed", ".1%"),
    ("Near misses", "near_misses", ","),
    ("Momentary misses", "momentary_misses", ","),
    ("False", "false_positives", ","),
    ("False by threshold", "false_positives_at_equal_recall", ","),
    ("AP50", "ap50", ".1%"),
    ("P-AUC", "p_auc", ".1%"),
)
TRACK_COLUMNS = (
    ("Arrivals", "arrivals", ","),
    ("False arrivals", "false_arrivals", ","),
    ("False an hour", "false_arrivals_per_hour", ",.0f"),
    ("Labelled identities", "identities", ","),
    ("Identities arrived", "identities_arrived", ","),
    ("Repeated arrivals", "repeated_arrivals", ","),
    ("IDF1", "idf1", ".1%"),
)
CLASS_COLUMNS = tuple((name.capitalize(), name, ",") for name in ClassResult.model_fields)
BASELINE_NOTE = "* For comparison only: the service cannot run it."


class FigureTable(NamedTuple):
    headings: list[str]
    rows: dict[str, list[str]]


def shown(value: float | None, spec: str) -> str:
    return "-" if value is None else format(value, spec)


def marked(method: str) -> str:
    return f"{method}*" if METHODS[method].flags is None else method


def table(corner: str, rows: Mapping[str, BaseModel], columns: Columns) -> FigureTable:
    """Without the columns that have no figure in any row."""
    columns = tuple(
        each for each in columns if any(getattr(row, each[1]) is not None for row in rows.values())
    )
    return FigureTable(
        [corner, *(heading for heading, _, _ in columns)],
        {
            name: [shown(getattr(row, field), spec) for _, field, spec in columns]
            for name, row in rows.items()
        },
    )


def method_tables(result: SequenceResult) -> list[FigureTable]:
    """With labels, the scores of boxes and of tracks. Without, what each method changed."""
    parts: list[tuple[Mapping[str, BaseModel], Columns]]
    if result.methods:
        parts = [(result.methods, DETECTION_COLUMNS), (result.tracks, TRACK_COLUMNS)]
    else:
        parts = [({name: all_classes(classes) for name, classes in result.by_class.items()}, CLASS_COLUMNS)]
    return [
        table("Method", {marked(name): rows[name] for name in rows}, columns)
        for rows, columns in parts
        if rows
    ]


def class_table(result: SequenceResult, method: str) -> FigureTable:
    return table("Class", result.by_class[method], CLASS_COLUMNS)


def all_classes(classes: Mapping[str, ClassResult]) -> ClassResult:
    def summed(field: str) -> int | None:
        values = [getattr(each, field) for each in classes.values()]
        return None if None in values else sum(values)

    sums = {field: summed(field) for field in ClassResult.model_fields}
    return ClassResult.model_validate(sums | {"found": None, "phantoms": None})
