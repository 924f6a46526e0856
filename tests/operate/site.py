"""The live page with no service behind it: the tests write to its topics themselves."""

import base64
import json
import re
import threading
import time
from contextlib import ExitStack, closing, contextmanager
from itertools import chain, count

import httpx
import numpy as np
from kafka.admin import NewTopic

from bem_actors.kafka import clients
from bem_actors.kafka.state import HOME, state_key
from bem_actors.kafka.topics import ensure_topics
from bem_cli.publishing.encode import encode_jpeg
from bem_schemas import (
    CameraEvent,
    Command,
    CommandAck,
    DeadLetter,
    Detection,
    FrameEvent,
    Layout,
    Mark,
    Setup,
    Suppressed,
    SuppressionEvent,
)
from tests.operate.helpers import Process, records
from tests.support import BEM, environment, isolated_settings

TOKEN = "a+token/of some=length"
WALKER = Detection(label="<i>person</i>", score=0.7, raw_score=0.7, box=(40, 30, 120, 150), track_id=1)
POSTER = Suppressed(label="person", score=0.01, raw_score=0.8, box=(200, 60, 280, 180), reason="background")
CROP = base64.b64encode(encode_jpeg(np.full((48, 32, 3), (0, 0, 255), np.uint8))).decode()


def now_ms(age_s=0):
    return int((time.time() - age_s) * 1000)


@contextmanager
def watching(settings, *flags):
    """Runs `bem watch` on a free port, and yields the address that it prints."""
    with Process([*BEM, "watch", "--port", 0, *flags], env=environment(settings)) as watch:
        yield watch.wait_for(lambda: re.search(r"live page is at (\S+)\n", watch.output()), "the page")[1]
        watch.popen.kill()  # it has nothing to save, and a polite stop takes seconds


@contextmanager
def visiting(browser, address, width=1280, height=800, **options):
    """A page in a browser that knows nothing yet. Its scripts must raise no error."""
    with browser.new_context(viewport={"width": width, "height": height}, **options) as context:
        page, errors = context.new_page(), []
        page.set_default_timeout(120_000)
        page.requested = []
        page.on("request", lambda request: page.requested.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(address)
        yield page
        assert not errors


class Site(ExitStack):
    """`age_s` dates a record back, as if it had been published that long ago."""

    def __init__(self, broker, silent_s, **changes):
        super().__init__()
        self.settings = isolated_settings(broker, watch={"token": TOKEN, "silent_s": silent_s}, **changes)
        self.topics = self.settings.topics
        if self.settings.frames_topic:
            with closing(clients.admin(self.settings)) as admin:
                admin.create_topics([NewTopic(self.topics.frames, 2, 1)])
        ensure_topics(self.settings)
        self.producer = self.enter_context(closing(clients.producer(self.settings)))
        self._numbers = count()

    def start(self, *flags):
        self.producer.flush()
        self.address = self.enter_context(watching(self.settings, *flags))
        headers = {"authorization": f"Bearer {TOKEN}"}
        self.api = self.enter_context(httpx.Client(base_url=self.address, headers=headers, timeout=60))

    def visit(self, browser, fragment="", **options):
        return visiting(browser, f"{self.address}?token={TOKEN}#{fragment}", **options)

    def tell(self, message, at_ms=None, topic=None):
        key, value = message.camera_id.encode(), message.model_dump_json().encode()
        self.producer.send(topic or self.topics.objects, value, key, timestamp_ms=at_ms)

    def send_picture(self, camera_id, level=128, partition=None):
        """A frame of one grey, with a red poster. Returns its id."""
        picture = np.full((240, 320, 3), level, np.uint8)
        picture[60:180, 200:280] = (0, 0, 255)
        value, key = encode_jpeg(picture), camera_id.encode()
        if field := self.settings.frames_json.picture:
            value = json.dumps({field: base64.b64encode(value).decode()}).encode()
        place = self.producer.send(self.topics.frames, value, key, partition=partition).get(120)
        return f"{place.topic}/{place.partition}/{place.offset}"

    def frame(self, camera_id, frame_id=None, age_s=0, **changes):
        """Publishes a frame's event, and its picture unless that is named. Returns the frame's id."""
        frame_id = frame_id or self.send_picture(camera_id)
        fields = {"event_id": frame_id, "camera_id": camera_id, "seq": 0, "ts_ms": now_ms(age_s)}
        fields |= {"width": 320, "height": 240, "state": "ready", "similarity": 0.97}
        fields |= {"detections": [WALKER], "suppressed": [POSTER]}
        self.tell(FrameEvent(**fields | changes), now_ms(age_s), self.topics.detections)
        return frame_id

    def refuse(self, camera_id, detail="the JPEG is truncated", age_s=0):
        frame_id = self.send_picture(camera_id)
        letter = DeadLetter(event_id=frame_id, camera_id=camera_id, reason="corrupt", detail=detail)
        self.tell(letter, now_ms(age_s), self.topics.dead_letters)

    def about(self, camera_id, age_s=0):
        return {"event_id": f"event/{next(self._numbers)}", "camera_id": camera_id, "ts_ms": now_ms(age_s)}

    def alarm(self, camera_id, kind, age_s=0, frame_id=None):
        event = CameraEvent(**self.about(camera_id, age_s), type=kind, duration_s=30, frame_id=frame_id)
        self.tell(event, event.ts_ms)

    def suppression(self, camera_id, kind, hidden_id, age_s=0, **changes):
        fields = {"frame_id": "gone/0/0", "seq": 0, "label": "person", "score": 0.8, "box": POSTER.box}
        fields |= self.about(camera_id, age_s) | changes
        self.tell(SuppressionEvent(**fields, type=kind, hidden_id=hidden_id, crop=CROP), fields["ts_ms"])

    def answer_commands(self, *camera_ids):
        """As the service would, with one setup for all these cameras. `learn` needs confirmation."""
        for camera_id in camera_ids:
            self.producer.send(self.topics.state, b"0 0", state_key(HOME, camera_id), partition=0)
        commands = self.enter_context(closing(clients.reader(self.settings, [self.topics.commands])))
        setup = Setup(layout=Layout(), layout_source="settings", marks=[])

        def answer(command):
            status = "done"
            if command.action == "set_layout":
                setup.layout = command.layout or Layout()
                setup.layout_source = "command" if command.layout else "settings"
            elif command.action == "learn" and not command.confirmed:
                status = "needs_confirmation"
            elif command.action in ("learn", "protect"):
                verdict, mark_id = "real" if command.action == "protect" else "not_real", len(setup.marks) + 7
                setup.marks.append(Mark(mark_id=str(mark_id), verdict=verdict, region=(0, 0, 1, 1), ts_ms=0))
            setup.marks = [mark for mark in setup.marks if mark.mark_id != command.mark_id]
            fields = self.about(command.camera_id) | {"command_id": command.command_id, "detail": "It moved."}
            self.tell(CommandAck(**fields, status=status, setup=setup))

        def step():
            for record in chain(*commands.poll(100).values()):
                answer(Command.model_validate_json(record.value))

        self.enter_context(self.repeating(step, pause_s=0))

    def commands(self):
        """All that have reached Kafka."""
        return [json.loads(record.value) for record in records(self.settings, self.topics.commands)]

    @contextmanager
    def repeating(self, step, pause_s=0.3):
        """Calls `step` a few times a second, as a camera and the service would."""
        stopping = threading.Event()

        def repeat():
            while not stopping.wait(pause_s):
                step()

        thread = threading.Thread(target=repeat)
        thread.start()
        try:
            yield
        finally:
            stopping.set()
            thread.join()
