"""The HTML report: one file, with its plots and crops inside."""

import base64
import io
from collections.abc import Sequence
from importlib.resources import files

import numpy as np
from jinja2 import Environment, StrictUndefined
from matplotlib.figure import Figure

from bem.evaluation.comparison import Comparison
from bem.evaluation.methods import METHODS
from bem.evaluation.paper_study import GAMMAS
from bem.evaluation.results import COLUMNS, Results, shown


def render_report(results: Results, parts: Sequence[Comparison], whole: Comparison) -> str:
    sections = list(zip(results.sequences, parts, strict=True))
    if len(parts) > 1:
        sections.insert(0, (results.total, whole))
    template = files(__package__).joinpath("report.html").read_text("utf-8")
    return (
        Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
        .from_string(template)
        .render(
            results=results,
            sections=sections,
            headings=[heading for heading, _, _ in COLUMNS],
            descriptions={name: description for name, (_, description) in METHODS.items()},
            gammas=GAMMAS,
            shown=shown,
            curves=_curves,
            observations=_observations,
        )
    )


def _curves(comparison: Comparison) -> str:
    figure = Figure((12, 4), layout="constrained")
    trade, precision = figure.subplots(1, 2)
    labelled = max(comparison.candidates.labelled.total(), 1)
    found, false = comparison.candidates.above()
    trade.plot(false, found / labelled, ":", color="black", label="detector, any threshold")
    most_false = 10
    for name, tally in comparison.tallies.items():
        colour = f"C{list(METHODS).index(name)}"
        found, false = tally.curve.above()
        most_false = max(most_false, false[-1])
        trade.plot(false, found / labelled, "-o", markevery=[-1], color=colour, label=name, linewidth=1.2)
        precision.plot(tally.curve.thresholds(), tally.curve.precision(), color=colour)
    trade.set(xlabel="false positives", ylabel="recall", xlim=(-0.02 * most_false, 1.2 * most_false))
    precision.set(xlabel="confidence threshold", ylabel="precision", xlim=(0, 1))
    figure.legend(loc="outside right upper", frameon=False)
    return _as_uri(figure)


def _observations(comparison: Comparison) -> str:
    figure = Figure((12, 3.2), layout="constrained")
    similarity, objects, p_auc = np.transpose(comparison.study.stretches)
    for axes, values, label in zip(
        figure.subplots(1, 2), (objects, p_auc), ("labelled objects", "P-AUC of the detector"), strict=True
    ):
        axes.scatter(similarity, values, s=16, alpha=0.7)
        axes.set(xlabel="similarity to the background", ylabel=label)
        axes.ticklabel_format(useOffset=False)
    return _as_uri(figure)


def _as_uri(figure: Figure) -> str:
    for axes in figure.axes:
        axes.grid(alpha=0.25)
        axes.spines[["top", "right"]].set_visible(False)
    drawing = io.BytesIO()
    figure.savefig(drawing, format="svg")
    return f"data:image/svg+xml;base64,{base64.b64encode(drawing.getvalue()).decode()}"
