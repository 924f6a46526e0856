"""What holds for any pictures, boxes, timestamps, commands and crashes."""

import cv2
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from bem.detectors.interface import FEATURE_DIMS, DetectorOutput, ModelInfo
from bem.settings import PipelineSettings
from bem.tracking.kalman import Kalman
from tests.method.watching import Watcher

seeded = settings(derandomize=True, deadline=None, max_examples=60)


class Wayward:
    """A detector whose boxes wander, jump, vanish and change class at random."""

    info = ModelInfo(("person", "dog", "car"), "yolo", "wayward", takes_canvases=False)

    def __init__(self, random):
        self._random, self._corners, self.strong = random, random.random((5, 2)), 0

    def detect(self, requests):
        random, [request] = self._random, requests
        view = request.view
        self._corners += random.normal(0, 0.03, (5, 2)) * np.array([[0], [0], [1], [1], [10]])
        self._corners %= 1
        shares = np.c_[0.6 * self._corners, 0.6 * self._corners + 0.4]
        rows = random.random(5) < 0.8
        xyxy = np.array([view.from_shares(box) for box in shares], np.float32)[rows]
        scores = random.uniform(0.11, 0.9, 5).astype(np.float32)[rows]
        classes = np.where(random.random(5) < 0.1, random.integers(3, size=5), [0, 2, 0, 2, 1])[rows]
        self.strong = int((scores > 0.25).sum())
        grey = cv2.resize(request.image[..., 0], view.size)
        cells = cv2.resize(grey, view.grid[::-1]).astype(np.float32)
        return [
            DetectorOutput(
                xyxy,
                scores,
                classes,
                np.sin(cells[..., None] / np.arange(9, 9 + FEATURE_DIMS, dtype=np.float32)),
                grey,
            )
        ]


sizes = st.sampled_from([(128, 96), (96, 128), (300, 4), (2, 2), (65, 33)])
mishaps = st.sampled_from(
    ["crash", "reset", "learn", "black", "new view", "shift", "resize", "gap", "jump back"]
)


@seeded
@given(
    st.integers(0, 999),
    sizes,
    st.sampled_from([0.04, 0.5, 3, 60]),
    st.dictionaries(st.integers(1, 49), mishaps),
)
def test_every_box_is_accounted_for_and_every_arrival_has_at_most_one_departure(seed, size, step_s, planned):
    random = np.random.default_rng(seed)
    detector = Wayward(random)
    camera, seconds = Watcher(detector, PipelineSettings(imgsz=128, full_frames=True)), 0.0
    picture = random.integers(0, 255, (size[1], size[0], 3), np.uint8)
    for index in range(50):
        match planned.get(index):
            case "crash":
                camera.state |= camera.camera.snapshot(everything=True)
                assert camera.crash() == []
            case "reset":
                camera.order("reset")
            case "learn":
                camera.order("learn", box=(0, 0, 70, 70), confirmed=True)
            case "black":
                picture = picture * 0
            case "new view":
                picture = random.integers(0, 255, picture.shape, np.uint8)
            case "shift":
                picture = np.roll(picture, 12, 1)
            case "resize":
                picture = np.rot90(picture).copy()
            case "gap" | "jump back":
                seconds += 9999 if planned[index] == "gap" else -500
        event = camera.show(picture, seconds := seconds + step_s)
        ids = [box.track_id for box in event.detections]
        assert len(set(ids)) == len(ids)
        on_its_own_word = [box for box in event.detections if not box.carried and box.raw_score > 0.25]
        assert len(on_its_own_word) + len(event.suppressed) == detector.strong

    present = set()
    for event in camera.object_events:
        assert (event.track_id in present) == (event.type != "arrived")
        present ^= {event.track_id} if event.type in ("arrived", "left") else set()
    for kind in ("hidden", "revealed"):
        places = [event.hidden_id for event in camera.objects if event.type == kind]
        assert len(set(places)) == len(places)


@seeded
@given(st.floats(-50, 50), st.lists(st.floats(0.02, 1), min_size=30, max_size=30))
def test_the_kalman_filter_finds_a_steady_pace_however_uneven_its_steps(pace, steps):
    kalman, seconds = Kalman(0, 1, 100**2), 0
    for step in steps:
        seconds += step
        kalman.predict(step, acceleration=5)
        kalman.update(pace * seconds, deviation=1)
        assert kalman.variance > 0 and kalman.covariance**2 <= kalman.variance * kalman.velocity_variance
    assert abs(kalman.velocity - pace) < 0.1
