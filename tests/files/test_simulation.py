import cv2
import numpy as np
import pytest

import bem
from bem.core.boxes import overlaps
from bem.simulation import LOOKS, Figure, Poster, Scene, demo_scene
from tests.detectors.models import real_model


def test_a_frame_depends_only_on_its_seed_and_index():
    scene = demo_scene(3)
    scene.picture(90)
    assert np.array_equal(scene.picture(50), demo_scene(3).picture(50))
    assert not np.array_equal(scene.picture(50), demo_scene(4).picture(50))
    assert (scene.picture(0).astype(float) - scene.picture(1)).std() == pytest.approx(2 * 2**0.5, rel=0.1)


def test_the_script_is_followed():
    walker = Figure([(1, 100, 400), (3, 300, 400)], height=200, end=5)
    scene = Scene(figures=[walker], posters=[Poster(500, 250, start=2, end=4)], fps=1, noise=0)
    kinds = [[truth.kind for truth in scene.truth(index)] for index in range(6)]
    assert kinds == [[], ["person"], ["poster", "person"], ["poster", "person"], ["person"], []]
    changed = cv2.absdiff(scene.picture(4), scene.picture(0)).max(2) > 60
    x, y, width, height = cv2.boundingRect(changed.astype(np.uint8))
    assert scene.truth(4)[0].box == pytest.approx((x, y, x + width, y + height), abs=6)
    assert scene.truth(4)[0].box[1::2] == pytest.approx((200, 400), abs=1)


@pytest.mark.parametrize("fidget", [0, 2])
def test_someone_who_stands_moves_only_if_they_fidget(fidget):
    scene = Scene(figures=[Figure([(0, 300, 400)], fidget=fidget)], noise=0)
    assert np.array_equal(scene.picture(1), scene.picture(4)) == (fidget == 0)


def test_the_demo_starts_with_the_poster_alone_and_never_ends():
    scene = demo_scene(0, fps=1, seconds=20)
    assert [truth.kind for truth in scene.truth(0)] == ["poster"]
    assert any(len(scene.truth(index)) > 1 for index in range(86_400, 86_420))


def test_a_real_detector_sees_every_poster_and_walker():
    detector = bem.Filter(real_model(), method="none", full_frames=True)
    for seed in range(LOOKS):
        scene = demo_scene(seed)
        event = detector.update(scene.picture(55), camera_id=str(seed)).event
        people = np.array([box.box for box in event.detections if box.label == "person"])
        truths = np.array([truth.box for truth in scene.truth(55)])
        assert len(truths) == 2
        assert overlaps(truths, people)[0].max(1).min() > 0.7
