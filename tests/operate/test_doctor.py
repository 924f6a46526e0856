from itertools import islice

import cv2
import numpy as np
import pytest

from bem_actors.kafka.topics import ensure_topics
from bem_actors.settings import Settings
from bem_cli.doctor.checks import examine
from bem_cli.main import main
from tests.detectors.models import real_model
from tests.operate.helpers import bem
from tests.support import isolated_settings


def findings(done):
    return {line.split()[1]: line for line in done.stdout.splitlines()}


def test_a_sound_set_up_passes(broker, tmp_path):
    cv2.imwrite(tmp_path / "1.png", np.zeros((8, 8), np.uint8))
    settings = isolated_settings(
        broker, model=real_model(), publish={"cameras": {"gate": {"source": str(tmp_path)}}}
    )
    ensure_topics(settings)

    done = bem(settings, "doctor")

    assert done.returncode == 0, done.stdout + done.stderr
    assert list(findings(done)) == [
        "config",
        "kafka",
        "topics",
        "ray",
        "device",
        "model",
        "classes",
        "camera",
    ]
    assert all(line.startswith("ok") for line in findings(done).values())


def test_every_fault_is_named_with_its_remedy(broker, refusing):
    camera = {"source": f"rtsp://admin:hunter2@{refusing}/"}
    exposed = {"host": "0.0.0.0"}
    faults = {"bootstrap": refusing, "device": "cuda:99", "model": "/no/model.pt", "watch": exposed}

    done = bem(isolated_settings(broker, **faults, publish={"cameras": {"gate": camera}}), "doctor")

    assert done.returncode == 1
    remedies = {
        "config": "BEM_WATCH__TOKEN",
        "kafka": "bem broker",
        "device": "set device to auto",
        "model": "BEM_MODELS",
        "camera": "[publish.cameras]",
    }
    for part, remedy in remedies.items():
        assert findings(done)[part].startswith("FAULT") and remedy in findings(done)[part]
    assert "hunter2" not in done.stdout + done.stderr


def test_settings_for_a_camera_that_is_not_listed_get_a_warning(refusing):
    settings = Settings(
        bootstrap=refusing,
        cameras={"gate-*": {}, "gate-1": {}, "Gate1": {}},
        notify={"guard": {"cameras": ["shop-*"]}},
        publish={"cameras": {"gate-1": {"source": "gate.mp4"}}},
    )
    config, misspelt, unknown = islice(examine(settings), 3)
    assert (config.verdict, misspelt.verdict, unknown.verdict) == ("ok", "warning", "warning")
    assert misspelt.text.startswith("[cameras.Gate1]") and "did you mean 'gate-1'" in misspelt.text
    assert unknown.text.startswith("'shop-*' in [notify.guard]")


@pytest.mark.parametrize("name", main.list_commands(None))
def test_every_command_explains_itself_and_its_options(name):
    command = main.get_command(None, name)
    for each in [command, *getattr(command, "commands", {}).values()]:
        assert each.help
        options = [option for option in each.params if option.param_type_name == "option"]
        assert [option.name for option in options if not option.help] == []
