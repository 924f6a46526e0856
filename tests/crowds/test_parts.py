"""The pieces of the learned methods, against their definitions."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from bem.detectors.boxes import greedy_nms
from bem.nms.descriptors import DESCRIPTOR_DIMS, describe
from bem.nms.losses import earth_movers, presence_of
from bem.nms.pairs import set_nms


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(0, 2**32), st.integers(1, 40))
def test_set_nms_is_greedy_nms_where_no_boxes_share_a_proposal(seed, count):
    random = np.random.default_rng(seed)
    corners = random.uniform(0, 30, (count, 2))
    xyxy, labels = (
        np.c_[corners, corners + random.uniform(20, 40, (count, 2))],
        random.integers(2, size=count),
    )
    kept = set_nms(xyxy, labels, np.arange(count), 0.5)
    assert (
        np.flatnonzero(kept).tolist() == greedy_nms(xyxy, np.linspace(0.9, 0.1, count), labels, 0.5).tolist()
    )


def test_set_nms_keeps_one_pair_of_two_people_who_overlap():
    xyxy = np.array([[0, 0, 40, 100], [1, 0, 41, 100], [5, 0, 45, 100], [6, 0, 46, 100]], float)
    assert set_nms(xyxy, np.zeros(4), np.array([0, 1, 0, 1]), 0.5).tolist() == [True, False, True, False]


def test_the_earth_movers_loss_takes_either_order_but_not_one_person_twice():
    wanted, both = torch.tensor([[[0.0] * 4, [2.0] * 4]]), torch.ones(1, 2)
    one = torch.tensor([[1.0, 0.0]])
    assert earth_movers(9 * both, wanted, both, wanted, both) < 0.01
    assert earth_movers(9 * both, wanted.flip(1), both, wanted, both) < 0.01
    assert earth_movers(9 * both, 0 * wanted, both, wanted, both) > 5
    assert earth_movers(9 - 18 * one, 0 * wanted, one, wanted, both) < 0.01
    assert earth_movers(9 * both, 0 * wanted, one, wanted, both) > 5


def test_smooth_weights_have_no_step_at_one_half():
    iou = np.array([0, 0.2, 0.49, 0.51, 0.8])
    assert presence_of(iou, smooth=False).tolist() == [0, 0, 0, 1, 1]
    assert presence_of(iou, smooth=True) == pytest.approx([0, 0, 0.45, 0.55, 1], abs=0.01)


@pytest.mark.parametrize("descriptor", ["fast", "scharr"])
def test_a_descriptor_tells_where_in_a_box_the_edges_lie(descriptor):
    picture = np.full((100, 200, 3), 120, np.uint8)
    picture[10:90, 100:124] = np.random.default_rng(0).integers(0, 256, (80, 24, 1))
    boxes = np.array([[96, 10, 176, 90], [48, 10, 128, 90], [0, 10, 80, 90], [190, 90, 300, 300]], float)
    left, right, blank, outside = describe(picture, boxes, descriptor)
    assert len(left) == DESCRIPTOR_DIMS
    assert left[0] == pytest.approx(right[0], abs=0.02)
    assert left[0] > 0.1 > blank[0] == outside[0]
    assert (left[1], right[1], left[5]) == pytest.approx((-0.64, 0.64, 0), abs=0.1)  # across, and down
    assert left[2] < left[6] / 2
