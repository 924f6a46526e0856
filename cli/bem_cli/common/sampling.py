"""The first step of `bem train` and `bem crowds`: the detector's one pass over the labelled frames."""

from collections.abc import Sequence
from pathlib import Path

import click
import cv2

from bem.detectors.formats import is_export
from bem.detectors.load import load_detector
from bem.detectors.weights import find_weights
from bem.errors import BemError
from bem.labels.footage import Footage
from bem.labels.truth import pair_classes
from bem.nms.descriptors import Descriptor
from bem.nms.samples import Sample, Sampler
from bem_actors.settings import Settings
from bem_cli.common.labelled import GivenFootage, announced


def sample_footage(
    given: GivenFootage,
    settings: Settings,
    output: Path | None,
    descriptors: Sequence[Descriptor],
    frames: int,
    threads: int | None = None,
) -> tuple[Sampler, list[tuple[Footage, list[Sample]]]]:
    cv2.setNumThreads(1)  # its pool would spin against the detector
    # `nms_weights` may name the file that is to be made.
    settings = settings.model_copy(update={"nms_weights": None, "boxes": "model"})
    if is_export(find_weights(settings)):
        raise BemError("a learned NMS reads the model's inner layers: give its .pt file, and not an export")
    detector = load_detector(settings, threads)
    everything = given.find(detector.info.names, [output], settings)
    if not (found := [footage for footage in everything if footage.labelled]):
        raise BemError(
            f"found no MOT, YOLO, COCO or VOC labels for {given.footage[0]}: name them with --labels"
        )
    for footage in everything:
        if not footage.labelled:
            click.echo(f"Skipped {footage.media}: it has no labels", err=True)
    labelled = set().union(*(footage.labelled_classes() for footage in found))
    sampler = Sampler(
        detector, settings, pair_classes(labelled, detector.info.names, given.classes), descriptors
    )
    cameras = []
    for footage in found:
        with announced(f"Reading {footage.name}", footage.count) as advance:
            cameras.append((footage, sampler.collect(footage, frames, advance)))
    return sampler, cameras
