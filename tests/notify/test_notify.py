"""`bem notify` between a real Kafka and real receivers. One run with a crash in it serves most cases."""

import base64
import json
import re
import ssl
from contextlib import ExitStack, closing
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from click.testing import CliRunner

from bem.media.drawing import KEPT
from bem_actors.kafka import clients
from bem_actors.kafka.topics import ensure_topics
from bem_actors.settings.notify import ReceiverSettings
from bem_cli.main import main
from bem_cli.notifying.events import is_wanted
from bem_cli.publishing.encode import encode_jpeg
from bem_schemas import ObjectEvent
from tests.notify.receivers import Hooks, mail_server, mosquitto
from tests.operate.helpers import Process
from tests.service.test_security import certificate
from tests.support import BEM, environment, free_port, isolated_settings

SECRET = "hunter2-secret"
CROP = encode_jpeg(np.full((16, 8, 3), 200, np.uint8))
ODD_CAMERA = "<b>yard</b>\nBcc: x"
USUAL = ["entered", "car", "crossed", "gone", "revealed", "offline"]
"""The events that a receiver without wishes gets, in order."""


def events(frame_id):
    seen = {"camera_id": "gate", "ts_ms": 1_800_000_000_000, "frame_id": frame_id, "seq": 0}
    person = seen | {"track_id": 1, "label": "person", "score": 0.9, "box": [800, 400, 1200, 1000]}
    gone = {"frame_id": frame_id + "99"}
    return {
        "entered": person | {"type": "entered", "zones": ["door"]},
        "car": person | {"type": "entered", "zones": ["door"], "label": "car", "camera_id": ODD_CAMERA},
        "junk": {"type": "entered"},
        "newer": {"type": "not_invented_yet"},
        "exited": person | {"type": "exited", "zones": ["door"], "dwell_s": 4},
        "crossed": person | {"type": "crossed", "zones": ["door"], "line": "sill", "direction": "forward"},
        "gone": person | gone | {"type": "loitering", "zones": ["till"], "dwell_s": 30},
        "revealed": person
        | gone
        | {"type": "revealed", "hidden_id": "h", "crop": base64.b64encode(CROP).decode()},
        "offline": {"type": "offline", "camera_id": "gate", "ts_ms": 10**17, "duration_s": 60},
    }


def publish(settings, named):
    with closing(clients.producer(settings)) as producer:
        for name, event in named.items():
            producer.send(settings.topics.objects, json.dumps(event | {"event_id": name}).encode()).get(60)


def picture_of(message):
    return cv2.imdecode(np.frombuffer(base64.b64decode(message["picture"]), np.uint8), cv2.IMREAD_COLOR)


