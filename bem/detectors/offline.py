"""Keeps the libraries that run models from calling out, installing packages or running weights' code."""

import os
import sys
from pathlib import Path

import platformdirs


def cache_folder(name: str) -> Path:
    folder = platformdirs.user_cache_path("bem-stream") / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def go_offline() -> None:
    """Call this in every process before it imports Ultralytics, OpenVINO or transformers."""
    os.environ.update(YOLO_OFFLINE="1", YOLO_AUTOINSTALL="0", ULTRALYTICS_SAFE_LOAD="1")
    os.environ.update(HF_HUB_DISABLE_TELEMETRY="1", YOLO_CONFIG_DIR=str(cache_folder("ultralytics")))
    os.environ.setdefault("YOLO_VERBOSE", "false")
    # OpenVINO falls back on a silent stub when its telemetry package cannot be imported.
    sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]
