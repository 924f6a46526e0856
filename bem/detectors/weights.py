"""Finds a model's weights: at a path, in the models folder, in the cache, or by a download."""

import hashlib
import os
import re
import shutil
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from http.client import HTTPException
from pathlib import Path

from filelock import FileLock

from bem.detectors.formats import EXPORT_NAME, files_of, graph_file, is_export
from bem.detectors.offline import cache_folder, go_offline
from bem.detectors.settings import DetectorSettings
from bem.errors import BemError

RELEASE = "https://github.com/ultralytics/assets/releases/download/v8.4.0"
ULTRALYTICS_NAME = re.compile(r"(yolo|rtdetr)[\w-]+(\.pt)?")
HUB_ID = re.compile(r"\w[\w.-]*/(?!.*\.(pth?|yaml)$)\w[\w.-]*")
LONGEST_WAIT_S = 86_400
HUB_FILES = ["*.json", "*.safetensors"]
"""Neither code nor pickles."""
SOURCE_PLACE = re.compile(r"(Exception from|Check .* failed at) \S+:\d+:$|FrontEnd API failed")
"""OpenVINO's errors begin with places in its own source."""
ADVICE = "Give --model the path of the weights, or put them in a folder that BEM_MODELS names."


class WeightsUnavailable(BemError):
    """The weights are not on this machine and could not be downloaded."""


def find_weights(settings: DetectorSettings) -> Path:
    """An Ultralytics checkpoint or export, or the folder of a transformers model."""
    return _find(settings.model, settings)


def find_first_layers(settings: DetectorSettings) -> Path:
    """The weights that give the features where no pass of the model itself does."""
    if settings.first_layers:
        return _find(str(settings.first_layers), settings)
    weights = find_weights(settings)
    if graph_file(weights) or not is_export(weights):
        return weights
    # Ultralytics writes an export beside the checkpoint, and keeps the ONNX file of an engine.
    stem = re.sub(r"(_[a-z]+_model|\.\w+)$", "", weights.name)
    for suffix in ".onnx", ".pt":
        if (source := weights.with_name(stem + suffix)).is_file() and source != weights:
            return source
    try:
        return _find(DetectorSettings().model, settings)
    except WeightsUnavailable as error:
        raise WeightsUnavailable(
            f"The layers of {weights.name} cannot be read, so the memory needs those of another model, and "
            f"{DetectorSettings().model} could not be downloaded. Put {stem}.pt or {stem}.onnx beside it, "
            "or set `first_layers` to any YOLO's .pt or .onnx file."
        ) from error


@contextmanager
def loading(weights: Path, remedy: str = "") -> Iterator[None]:
    """Gives a library's failure on a model as one line."""
    try:
        yield
    except BemError:
        raise
    except ModuleNotFoundError as error:
        raise BemError(
            f"The model {weights} needs the Python module {error.name}, which is not installed. "
            "Install it, since nothing is installed at run time."
        ) from error
    except Exception as error:  # a foreign or damaged file can fail anywhere in any library
        lines = [line for line in str(error).strip().splitlines() if line and not SOURCE_PLACE.match(line)]
        cause = (lines or [type(error).__name__])[0].removeprefix("ERROR ❌️ ").rstrip(". ")
        raise BemError(f"Cannot load the model {weights}: {cause}. {remedy}".rstrip()) from error


def _find(name: str, settings: DetectorSettings) -> Path:
    file_name = f"{name.removesuffix('.pt')}.pt"
    folder = settings.models or os.environ.get("BEM_MODELS")
    places = [Path(folder, name), Path(folder, file_name)] if folder else []
    for path in [*places, Path(name)] if ULTRALYTICS_NAME.fullmatch(name) else [Path(name), *places]:
        path = path.expanduser().absolute()
        if path.is_file() or (path / "config.json").is_file() or (path.is_dir() and is_export(path)):
            return path
    if EXPORT_NAME.fullmatch(Path(name).name) or Path(name).is_dir():
        raise WeightsUnavailable(f"There is no model at {name!r}. {ADVICE}")
    if ULTRALYTICS_NAME.fullmatch(name):
        return _from_ultralytics(file_name)
    if HUB_ID.fullmatch(name):
        return _from_hub(name)
    raise WeightsUnavailable(f"There is no model at {name!r}. {ADVICE}")


def fingerprint(weights: Path) -> str:
    digest = hashlib.sha256()
    from_hub = weights.is_dir() and not is_export(weights)
    for path in sorted(weights.glob("*.safetensors")) if from_hub else files_of(weights):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:16]


def _from_ultralytics(name: str) -> Path:
    path = cache_folder("weights") / name
    partial = path.with_suffix(".part")
    with FileLock(path.with_suffix(".lock")):
        if path.exists():
            return path
        try:
            with urllib.request.urlopen(f"{RELEASE}/{name}", timeout=20) as reply, partial.open("wb") as file:
                shutil.copyfileobj(reply, file)
                if reply.length:
                    raise OSError(f"the connection closed {reply.length:,} bytes early")
        except (OSError, HTTPException) as error:
            partial.unlink(missing_ok=True)
            raise WeightsUnavailable(
                f"Could not download {name} into {path.parent} ({error}). {ADVICE}"
            ) from error
        return partial.replace(path)


def _from_hub(name: str) -> Path:
    go_offline()
    from huggingface_hub import constants, snapshot_download

    # A huge value, set to mean "no limit", overflows in the client's HTTP library.
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, LONGEST_WAIT_S)
    # Once a whole download is noted, the hub is not asked again.
    note = cache_folder("weights") / f"{name.replace('/', '--')}.txt"
    if note.exists() and (Path(note.read_text()) / "config.json").exists():
        return Path(note.read_text())
    try:
        folder = snapshot_download(name, allow_patterns=HUB_FILES)
    except Exception as error:  # the client's errors, and its HTTP library's, share no narrower base
        cause = str(error).strip().partition("\n")[0]
        raise WeightsUnavailable(
            f"Could not download {name} from Hugging Face ({cause}). {ADVICE}"
        ) from error
    note.write_text(folder)
    return Path(folder)