@pytest.fixture(scope="module")
def run(broker, tmp_path_factory):
    """It is killed while `down` is down, an event comes, and it is started again."""
    folder, settings = tmp_path_factory.mktemp("notify"), isolated_settings(broker)
    ensure_topics(settings)
    with closing(clients.producer(settings)) as producer:
        frame = producer.send(
            settings.topics.frames, encode_jpeg(np.zeros((1440, 2560, 3), np.uint8)), b"gate"
        )
        named = events(f"{settings.topics.frames}/{frame.get(60).partition}/0")
    publish(settings, {"before the first start": named["entered"]})
    authority, both = certificate(folder, "receivers")
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(both)

    with ExitStack() as stack:
        hooks, secure = stack.enter_context(Hooks()), stack.enter_context(Hooks(tls))
        mqtt_port, mqtts_port, mqtt = stack.enter_context(mosquitto(folder, both))
        mail_port, mails = stack.enter_context(mail_server())
        hooks.answers = {
            "down": lambda _: 503,
            "moved": lambda _: 301,
            "picky": lambda body: 422 if body["event_id"] == "car" else 200,
            "buggy": lambda body: 500 if body["event_id"] == "entered" else 200,
            "small": lambda body: 413 if body["picture"] else 200,
        }
        closed = f"user:{SECRET}@127.0.0.1:{free_port()}"
        tables = {name: {"url": f"{hooks.url}/{name}/{SECRET}?key={SECRET}"} for name in hooks.answers} | {
            "all": {"url": f"{secure.url}/all", "ca_file": authority, "headers.Authorization": SECRET},
            "untrusted": {"url": f"{secure.url}/untrusted"},
            "door": {"url": f"{hooks.url}/door", "zones": ["Door"], "classes": ["Person"]},
            "sill": {"url": f"{hooks.url}/sill", "lines": ["sill"], "types": ["crossed", "offline"]},
            "yard": {"url": f"{hooks.url}/yard", "cameras": ["*yard*"], "max_side": 0},
            "mqtt": {"url": f"mqtts://127.0.0.1:{mqtts_port}/bem/events", "ca_file": authority},
            "denied": {"url": f"mqtt://127.0.0.1:{mqtt_port}/elsewhere"},
            "closed": {"url": f"mqtt://{closed}/bem"},
            "chat": {"url": f"json://{closed}/{SECRET}"},
            "mail": {
                "url": f"mailto://127.0.0.1:{mail_port}?from=bem@localhost&to=guard@localhost",
                "max_per_minute": 30,
            },
        }
        config = folder / "bem.toml"
        lines = (
            f"notify.{name}.{key} = {json.dumps(value, default=str)}"
            for name, table in tables.items()
            for key, value in table.items()
        )
        config.write_text("\n".join(lines))

        def start():
            notify = Process([*BEM, "notify", "--config", config], env=environment(settings))
            stack.enter_context(notify).wait_for(lambda: "mail: sending" in notify.output(), "the start")
            return notify

        def said(*parts):
            return all(part in first.output() for part in parts)

        first = start()
        publish(settings, named)
        first.wait_for(
            lambda: len(mqtt["bem/events"]) == len(secure.taken["all"]) == len(USUAL), "the events"
        )
        first.wait_for(
            lambda: said(
                "buggy: gave up",
                "small: sent 'gate: the camera",
                "picky: sent 'gate: the camera",
                "chat: JSON",
            ),
            "the rest",
        )
        first.wait_for(
            lambda: any("offline" in mail.get_body(["plain"]).get_content() for mail in mails), "mail"
        )
        first.wait_for(
            lambda: said("door: sent", "yard: sent", "sill: sent 'gate: the camera"), "each choice"
        )
        before = {path: hooks.ids(path) for path in tables} | {"all": secure.ids("all")}
        mailed = list(mails)
        first.popen.kill()

        publish(settings, {"meanwhile": named["entered"]})
        del hooks.answers["down"]
        second = start()
        second.wait_for(
            lambda: "meanwhile" in hooks.ids("down") and "meanwhile" in secure.ids("all"), "the rest"
        )
        assert second.stop() == 0
        log = first.output() + second.output()
    return SimpleNamespace(hooks=hooks, secure=secure, mqtt=mqtt, mails=mailed, before=before, log=log)


@pytest.mark.parametrize("kind", ["webhook", "mqtt"])
def test_a_program_gets_the_event_with_its_box_drawn_on_the_picture(run, kind):
    messages = run.secure.taken["all"] if kind == "webhook" else run.mqtt["bem/events"]
    assert [message["event_id"] for message in messages[: len(USUAL)]] == USUAL
    entered, _, _, gone, revealed, offline, *_ = messages
    assert (entered["type"], entered["zones"], entered["box"]) == (
        "entered",
        ["door"],
        [800, 400, 1200, 1000],
    )
    assert entered["text"].startswith("gate: person entered door at 2027-01-1")
    picture = picture_of(entered)
    assert picture.shape == (720, 1280, 3) and np.abs(picture[350, 400] - np.array(KEPT)).max() < 60
    assert (gone["picture"], offline["picture"]) == (None, None)
    assert base64.b64decode(revealed["picture"]) == CROP


def test_each_receiver_gets_what_it_chose(run):
    chosen = {path: run.before[path] for path in ("door", "sill", "yard")}
    assert chosen == {"door": ["entered"], "sill": ["crossed", "offline"], "yard": ["car"]}
    assert run.hooks.taken["yard"][0]["picture"] is None
    assert run.secure.headers["all"]["Authorization"] == SECRET


