"""Shows scripted scenes to the pipeline, and reads its events against the script."""

from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from bem.core.boxes import iou, overlaps, stacked
from bem.core.frame import Frame
from bem.pipeline import Pipeline
from bem.simulation import Figure, Poster
from bem_schemas import Command, ObjectEvent

POSTER = Poster(200, 250)
CAMERA = "yard"


def walker(start, seconds=5, y=420, **looks):
    """Someone who crosses from left to right."""
    return Figure([(start, -60, y), (start + seconds, 700, y)], end=start + seconds, **looks)


def visitor(start, x=450, y=420, **looks):
    """Someone who walks in from the right for three seconds, and stays."""
    return Figure([(start, 700, y), (start + 3, x, y)], **looks)


def lit(picture, gain):
    return cv2.convertScaleAbs(picture, alpha=gain)


def infrared(picture):
    grey = 255 * (cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY) / 255) ** 1.8
    return cv2.cvtColor((0.7 * grey + 12).astype(np.uint8), cv2.COLOR_GRAY2BGR)


def knocked(picture, x, y):
    return cv2.warpAffine(
        picture, np.array([[1.0, 0, x], [0, 1, y]]), (640, 480), borderMode=cv2.BORDER_REFLECT
    )


class Moment(NamedTuple):
    seconds: float
    truth: list
    event: object

    def boxes(self, kind):
        """Of that kind, and wholly in the picture."""
        return [each.box for each in self.truth if each.kind == kind and 0 < each.box[0] < each.box[2] < 640]

    @property
    def people(self):
        return [box for box in self.event.detections if box.label == "person"]

    def reported(self, box):
        return [found for found in self.people if iou(found.box, box) > 0.5]

    @property
    def missed(self):
        return [box for box in self.boxes("person") if not self.reported(box)]

    @property
    def phantoms(self):
        """Boxes that neither fit anyone nor hold what is left in view of someone at the border."""
        real = stacked(each.box for each in self.truth if each.kind == "person")
        fits, holds = overlaps(real, stacked(found.box for found in self.people))
        on_someone = ((fits >= 0.25) | (holds > 0.8)).any(0)
        return [found for found, is_real in zip(self.people, on_someone, strict=True) if not is_real]

    @property
    def hides_poster(self):
        hidden = [box.box for box in self.event.suppressed if box.reason == "background"]
        return any(iou(box, poster) > 0.5 for box in hidden for poster in self.boxes("poster"))


class Watcher:
    def __init__(self, detector, settings):
        self._make = lambda: Pipeline(settings, detector)
        self.pipeline = self._make()
        self.objects = []
        self.state = {}
        self._seq = 0

    @property
    def camera(self):
        return self.pipeline.camera(CAMERA)

    def show(self, picture, seconds):
        frame = Frame(CAMERA, f"{CAMERA}/{self._seq}", self._seq, round(1000 * seconds), picture)
        self._seq += 1
        [outcome] = self.pipeline.run([frame])
        self.objects += outcome.objects
        self.state |= self.camera.snapshot()
        return outcome.event

    def warm_up(self, scene, effect=lambda picture, seconds: picture):
        """Half a minute of the scene as it begins, up to time 0. Returns the watcher."""
        beginning = replace(scene, fps=1e6)
        for seconds in range(-30, 0):
            self.show(effect(beginning.picture(-seconds), 0), seconds)
        return self

    def play(self, scene, start, end, effect=lambda picture, seconds: picture, every=1):
        moments = []
        for index in range(round(start * scene.fps), round(end * scene.fps), every):
            seconds = index / scene.fps
            event = self.show(effect(scene.picture(index), seconds), seconds)
            moments.append(Moment(seconds, scene.truth(index), event))
        return moments

    def crash(self):
        """Go on from the state that had been written. Returns what was set aside."""
        self.pipeline = self._make()
        return self.camera.restore(self.state)

    def order(self, action, **fields):
        ack = self.camera.apply_command(
            Command(command_id="order", camera_id=CAMERA, action=action, **fields)
        )
        self.state |= self.camera.snapshot()
        return ack

    def vacate(self):
        events = self.camera.vacate(f"offline/{self._seq}", 77)
        self.objects += events
        self.state |= self.camera.snapshot()
        return events

    def happened(self, kind):
        return [e for e in self.objects if e.type == kind and getattr(e, "label", "person") == "person"]

    @property
    def alerts(self):
        """All but `hidden`, which every poster gives. So a false `revealed` fails any scene."""
        return [event for event in self.objects if event.type != "hidden"]

    @property
    def object_events(self):
        return [event for event in self.objects if isinstance(event, ObjectEvent)]

    @property
    def story(self):
        return [event.type for event in self.object_events]

    @property
    def scene_changes(self):
        return [event.change for event in self.happened("scene_changed")]


def times(moments, fault):
    """When a fault shows, so that a failure says where to look."""
    return [moment.seconds for moment in moments if getattr(moment, fault)]
