"""People who are hard to keep. A scripted detector says when they are seen, so no model is needed."""

import numpy as np
import pytest

from tests.method.scripted import FPS, ROOM, SEATED, SLUMPED, Script, X, holding, place, stirred, texture
from tests.method.watching import infrared


@pytest.mark.parametrize("rest_s", [1, 5])
def test_someone_who_falls_is_reported_when_the_detector_finds_them_again(rest_s):
    script = Script().walk_in(rest_s)
    script.hold(40, SLUMPED)
    assert script.hold(15, SLUMPED, place()).detections


@pytest.mark.parametrize(("seconds", "label"), [(0.2, 0), (10, 1)], ids=["a glimpse", "taken for a chair"])
def test_a_passing_box_does_not_use_up_their_protection(seconds, label):
    script = Script(full_frames=True).walk_in(5)
    script.hold(8, SLUMPED)
    script.hold(seconds, SLUMPED, place(), label=label)
    script.hold(40, holding(ROOM, pose=12))
    assert script.hold(5, holding(ROOM, pose=12), place()).detections


@pytest.mark.parametrize(
    ("rest_s", "between"),
    [(5, []), (1, []), (5, [ROOM * 0] * 35), (5, [texture(100 + n) for n in range(40)])],
    ids=["a cut", "just stopped", "darkness", "a pan"],
)
def test_protection_outlives_a_change_of_view(rest_s, between):
    script = Script().walk_in(rest_s)
    for picture in between:
        script.hold(1 / FPS, picture)
    event = script.hold(20, holding(texture(2), 40), place(40))
    assert event.state == "ready" and event.detections


def test_someone_who_stirs_at_night_is_not_hidden_by_the_days_memory():
    script = Script()
    assert script.hold(16, SEATED, place()).suppressed
    script.hold(20, infrared(SEATED), place())
    for seed in range(40):
        script.hold(1, infrared(stirred(SEATED, seed)), place())
    assert script.hold(30, SEATED, place()).detections


@pytest.mark.parametrize("fidgets", [True, False])
def test_under_shaking_a_fidgeter_is_still_told_from_a_poster(fidgets):
    script = Script()
    script.hold(16, SEATED, place())
    for index in range(200):
        shift = (3, -3, 4, -4)[index % 4]
        picture = stirred(SEATED, index // FPS) if fidgets else SEATED
        event = script.hold(1 / FPS, np.roll(picture, shift, 1), place(X + shift))
    assert bool(event.detections) == fidgets


def test_in_a_full_hall_everyone_is_watched():
    seats = [(x, y, x + 20, y + 24) for y in range(4, 230, 32) for x in range(4, 300, 32)]
    script = Script()
    assert len(script.hold(16, ROOM, *seats).suppressed) == 80
    for seed in range(10):
        event = script.hold(1, stirred(ROOM, seed, seats[-2][0] + 4, seats[-2][1] + 4), *seats)
    assert [found.box for found in event.detections] == [seats[-2]]


def test_a_slim_figure_is_reported_where_a_poster_once_hung():
    script = Script()
    script.hold(16, SEATED, place())
    script.hold(32, ROOM)
    script.walk_in(1, width=12)
    assert all(script.hold(1, holding(ROOM, width=12), place()).detections for _ in range(40))


def test_learning_a_place_where_someone_was_lost_needs_confirmation():
    script = Script().walk_in(5)
    script.hold(20, SLUMPED)
    assert script.watcher.order("learn", box=place()).status == "needs_confirmation"
    assert script.watcher.order("learn", box=(100, 90, X + 3, 120)).detail.startswith("nothing is detected")
    script.hold(30, SLUMPED)
    assert script.hold(15, SLUMPED, place()).detections


@pytest.mark.parametrize(
    ("box", "status"),
    [((0, 0, np.inf, 1e308), "done"), ((-90, -90, -50, -50), "refused"), ((400, 0, 500, 9), "refused")],
)
def test_a_region_is_clipped_to_the_frame(box, status):
    script = Script()
    script.hold(1, SEATED, place())
    assert script.watcher.order("learn", box=box).status == status


def test_a_shift_may_push_a_box_out_of_the_background():
    script = Script()
    script.hold(5, ROOM)
    assert script.hold(0.2, np.roll(ROOM, (-3, -3), (0, 1)), (315, 100, 320, 140)).detections


def test_someone_who_was_taken_for_a_poster_is_reported_once_they_stir_beside_a_neighbour():
    script = Script()
    assert script.hold(16, SEATED, place()).suppressed
    for x in range(278, 189, -8):
        script.hold(1 / FPS, holding(SEATED, x, pose=20), place(x), place())
    for seed in range(40):
        event = script.hold(1, stirred(holding(SEATED, 190, pose=20), seed), place(), place(190))
    assert len(event.detections) == 2


@pytest.mark.parametrize("other", [infrared(ROOM), texture(2)], ids=["lighting", "preset"])
def test_someone_who_is_there_when_a_known_scene_returns_arrives(other):
    script = Script()
    script.hold(20, ROOM)
    script.hold(20, other)
    assert script.hold(60, SEATED, place()).detections
    assert script.watcher.story == ["arrived", "settled"]


def test_protection_outlives_damaged_scenes_on_a_camera_that_has_been_turned():
    script = Script()
    script.hold(12, texture(2))
    script.walk_in(5).watcher.state["prototypes"] = b"damaged"
    assert len(script.watcher.crash()) == 1
    assert script.hold(60, SEATED, place()).detections


def test_a_reset_keeps_the_claim_of_someone_who_stirred_and_was_lost():
    script = Script()
    for seed in range(40):
        script.hold(1, stirred(SEATED, seed), place())
    script.hold(45, SLUMPED)
    script.watcher.order("reset")
    assert script.hold(40, SLUMPED, place()).detections


def test_someone_who_falls_during_a_restart_and_a_gap_is_reported():
    script = Script().walk_in(1)
    script.watcher.crash()
    script.seconds += 20
    assert script.hold(60, SLUMPED, place()).detections


def test_snapshots_half_an_hour_apart_are_learned():
    script = Script()
    for _ in range(8):
        event = script.hold(1 / FPS, SEATED, place())
        script.seconds += 1800
    assert event.suppressed


@pytest.mark.parametrize("light", [lambda picture: picture, infrared], ids=["as they came", "in a new light"])
@pytest.mark.parametrize("by", [-17, 17])
def test_a_box_that_wavers_long_after_someone_stopped_does_not_cost_them_their_protection(light, by):
    script = Script(full_frames=True).walk_in(5)
    for x in (X, X + by // 2, X + by, X + by // 2, X, X - by // 2, X - by, X - by // 2, X):
        event = script.hold(20, light(SEATED), place(x))
        assert event.detections and not event.suppressed
