"""Finds a model's weights: at a path, in the models folder, in the cache, or by a download."""

import hashlib
import os
import re
import shutil
import urllib.request
from http.client import HTTPException
from pathlib import Path

from filelock import FileLock

from bem.detectors.offline import cache_folder, go_offline
from bem.detectors.settings import DetectorSettings
from bem.errors import BemError

RELEASE = "https://github.com/ultralytics/assets/releases/download/v8.4.0"
ULTRALYTICS_NAME = re.compile(r"(yolo|rtdetr)[\w-]+(\.pt)?")
HUB_ID = re.compile(r"\w[\w.-]*/(?!.*\.(pth?|onnx|engine|xml|yaml)$)\w[\w.-]*")
HUB_FILES = ["*.json", "*.safetensors"]
"""Neither code nor pickles."""
ADVICE = "Give --model the path of the weights, or put them in a folder that BEM_MODELS names."


class WeightsUnavailable(BemError):
    """The weights are not on this machine and could not be downloaded."""


def find_weights(settings: DetectorSettings) -> Path:
    """An Ultralytics checkpoint, or the folder of a transformers model."""
    name = settings.model
    file_name = f"{name.removesuffix('.pt')}.pt"
    folder = settings.models or os.environ.get("BEM_MODELS")
    places = [Path(folder, name), Path(folder, file_name)] if folder else []
    for path in [*places, Path(name)] if ULTRALYTICS_NAME.fullmatch(name) else [Path(name), *places]:
        path = path.expanduser().absolute()
        if path.is_file() or (path / "config.json").is_file():
            return path
    if ULTRALYTICS_NAME.fullmatch(name):
        return _from_ultralytics(file_name)
    if HUB_ID.fullmatch(name):
        return _from_hub(name)
    raise WeightsUnavailable(f"There is no model at {name!r}. {ADVICE}")


def fingerprint(weights: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted(weights.glob("*.safetensors")) if weights.is_dir() else [weights]:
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
    from huggingface_hub import snapshot_download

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
