"""The change gate saves work and misses nothing."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bem.core.boxes import iou
from bem.core.view import CELL
from bem.gate.packing import pack, regions, shapes_for
from bem.simulation import Figure, Scene
from tests.method.watching import POSTER, lit, times, walker


def test_a_still_camera_gets_events_from_rare_full_passes(watcher):
    moments = watcher().play(Scene(posters=[POSTER], noise=5), 0, 45)
    shares = [moment.event.looked_at for moment in moments]
    full = [index for index, share in enumerate(shares) if share == 1]
    assert full[0] == 0 and max(np.diff(full)) <= 100
    assert np.mean(shares[200:]) < 0.02
    assert all(moment.hides_poster for moment in moments[160:])


def test_a_slow_camera_gets_a_full_pass_every_ten_seconds(watcher):
    moments = watcher().play(Scene(fps=1), 0, 60)
    assert max(np.diff([moment.seconds for moment in moments if moment.event.looked_at == 1])) <= 10


def test_a_walker_costs_a_part_of_the_picture(watcher):
    moments = watcher().play(Scene(figures=[walker(12)]), 0, 17)[120:]
    assert times(moments, "missed") == []
    assert np.mean([moment.event.looked_at for moment in moments]) < 0.4


@pytest.mark.parametrize(
    ("figure", "gain"),
    [
        (walker(12, seconds=12, y=330, height=44), 1),
        (walker(12), 0.15),
        (Figure([(12, 300, 420), (24, 312, 420)]), 1),
    ],
    ids=["small", "dim", "slow"],
)
def test_the_gate_finds_what_full_frames_find(watcher, figure, gain):
    def found(camera):
        moments = camera.play(Scene(figures=[figure], noise=1), 0, 17, lambda picture, _: lit(picture, gain))
        return sum(bool(moment.boxes("person")) and not moment.missed for moment in moments)

    plain = found(watcher(method="none", full_frames=True, precision="half"))
    assert found(watcher()) >= plain - 1 > 20


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(*[st.integers(0, n) for n in (79, 59, 20, 30)]), min_size=1, max_size=8))
def test_a_canvas_holds_every_changed_cell_and_no_tiles_overlap(patches):
    changed = np.zeros((60, 80), bool)
    for x, y, width, height in patches:
        changed[y : y + height + 1, x : x + width + 1] = True
    parts = regions(changed)
    canvas = pack(parts, (640, 480), 32)
    # Side by side, such regions fit the canvas of 640 x 288, which is worth packing.
    if sum(right - left for left, _, right, _ in parts) <= 640 and all(
        bottom - top <= 288 for _, top, _, bottom in parts
    ):
        assert canvas is not None
    if canvas:
        placed = []
        for x, y, width, height, to_x, to_y in canvas.tiles:
            assert min(x, y) >= 0 and x + width <= 640 and y + height <= 480
            assert to_x + width <= canvas.size[0] and to_y + height <= canvas.size[1]
            changed[y // CELL : (y + height) // CELL, x // CELL : (x + width) // CELL] = False
            placed.append((to_x, to_y, to_x + width, to_y + height))
        assert not changed.any()
        assert not any(iou(*pair) for pair in combinations(placed, 2))


def test_changes_far_apart_share_a_small_canvas():
    corners = [(0, 0, 64, 96), (576, 384, 640, 480)]
    canvas = pack(corners, (640, 480), 32)
    assert canvas.size == (128, 128)
    assert [(x, y, x + width, y + height) for x, y, width, height, *_ in canvas.tiles] == corners


@pytest.mark.parametrize(("view", "stride"), [((640, 512), 64), ((384, 640), 32), ((1280, 736), 32)])
def test_canvases_are_few_and_suit_the_model_and_the_view(view, stride):
    shapes = np.array(shapes_for(view, stride))
    assert 6 <= len(shapes) <= 13 and not (shapes % stride).any() and (shapes <= view).all()


def test_a_change_over_most_of_the_picture_gets_a_full_pass():
    assert pack([(0, 0, 600, 440)], (640, 480), 32) is None
