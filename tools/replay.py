"""Records what the gate and the detector give for a video, and replays that through the method alone.

The gate sees no results, so one recording serves any change to the method. A recording is a pickle of
about 0.5 MB a pass: replay only your own.
"""

import pickle
from collections.abc import Iterator
from pathlib import Path

import click
from pydantic import TypeAdapter, ValidationError

from bem.camera import Camera, Outcome
from bem.core.parameters import DEFAULTS, Parameters
from bem.gate import Gate
from bem.media.sources import Source
from bem.nms.load import load_detector_with_nms
from bem.settings import PipelineSettings

CAMERA = "replay"


def record(video: Path, recording: Path, settings: PipelineSettings) -> None:
    detector = load_detector_with_nms(settings)
    gate = Gate(CAMERA, settings, detector.info)
    with Source(video) as source, recording.open("wb") as file:
        pickle.dump((settings, detector.info), file)
        for frame in source.frames(CAMERA):
            gated, request = gate.look(frame)
            pickle.dump((gated, request and detector.detect([request])[0]), file)


def replay(recording: Path, parameters: Parameters = DEFAULTS) -> Iterator[Outcome]:
    with recording.open("rb") as file:
        settings, info = pickle.load(file)
        camera = Camera(CAMERA, settings, info, lambda _: [], parameters)
        while file.peek(1):
            yield camera.update(*pickle.load(file))


@click.command(help=__doc__)
@click.argument("video", type=click.Path(exists=True, path_type=Path))
@click.argument("recording", type=click.Path(path_type=Path))
@click.option("--model", default=PipelineSettings().model, help="For a RECORDING that does not exist yet.")
@click.option("--set", "changes", type=(str, str), multiple=True, help="A parameter and its value.")
def main(video: Path, recording: Path, model: str, changes: tuple[tuple[str, str], ...]) -> None:
    try:
        parameters = TypeAdapter(Parameters).validate_python(dict(changes), extra="forbid")
    except ValidationError as error:
        raise click.BadParameter(str(error), param_hint="--set") from error
    if not recording.exists():
        record(video, recording, PipelineSettings(model=model))
    for outcome in replay(recording, parameters):
        click.echo(outcome.event.model_dump_json())


if __name__ == "__main__":
    main()
