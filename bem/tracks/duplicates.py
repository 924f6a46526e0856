"""Doubles and parts: boxes that explain nothing that better boxes do not."""

import numpy as np

from bem.arrays import Array
from bem.boxes import window
from bem.findings import Finding
from bem.rules import Rules
from bem.tracks.p import P
from bem.tracks.track import Track
from bem.view import CELL


def mark_duplicates(
    reported: list[tuple[Finding, Track]], rules: Rules, foreground: Array, step_s: float
) -> None:
    taken: dict[int, Array] = {}
    for finding, track in reported:
        if not rules.suppressible[finding.label]:
            continue
        cells = window(finding.box, CELL)
        if finding.label not in taken:
            taken[finding.label] = np.zeros_like(foreground)
        covered = taken[finding.label][cells]
        size = max(covered.size, 1)
        cover = np.count_nonzero(covered) / size
        own = np.count_nonzero(foreground[cells] > covered) / size if cover else 1.0
        if finding.carried:
            double = cover > 0 and (track.apart_s < P["capart"] or cover > P["ccov"])
        elif not rules.is_strong(finding):
            double = cover > P["wcov"] and (own < P["weak"] or track.apart_s < P["apart"])
        else:
            double = (
                cover > P["cov"]
                and own < P["own"]
                and finding.raw_score < (P["sure"] if track.apart_s else P["sure2"])
                and track.apart_s < P["keep"]
            )
            track.apart_s += step_s * (cover < 0.4)
        if double:
            finding.reason, finding.score = "duplicate", finding.score * own
        else:
            covered[:] = True
