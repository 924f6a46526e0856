import json
import subprocess

import jsonschema
import pytest
from referencing import Registry
from referencing.jsonschema import DRAFT7

from bem_schemas import Command, CommandAck, DeadLetter, Detection, FrameEvent, SceneEvent
from tests.operate.helpers import ROOT
from tools.generate import generated_files

FILES = generated_files()
WHERE = {"event_id": "bem.frames/0/1", "camera_id": "gate"}
PERSON = Detection(label="person", score=0.8, raw_score=0.8, box=(1, 2, 3, 4))
FRAME = {"seq": 1, "ts_ms": 1, "width": 8, "height": 8, "state": "ready", "similarity": None}
MESSAGES = [
    ("detections", FrameEvent(**WHERE, **FRAME, detections=[PERSON], suppressed=[])),
    ("objects", SceneEvent(**WHERE, frame_id="f", seq=1, ts_ms=1, change="moved", shift=(2, 0))),
    ("objects", CommandAck(**WHERE, ts_ms=1, command_id="c", status="done")),
    ("dead-letters", DeadLetter(**WHERE, reason="empty", detail="the frame has no bytes")),
    ("commands", Command(command_id="c", camera_id="gate", action="learn", box=(1, 2, 3, 4))),
]


@pytest.mark.parametrize("path", FILES)
def test_generated_file_is_current(path):
    assert (ROOT / path).read_text(encoding="utf-8") == FILES[path], "run `make generate`"


@pytest.mark.parametrize(("topic", "message"), MESSAGES)
def test_schemas_take_a_real_message_and_refuse_a_wrong_one(topic, message):
    name = topic.replace("-", "_")
    asyncapi = Registry().with_resource(
        "api", DRAFT7.create_resource(json.loads(FILES["schemas/asyncapi.json"]))
    )
    validators = [
        jsonschema.Draft7Validator(json.loads(FILES[f"schemas/json/{topic}.json"])),
        jsonschema.Draft7Validator(
            {"$ref": f"api#/channels/{name}/messages/{name}/payload"}, registry=asyncapi
        ),
    ]
    sent = json.loads(message.model_dump_json())
    for validator in validators:
        validator.validate(sent | {"added_later": 1})
        assert not validator.is_valid(sent | {"camera_id": 7})


def test_schemas_install_alone(consumer_python):
    program = "import bem_schemas, pkgutil; print(*(module.name for module in pkgutil.iter_modules()))"
    modules = set(subprocess.check_output([consumer_python, "-I", "-c", program], text=True).split())
    assert modules & {"bem_schemas", "bem", "numpy", "ray", "torch"} == {"bem_schemas"}
