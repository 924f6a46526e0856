"""The option that gives a command another detector's boxes."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from bem.errors import BemError

if TYPE_CHECKING:
    from bem_actors.settings import Settings

INPUT_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
detections_option = click.option(
    "--detections",
    type=INPUT_FILE,
    help="Filter these boxes, and run no detector: MOT's det.txt, COCO's results or our own JSON lines.",
)


def settings_for(detections: Path | None, settings: Settings) -> Settings:
    if detections is None:
        if settings.boxes == "given":
            raise BemError('`boxes` is set to "given": name their file with --detections')
        return settings
    if settings.method == "paper" or settings.nms_weights:
        raise BemError("the method paper and --nms-weights cannot work on --detections")
    return settings.model_copy(update={"boxes": "given"})
