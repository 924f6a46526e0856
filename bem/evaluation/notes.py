"""Warnings about one camera's footage and labels, which bear on how its figures should be read."""

from collections.abc import Iterator, Mapping

import numpy as np

from bem.core.boxes import area, overlaps
from bem.labels.footage import Footage
from bem.labels.formats.mot import MIN_VISIBILITY
from bem.labels.truth import FrameLabels
from bem.media.pictures import Size


class FootageNotes:
    def __init__(self, footage: Footage) -> None:
        self._footage = footage
        self._frames = self._unreadable = self._outside = self.learning_frames = 0
        self._first_unreadable = self._first_outside = ""

    def add_unreadable(self, why: str) -> None:
        self._frames += 1
        self._unreadable += 1
        self._first_unreadable = self._first_unreadable or why

    def add_frame(self, truth: FrameLabels | None, size: Size) -> None:
        self._frames += 1
        if truth is None:
            return
        xyxy = truth.in_pixels(size)[truth.scored]
        # Benchmarks label people who are partly out of view, so only a box that hardly shows is suspect.
        outside = xyxy[
            (overlaps(xyxy, np.array([(0, 0, *size)]))[1][:, 0] < MIN_VISIBILITY) & (area(xyxy) > 0)
        ]
        if len(outside) and not self._outside:
            corners = ",".join(f"{side:.0f}" for side in outside[0])
            self._first_outside = f"{size[0]}x{size[1]} frame, such as {corners} in frame {self._frames - 1}"
        self._outside += len(outside)

    def sentences(self, classes: Mapping[str, str], compared: int, warm_up: float) -> Iterator[str]:
        if self._unreadable:
            yield self._first_unreadable
        if self._unreadable > 1:
            yield f"{self._unreadable - 1} more frames are unreadable and not scored"
        if self._footage.labelled:
            yield from self._on_labels(classes)
        else:
            yield "no labels were found, so nothing is scored; if there are some, name them with --labels"
        if not compared:
            yield f"no frame to score comes after the warm-up of {warm_up:g} s"
        if self.learning_frames:
            yield (
                f"default was still learning the background in {self.learning_frames:,} of the {compared:,} "
                "frames, as a new camera is; a longer --warm-up shows how it does afterwards"
            )

    def _on_labels(self, classes: Mapping[str, str]) -> Iterator[str]:
        truths = self._footage.truths
        if self._outside:
            yield (
                f"{self._outside:,} labelled boxes lie outside the {self._first_outside}: "
                "if the labels were made at another resolution, every figure is wrong"
            )
        if beyond := sum(not 0 <= index < self._frames for index in truths):
            yield f"the labels name {beyond} frames beyond the {self._frames} that there are"
        if unscored := self._footage.labelled_classes() - set(classes.values()):
            yield f"labels of these classes are not scored: {', '.join(sorted(unscored))}"
        if not any(len(truth.xyxy) for truth in truths.values()):
            yield "the labels hold no box, so every detection counts as a phantom"
