"""Options that several commands share, and the settings that they add up to."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

Action = Callable[..., None]

FLAGS: dict[str, dict[str, Any]] = {
    "bootstrap": {"metavar": "HOST:PORT", "help": "Kafka brokers.  [default: 127.0.0.1:9092]"},
    "model": {"help": "A path, an Ultralytics name or a Hugging Face id.  [default: yolo11n.pt]"},
    "boxes": {
        "type": click.Choice(["model", "given"]),
        "help": "given: each frame comes with your own detector's boxes.  [default: model]",
    },
    "method": {
        "type": click.Choice(["regional", "paper", "none"]),
        "help": "How boxes are rescored.  [default: regional]",
    },
    "full_frames": {"is_flag": True, "help": "Turn the change gate off: look at all of every frame."},
    "conf": {"type": float, "help": "The confidence threshold.  [default: 0.25]"},
    "imgsz": {"type": int, "help": "The long side of the detector's input.  [default: 640]"},
    "nms_iou": {"type": float, "help": "Greedy NMS's overlap threshold.  [default: 0.7]"},
    "nms_weights": {"metavar": "FILE", "help": "A learned NMS from `bem train`.  [default: greedy NMS]"},
    "device": {"help": "auto, cpu, cuda or cuda:N.  [default: auto]"},
    "backend": {
        "type": click.Choice(["auto", "torch", "openvino"]),
        "help": "What runs the model.  [default: auto]",
    },
    "metrics_port": {"type": int, "help": "The port of /metrics, /healthz and /readyz.  [default: 9464]"},
    "ray_address": {"metavar": "ADDRESS", "help": "The Ray cluster to join.  [default: start a local one]"},
}


def with_settings(*flags: str) -> Callable[[Action], Action]:
    """Add `--config` and the named flags to a command, which receives them as one `settings` argument."""

    def decorate(action: Action) -> Action:
        @functools.wraps(action)
        def load_and_act(*args: Any, config: Path | None, **values: Any) -> None:
            from bem_actors.settings import load_settings

            settings = load_settings(config, **{name: values.pop(name) for name in flags})
            action(*args, settings=settings, **values)

        command: Action = load_and_act
        for name in reversed(flags):
            command = click.option(f"--{name.replace('_', '-')}", default=None, **FLAGS[name])(command)
        return click.option(
            "--config",
            envvar="BEM_CONFIG",
            type=click.Path(exists=True, dir_okay=False, path_type=Path),
            help="A TOML file of settings. BEM_* variables come before it, and flags before both.",
        )(command)

    return decorate
