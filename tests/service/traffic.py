"""Sends frames as a camera does, and reads what comes back as a consumer does."""

import json
from collections import defaultdict
from dataclasses import replace

import cv2
import psutil
from prometheus_client.parser import text_string_to_metric_families

from bem.nms.load import load_detector_with_nms
from bem.pipeline import Pipeline
from bem.simulation import demo_scene
from bem_actors.kafka import clients
from bem_actors.kafka.topics import ensure_topics
from tests.support import wait_for

WARM = 160
"""After so many frames of `street`, which is over 30 s, its poster must be suppressed."""


def jpeg(picture):
    return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()


def street(camera_id, seconds, seed=0, fps=5, apart=False):
    """Encoded frames of walkers and a poster. With `apart`, each has left well before the next comes."""
    scene = demo_scene(seed, fps=fps)
    if apart:
        lone = []
        for figure in scene.figures:
            if figure.end < seconds and (not lone or figure.path[0][0] > lone[-1].end + 1):
                lone.append(figure)
        scene = replace(scene, figures=lone)
    frames = scene.frames(camera_id, seconds)
    return [replace(frame, image=jpeg(frame.image)) for frame in frames]


def interleaved(cameras):
    return sorted((frame for frames in cameras for frame in frames), key=lambda frame: frame.seq)


def without_service(settings, frames):
    return list(Pipeline(settings, load_detector_with_nms(settings)).run(frames))


class Traffic:
    def __init__(self, settings):
        ensure_topics(settings)
        self.settings = settings
        self.producer = clients.producer(settings, max_request_size=2**26)
        topics = settings.topics
        self._seen = {name: [] for name in (topics.detections, topics.objects, topics.dead_letters)}
        self._reader = clients.reader(settings, list(self._seen), from_start=True)
        self.events, self.objects, self.letters = self._seen.values()
        self.by_id = {}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.producer.close(5)
        self._reader.close()

    def send(self, frames, **options):
        """The frames' event ids."""
        return self.ids([self.post(frame, **options) for frame in frames])

    def post(self, frame, **options):
        headers = [("seq", b"%d" % frame.seq), ("ts_ms", b"%d" % frame.ts_ms)]
        return self.raw(frame.camera_id.encode(), frame.image, headers=headers, **options)

    def raw(self, key, value, **options):
        return self.producer.send(self.settings.topics.frames, value, key, **options)

    def ids(self, futures):
        places = [future.get(300) for future in futures]
        return [f"{place.topic}/{place.partition}/{place.offset}" for place in places]

    def poll(self, timeout_ms=0):
        """The new messages."""
        new = []
        for place, records in self._reader.poll(timeout_ms, max_records=100_000).items():
            messages = [json.loads(record.value) for record in records]
            self._seen[place.topic] += messages
            self.by_id |= {message["event_id"]: message for message in messages}
            new += messages
        return new

    def outcomes(self, ids, **limit):
        """The event or dead letter of each, once all are there."""

        def complete():
            while self.poll(20):
                pass
            return all(event_id in self.by_id for event_id in ids)

        wait_for(complete, f"the outcomes of {len(ids)} frames", **limit)
        return [self.by_id[event_id] for event_id in ids]

    def events_of(self, camera_id, count):
        """The camera's events, once there are so many."""

        def enough():
            self.poll(20)
            events = by_camera(self.events)[camera_id]
            return len(events) >= count and events

        return wait_for(enough, f"{count} events of {camera_id}")

    def through(self, frames, **options):
        return self.outcomes(self.send(frames, **options))


def by_camera(messages):
    cameras = defaultdict(list)
    for message in messages:
        cameras[message["camera_id"]].append(message)
    return cameras


def samples(text, name, **labels):
    families = text_string_to_metric_families(text)
    return [s for f in families for s in f.samples if s.name == name and labels.items() <= s.labels.items()]


def metric(service, name, **labels):
    return sum(sample.value for sample in samples(service.metrics(), name, **labels))


def actors(kind, under=None):
    """The processes of one kind of actor below a process of ours."""
    found = []
    for process in psutil.Process(under).children(recursive=True):
        try:
            if process.cmdline()[0].startswith(f"ray::{kind}"):
                found.append(process)
        except psutil.Error, IndexError:
            continue
    return found


def alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
