"""Draws a probe: a row for each object, a column for each change."""

import numpy as np
from matplotlib.figure import Figure

from bem.core.arrays import Picture
from bem.core.boxes import window
from bem.evaluation.probe import CHANGES, Probe


def plot_probe(probe: Probe, picture: Picture) -> Figure:
    figure = Figure((14, 0.7 + 1.7 * len(probe.objects)), layout="constrained")
    widths = [0.6] + [1] * len(CHANGES)
    rows = figure.subplots(len(probe.objects), len(widths), squeeze=False, width_ratios=widths)
    steps = np.array(probe.steps)
    for number, (each, (portrait, *plots)) in enumerate(zip(probe.objects, rows, strict=True), 1):
        portrait.imshow(picture[window(each.box, 1, 4)][..., ::-1])
        portrait.set_title(f"{number}. {each.label} {each.score:.2f}", fontsize=10, parse_math=False)
        portrait.set_axis_off()
        for (change, (unit, _)), axes in zip(CHANGES.items(), plots, strict=True):
            scores = np.array(each.scores[change], float)
            under = scores <= probe.threshold
            axes.plot(steps, scores)
            axes.plot(steps[under], scores[under], ".", color="tab:red")
            axes.axhline(probe.threshold, color="tab:red", linestyle="--", linewidth=0.8)
            axes.axvline(0, color="grey", linewidth=0.5)
            axes.set(xlim=(steps[0], steps[-1]), ylim=(0, 1))
            if number == 1:
                axes.set_title(f"{change} ({unit})")
    return figure
