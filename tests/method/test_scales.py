"""Small movers in a large frame are magnified."""

from dataclasses import replace
from itertools import islice

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bem
from bem.core.boxes import iou
from bem.core.view import CELL, fit
from bem.detectors.interface import InferenceRequest
from bem.errors import UnreadableFrame
from bem.gate.scales import Mover, magnified
from bem.media.pictures import decode
from bem.media.sources import Source
from bem.simulation import Figure, Scene
from tests.method.watching import times, walker

WIDE = fit(1920, 1080, 640, 32)


def far_away(picture, _=None):
    """The scene in the top left corner of a large frame, so that its boxes stay as they are."""
    return cv2.copyMakeBorder(picture, 0, 600, 0, 1280, cv2.BORDER_CONSTANT, value=(110, 110, 110))


class Unscaled:
    def __init__(self, detector):
        self.info, self.detect = replace(detector.info, magnifies=False), detector.detect


def share_found(moments):
    return np.mean([not moment.missed for moment in moments if moment.boxes("person")])


def test_a_distant_walker_in_a_large_frame_is_found_and_arrives_once(watcher):
    scene = Scene(figures=[Figure([(1, 60, 330), (6, 260, 330)], height=42)], fps=5)
    camera = watcher()
    moments = camera.play(scene, 0, 6, far_away)
    assert share_found(moments) >= 0.85 and times(moments, "phantoms") == []
    assert len(camera.happened("arrived")) == 1
    assert share_found(watcher(Unscaled).play(scene, 0, 6, far_away)) < 0.5


def test_a_distant_walker_is_found_while_a_near_one_passes(watcher):
    scene = Scene(figures=[Figure([(1, 40, 130), (5, 200, 130)], height=42), walker(1, height=200)], fps=5)
    moments = watcher().play(scene, 0, 5, far_away)
    assert share_found(moments) >= 0.85 and times(moments, "phantoms") == []


def test_a_walker_who_is_smaller_than_a_cell_is_not_taken_for_background(shared, weights):
    """At half its size, Square has a man of 18 px on the far path, from frame 80 on."""
    cleaner, reported, hidden = bem.Filter(str(weights)), 0, 0
    with Source(str(shared / "scenes/square/video.mp4")) as source:
        for frame in islice(source.frames(), 135):
            small = cv2.resize(decode(frame.image, (768, 576)), (384, 288), interpolation=cv2.INTER_AREA)
            large = cv2.copyMakeBorder(small, 0, 792, 0, 1536, cv2.BORDER_CONSTANT, value=(110, 110, 110))
            event = cleaner.update(large, "square", frame.ts_ms).event
            reported += sum(map(is_on_the_far_path, event.detections))
            hidden += sum(is_on_the_far_path(box) for box in event.suppressed if box.reason == "background")
    assert reported >= 30 and hidden <= 2


def is_on_the_far_path(found):
    return found.label == "person" and 50 < found.box[0] < 150 and found.box[3] < 62


def test_a_truncated_frame_is_refused_whatever_its_scales(detector):
    jpeg = cv2.imencode(".jpg", far_away(Scene().picture(0)))[1].tobytes()
    rescaled = magnified([Mover((80, 80, 96, 104), 14)], WIDE, 32)
    cut, whole = detector.detect(
        [InferenceRequest(image, WIDE, 0.1, rescaled=rescaled) for image in (jpeg[:3000], jpeg)]
    )
    assert isinstance(cut, UnreadableFrame) and whole.rescaled is not None


@pytest.mark.parametrize("frame", [(960, 540), (1920, 1080), (2160, 3840)])
@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    st.lists(st.tuples(st.integers(0, 40), st.integers(0, 40), st.integers(6, 24)), min_size=1, max_size=3)
)
def test_small_movers_are_all_shown_larger_but_never_beyond_the_frames_detail(frame, spots):
    view = fit(*frame, 640, 32)
    movers = [Mover((x * CELL, y * CELL, (x + 2) * CELL, (y + 3) * CELL), height) for x, y, height in spots]
    canvas = magnified(movers, view, 32)
    assert all(1 < scale <= 1.01 / view.scale for scale in canvas.scales)
    placed = [
        (tile.to_x, tile.to_y, tile.to_x + tile.width * scale, tile.to_y + tile.height * scale)
        for tile, scale in zip(canvas.tiles, canvas.scales, strict=True)
    ]
    assert all(right <= canvas.size[0] and bottom <= canvas.size[1] for *_, right, bottom in placed)
    assert not any(iou(one, other) for n, one in enumerate(placed) for other in placed[:n])
    for (left, top, right, bottom), _ in movers:
        assert any(
            x <= left and y <= top and right <= x + w and bottom <= y + h for x, y, w, h, *_ in canvas.tiles
        )