def test_whoever_is_first_seen_inside_a_zone_is_sent_to_its_receiver():
    arrival = events("bem.frames/0/0")["entered"] | {"type": "arrived", "event_id": "arrived"}
    inside, outside = ObjectEvent(**arrival), ObjectEvent(**arrival | {"zones": []})
    door = ReceiverSettings(zones=["door"])
    assert is_wanted(inside, door) and not is_wanted(outside, door)


def test_mail_has_the_picture_and_what_waited_comes_as_one(run):
    lines = [line for mail in run.mails for line in mail.get_body(["plain"]).get_content().splitlines()]
    assert len(lines) == len(USUAL) > len(run.mails)
    assert run.mails[0]["Subject"].startswith("gate: person entered door")
    assert [part.get_content_type() for part in run.mails[0].iter_attachments()] == ["image/jpeg"]
    assert lines[1].startswith("<b>yard</b> Bcc: x: car entered")
    assert not any(mail.get_body(["html"]) or mail["Bcc"] for mail in run.mails)


def test_nothing_is_lost_in_an_outage_and_a_crash(run):
    assert run.before["down"] == [] and run.hooks.ids("down") == [*USUAL, "meanwhile"]
    assert run.secure.ids("all") in ([*USUAL, "meanwhile"], [*USUAL, USUAL[-1], "meanwhile"])


def test_a_message_that_is_refused_holds_up_no_other_and_is_named(run):
    assert run.before["picky"] == [name for name in USUAL if name != "car"]
    assert run.before["buggy"] == USUAL[1:]
    assert run.before["small"] == USUAL
    given_up = set(re.findall(r"(\w+): gave up on '(\w+)'", run.log))
    assert given_up == {("picky", "car"), ("buggy", "entered")}


def test_the_log_names_each_cause_and_no_secret(run):
    causes = [
        "a redirect",
        "certificate is not trusted",
        "Not authorized",
        "Connection refused",
        "is no event",
    ]
    assert [cause for cause in causes if cause not in run.log] == []
    assert SECRET not in run.log and "Traceback" not in run.log


def test_one_receiver_on_the_command_line_is_sent_the_past_with_pictures_from_a_json_topic(broker):
    fields = {"picture": "jpeg", "camera": "id"}
    settings = isolated_settings(broker, partitions=1, frames_topic="their-frames", frames_json=fields)
    with closing(clients.producer(settings)) as producer, closing(clients.admin(settings)) as admin:
        admin.create_topics({"their-frames": {"num_partitions": 1, "replication_factor": 1}})
        ensure_topics(settings)
        frame = {"id": "gate", "jpeg": base64.b64encode(CROP).decode()}
        producer.send("their-frames", json.dumps(frame).encode()).get(60)
    publish(settings, events("their-frames/0/0"))
    with Hooks() as hooks:
        command = [*BEM, "notify", f"{hooks.url}/hook", "--since=1h", "--type=exited", "--type=offline"]
        with Process(command, env=environment(settings)) as notify:
            notify.wait_for(lambda: hooks.ids("hook") == ["exited", "offline"], "both events")
    assert picture_of(hooks.taken["hook"][0]).shape == (16, 8, 3)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "[notify.NAME]"),
        (["--zone=door"], "go with a URL"),
        (["http://127.0.0.1/", "--type=enter"], "choose from arrived"),
        (["http://127.0.0.1/", "--line=sill", "--type=entered"], "need the type crossed"),
        ([f"http://user:{SECRET}#@127.0.0.1/"], "percent-encode"),
        ([f"mqtt://user:{SECRET}@127.0.0.1"], "mqtt://HOST/TOPIC"),
        ([f"127.0.0.1/{SECRET}"], "no webhook"),
        ([f"nothing://{SECRET}"], "no webhook"),
    ],
)
def test_a_mistake_is_named_before_anything_is_contacted(refusing, arguments, cause):
    done = CliRunner().invoke(main, ["notify", "--bootstrap", refusing, *arguments])
    assert done.exit_code and cause in done.output and SECRET not in done.output
