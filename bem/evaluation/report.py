"""The HTML report: one file, with its plots and crops inside."""

import base64
import io
from collections.abc import Sequence
from importlib.resources import files

from jinja2 import Environment, StrictUndefined
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bem.evaluation import tables
from bem.evaluation.methods import METHODS
from bem.evaluation.paper_study import GAMMAS
from bem.evaluation.records import Comparison
from bem.evaluation.results import Results, SequenceResult

PLOT_INCHES = 4.2, 3.4
"""About a phone's width, so that the lettering is not shrunk there."""


def render_report(
    results: Results, sections: Sequence[tuple[SequenceResult, Comparison]], advised: str
) -> str:
    template = files(__package__).joinpath("report.html").read_text("utf-8")
    return (
        Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
        .from_string(template)
        .render(
            results=results,
            sections=sections,
            advised=advised,
            methods=METHODS,
            baselines=[name for name, entry in METHODS.items() if entry.flags is None],
            gammas=GAMMAS,
            tables=tables,
            recall_plot=_recall_plot,
            precision_plot=_precision_plot,
            similarity_plot=_similarity_plot,
        )
    )


def _recall_plot(comparison: Comparison) -> str:
    axes = _new_axes("false positives", "recall")
    labelled = max(comparison.candidates.labelled.total(), 1)
    found, false = comparison.candidates.above()
    axes.plot(false, found / labelled, ":", color="black", label="any threshold")
    most_false = 10
    for name, record in comparison.methods.items():
        found, false = record.detections.curve.above()
        most_false = max(most_false, false[-1])
        axes.plot(
            false, found / labelled, "-o", markevery=[-1], color=_colour(name), label=name, linewidth=1.2
        )
    axes.set(xlim=(-0.02 * most_false, 1.2 * most_false))
    axes.legend(loc="lower right", ncols=2, fontsize=9)
    return _as_uri(axes)


def _precision_plot(comparison: Comparison) -> str:
    axes = _new_axes("confidence threshold", "precision")
    for name, record in comparison.methods.items():
        axes.plot(
            record.detections.curve.thresholds(), record.detections.curve.precision(), color=_colour(name)
        )
    axes.set(xlim=(0, 1))
    return _as_uri(axes)


def _similarity_plot(comparison: Comparison, measure: str, label: str) -> str:
    axes = _new_axes("similarity to the background", label)
    stretches = comparison.study.stretches
    axes.scatter(
        [each.similarity for each in stretches], [getattr(each, measure) for each in stretches], s=16
    )
    axes.ticklabel_format(useOffset=False)
    axes.locator_params("x", nbins=4)
    return _as_uri(axes)


def _colour(method: str) -> str:
    return f"C{list(METHODS).index(method)}"


def _new_axes(xlabel: str, ylabel: str) -> Axes:
    axes = Figure(PLOT_INCHES, layout="constrained").add_subplot(xlabel=xlabel, ylabel=ylabel)
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def _as_uri(axes: Axes) -> str:
    drawing = io.BytesIO()
    assert isinstance(axes.figure, Figure)
    axes.figure.savefig(drawing, format="svg")
    return f"data:image/svg+xml;base64,{base64.b64encode(drawing.getvalue()).decode()}"
