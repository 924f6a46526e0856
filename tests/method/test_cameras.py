"""Settings for each camera, and the methods to choose from."""

import math

import pytest

from bem.errors import BemError
from bem.simulation import Figure, Scene
from tests.method.watching import POSTER, times, visitor, walker

LEFT, RIGHT = [[0, 0], [0.5, 0], [0.5, 1], [0, 1]], [[0.5, 0], [1, 0], [1, 1], [0.5, 1]]
TWO = Scene(posters=[POSTER], figures=[Figure([(0, 450, 440)], height=300)])


def test_events_name_their_zones(watcher):
    camera = watcher(cameras={"y*": {"zones": {"door": LEFT, "drive": RIGHT}}})
    moments = camera.play(Scene(figures=[walker(4)]), 0, 12)
    told = [(event.type, event.zones) for event in camera.alerts]
    assert told == [
        ("arrived", ["door"]),
        ("entered", ["drive"]),
        ("exited", ["door"]),
        ("exited", ["drive"]),
        ("left", ["drive"]),
    ]
    assert moments[50].people[0].zones == ["door"]


@pytest.mark.parametrize(
    ("rule", "reason", "kept_on_right"),
    [
        ({"ignore": [RIGHT]}, "ignored", False),
        ({"min_size": 0.07}, "size", True),
        ({"max_size": 0.07}, "size", False),
    ],
)
def test_masks_and_size_limits_suppress_with_a_reason(watcher, rule, reason, kept_on_right):
    [moment] = watcher(cameras={"yard": rule}).play(TWO, 0, 0.1)
    assert [found.box[0] > 320 for found in moment.people] == [kept_on_right]
    assert [box.reason for box in moment.event.suppressed] == [reason]


@pytest.mark.parametrize(
    ("cameras", "count"),
    [
        ({"other": {"conf": 0.99}}, 2),
        ({"*": {"conf": 0.99}}, 0),
        ({"yard": {"conf": 0.3}, "*": {"conf": 0.99}}, 2),
        ({"*": {"conf": 0.99, "class_conf": {"Person": 0.3}}}, 2),
        ({"yard": {"classes": ["car"]}}, 0),
    ],
)
def test_classes_and_thresholds_go_by_id_or_pattern(watcher, cameras, count):
    assert len(watcher(cameras=cameras).play(TWO, 0, 0.1)[0].people) == count


def test_a_class_that_may_not_be_suppressed_is_stationary_instead(watcher):
    [poster] = watcher(cameras={"yard": {"suppress": ["dog"]}}).play(Scene(posters=[POSTER]), 0, 8)[-1].people
    assert poster.stationary and poster.score == poster.raw_score


def test_a_misspelt_class_is_refused(watcher):
    with pytest.raises(BemError, match=r"cameras\.yard\.classes.*'persn'.*person"):
        watcher(cameras={"yard": {"classes": ["persn"]}})


def test_the_method_none_suppresses_nothing(watcher):
    moments = watcher(method="none").play(Scene(posters=[POSTER], figures=[visitor(2)]), 0, 8)
    assert all(moment.phantoms and not moment.event.suppressed for moment in moments)
    assert times(moments, "missed") == []


def test_the_published_method_lowers_logits_by_rank(watcher):
    moments = watcher(method="paper").play(TWO, 0, 2.7)
    assert all(found.score == found.raw_score for moment in moments[:25] for found in moment.people)
    event = moments[25].event
    assert len(event.detections) == 2 and 0.9 < event.similarity <= 1
    for rank, found in enumerate(event.detections, 1):
        logit = math.log(found.raw_score / (1 - found.raw_score)) - 40 * rank / 301 / event.similarity
        assert found.score == pytest.approx(1 / (1 + math.exp(-logit)), abs=2e-4)
