"""What cameras see in the field, under default settings."""

from dataclasses import replace
from functools import partial

import cv2
import numpy as np
import pytest

from bem.simulation import Figure, Poster, Scene
from tests.method.watching import POSTER, infrared, knocked, lit, times, visitor, walker


@pytest.mark.parametrize("fps", [2, 10, 30])
def test_a_poster_is_hidden_and_someone_who_passes_it_is_not(warmed, fps):
    scene, camera = warmed(Scene(fps=fps, posters=[POSTER], figures=[walker(6, y=330)]))
    camera.play(scene, 0, 5)
    moments = camera.play(scene, 5, 14)
    assert moments[0].hides_poster and moments[-1].hides_poster
    assert times(moments, "missed") == times(moments, "phantoms") == []
    assert len(camera.happened("arrived")) == len(camera.happened("left")) == 1


@pytest.mark.parametrize("fps", [1, 10])
def test_a_new_camera_reports_everything_until_it_has_had_time_to_learn(watcher, fps):
    moments = watcher().play(Scene(fps=fps, posters=[POSTER]), 0, 30)
    assert all(each.event.state == "warming_up" and each.phantoms for each in moments if each.seconds < 8)
    assert all(each.event.state == "ready" and each.hides_poster for each in moments if each.seconds > 16)


def test_someone_who_stops_for_an_hour_stays_one_object(warmed):
    scene, camera = warmed(Scene(posters=[POSTER], figures=[visitor(5)]))
    camera.play(scene, 0, 7)
    moments = camera.play(scene, 7, 12) + camera.play(scene, 12, 3620, every=50)
    assert times(moments, "missed") == times(moments, "phantoms") == []
    assert len({found.track_id for moment in moments for found in moment.people}) == 1
    assert moments[-1].people[0].stationary
    assert [event.type for event in camera.alerts] == ["arrived", "settled"]


def test_someone_there_from_the_start_who_only_fidgets_is_reported(watcher):
    scene, camera = Scene(fps=5, posters=[POSTER], figures=[Figure([(0, 450, 420)], fidget=4)]), watcher()
    moments = camera.play(scene, 0, 30)
    assert times(moments, "missed") == times(moments[80:], "phantoms") == []
    assert len(camera.happened("arrived")) == 1


def headlights(picture, seconds):
    beam = 70 * np.exp(-(((np.arange(640) - 300 * (seconds - 6)) / 110) ** 2))
    return cv2.add(picture, np.broadcast_to(beam[:, None].astype(np.uint8), picture.shape))


def sunshine(picture, seconds):
    return lit(picture, np.interp(seconds, (6, 7), (0.7, 1.1)))


def dusk(picture, seconds):
    return lit(picture, np.interp(seconds, (5, 16), (1, 0.35)))


@pytest.mark.parametrize("light", [headlights, sunshine, dusk])
def test_changing_light_brings_no_phantom_back(watcher, light):
    scene, camera = Scene(posters=[POSTER], figures=[visitor(2)]), watcher()
    moments = camera.warm_up(scene, light).play(scene, 0, 16, light)
    assert times(moments, "missed") == times(moments, "phantoms") == []
    assert len(camera.happened("arrived")) == 1 and not camera.happened("left")


def test_day_and_infrared_are_each_learned_once(warmed):
    def day_and_night(picture, seconds):
        if seconds in (8, 42):
            return lit(picture, 4)
        return infrared(picture) if 8 < seconds < 34 or seconds > 42 else picture

    scene, camera = warmed(Scene(posters=[POSTER], figures=[visitor(2)]))
    moments = camera.play(scene, 0, 50, day_and_night)
    assert camera.scene_changes == ["lighting"] * 3
    assert {moment.event.state for moment in moments if moment.seconds >= 34} == {"ready"}
    assert times(moments, "missed") == []
    assert set(times(moments, "phantoms")) <= {8, 42}
    assert len(camera.happened("arrived")) == 1 and not camera.happened("left")


def test_a_knock_is_reported_and_followed(warmed):
    scene, camera = warmed(Scene(posters=[POSTER], figures=[visitor(2)]))
    camera.play(scene, 0, 8)
    moments = camera.play(scene, 8, 16, lambda picture, _: knocked(picture, 20, -8))
    [change] = camera.happened("scene_changed")
    assert change.change == "moved" and change.shift == pytest.approx((20, -8), abs=2)
    assert {moment.event.state for moment in moments} == {"ready"}
    assert {(len(moment.people), moment.people[0].box[0] > 350) for moment in moments} == {(1, True)}
    assert len(camera.happened("arrived")) == 1


def test_shaking_is_no_scene_change(warmed):
    random = np.random.default_rng(0)
    scene, camera = warmed(Scene(posters=[POSTER], figures=[walker(8)]))
    camera.play(scene, 0, 6)
    moments = camera.play(scene, 6, 16, lambda picture, _: knocked(picture, *random.uniform(-4, 4, 2)))
    assert camera.scene_changes == times(moments, "missed") == times(moments, "phantoms") == []
    assert len(camera.happened("arrived")) == 1


def test_a_new_view_is_learned_afresh(warmed):
    _, camera = warmed(Scene(posters=[POSTER]))
    turned = Scene(seed=5, posters=[Poster(450, 300, look=2)])
    moments = camera.play(turned, 0, 30, lambda picture, _: cv2.resize(picture[100:, 130:], (640, 480)))
    assert camera.scene_changes == ["new_view"]
    assert "relearning" in {moment.event.state for moment in moments}
    assert moments[-1].event.suppressed and not moments[-1].people


@pytest.mark.parametrize("start", [5.05, 5.25, 5.45])
def test_a_glimpse_is_no_arrival_but_a_runner_is(watcher, start):
    glimpse = Figure([(start, 300, 400), (start + 0.3, 330, 390)], end=start + 0.3)
    scene, camera = Scene(figures=[glimpse, walker(9, seconds=1.5)]), watcher()
    assert any(moment.people for moment in camera.play(scene, 0, 9))
    assert camera.alerts == []
    camera.play(scene, 9, 14)
    assert [event.type for event in camera.alerts] == ["arrived", "left"]


@pytest.mark.parametrize("sets_off", [11.8, 12.0, 12.2])
def test_someone_who_sets_off_while_covered_does_not_arrive_again(watcher, sets_off):
    path = [(4, 700, 446), (7, 320, 446), (sets_off, 320, 446), (sets_off + 3, -60, 446)]
    passer_by = Figure([(9.5, 700, 460), (14.5, -60, 460)], height=220, look=2, end=14.5)
    scene, camera = Scene(fps=5, figures=[Figure(path, 214, end=sets_off + 3), passer_by]), watcher()
    camera.play(scene, 0, 21)
    assert len(camera.happened("arrived")) == len(camera.happened("left")) == 2


class Wavering:
    """A detector whose scores dip under the threshold, and which now and then sees nothing."""

    def __init__(self, detector):
        self.info, self._detector, self._calls = detector.info, detector, 0

    def detect(self, jobs):
        [output] = self._detector.detect(jobs)
        self._calls += 1
        output.scores[:] *= (0.5, 0.2, 0.5, 0.5, 0.2, 0, 0, 0.5)[self._calls % 8]
        return [output]


def test_a_wavering_score_makes_one_object_without_flicker(watcher):
    scene, camera = Scene(figures=[walker(5, seconds=8)]), watcher(Wavering)
    moments = camera.play(scene, 0, 17)
    [arrival], [departure] = camera.happened("arrived"), camera.happened("left")
    assert times(moments[arrival.seq :], "missed") == []
    assert any(found.carried for moment in moments for found in moment.people)
    assert arrival.ts_ms < 7500 and departure.ts_ms < 15000


class Dipping:
    """A detector that takes the poster for a car, and hardly sees it while `dips` is set."""

    def __init__(self, detector):
        self.info, self._detector, self.dips = detector.info, detector, False

    def detect(self, requests):
        [output] = self._detector.detect(requests)
        cars = np.where(output.classes == 0, self.info.names.index("car"), output.classes)
        return [replace(output, classes=cars, scores=output.scores * (0.1 if self.dips else 1))]


def test_a_parked_car_whose_score_dips_does_not_arrive_again(watcher, detector):
    dipping = Dipping(detector)
    scene, camera = Scene(fps=5, figures=[visitor(2)]), watcher(lambda _: dipping, full_frames=True)
    camera.play(scene, 0, 9)
    dipping.dips = True
    camera.play(scene, 9, 11)
    dipping.dips = False
    assert [box.label for box in camera.play(scene, 11, 14)[-1].event.detections if box.stationary] == ["car"]
    assert camera.story == ["arrived", "settled"]


class Insistent:
    """A detector that sees something in the poster's place, whoever covers it."""

    def __init__(self, detector, label):
        self.info, self._detector, self._label = detector.info, detector, detector.info.names.index(label)
        [self._poster] = Scene(posters=[POSTER]).truth(0)

    def detect(self, jobs):
        [output] = self._detector.detect(jobs)
        more = {"xyxy": [self._poster.box], "scores": [0.6], "classes": [self._label]}
        return [
            replace(output, **{name: np.concatenate([getattr(output, name), more[name]]) for name in more})
        ]


def lingerer(x):
    return Figure([(4, -60, 310), (6, x, 310), (9, x, 310), (12, 700, 310)], end=12)


@pytest.mark.parametrize("x", [200, 225])
def test_furniture_does_not_arrive_because_someone_stands_before_it(watcher, x):
    camera = watcher(partial(Insistent, label="refrigerator"), full_frames=True)
    camera.play(Scene(fps=3, figures=[lingerer(x)]), 0, 16)
    assert [event.label for event in camera.alerts if event.type == "arrived"] == ["person"]


def test_a_passer_by_does_not_bring_a_poster_to_life(warmed):
    scene = Scene(fps=3, posters=[POSTER], figures=[lingerer(200)])
    _, camera = warmed(scene, partial(Insistent, label="person"), full_frames=True)
    camera.play(scene, 0, 7)
    moments = camera.play(scene, 7, 16)
    assert times(moments, "phantoms") == times(moments, "missed") == []
    assert len(camera.happened("arrived")) == 1


def test_someone_who_stands_where_a_poster_hung_is_reported(warmed):
    twin = visitor(10, x=POSTER.x, y=POSTER.y, height=POSTER.height, look=POSTER.look)
    scene, camera = warmed(Scene(posters=[Poster(POSTER.x, POSTER.y, end=7)], figures=[twin]))
    assert camera.play(scene, 0, 7)[-1].hides_poster
    moments = camera.play(scene, 7, 16) + camera.play(scene, 16, 120, every=10)
    assert times(moments, "missed") == []


def test_a_new_poster_is_reported_until_an_operator_has_it_learned(watcher):
    scene, camera = Scene(posters=[Poster(200, 250, start=5)]), watcher()
    [poster] = camera.play(scene, 0, 12)[-1].people
    assert poster.stationary and len(camera.happened("arrived")) == 1
    assert camera.order("learn", box=poster.box).status == "needs_confirmation"
    assert camera.play(scene, 12, 13)[-1].people
    assert camera.order("learn", box=poster.box, confirmed=True).status == "done"
    moments = camera.play(scene, 13, 25)
    assert all(moment.hides_poster and not moment.people for moment in moments)
    assert len(camera.happened("left")) == 1


def test_a_reset_forgets_the_background_but_protects_who_is_there(warmed):
    scene, camera = warmed(Scene(posters=[POSTER], figures=[visitor(2)]))
    camera.play(scene, 0, 9)
    assert camera.order("reset").status == "done"
    moments = camera.play(scene, 9, 39)
    assert moments[0].event.state == "relearning" and moments[0].phantoms
    assert times(moments, "missed") == [] and moments[-1].hides_poster
    assert len(camera.happened("arrived")) == 1


@pytest.mark.parametrize("spoil", [np.zeros_like, lambda picture: picture[100:101].repeat(480, 0)])
def test_a_few_spoiled_frames_leave_no_trace(warmed, spoil):
    scene, camera = warmed(Scene(posters=[POSTER], figures=[visitor(2)]))
    camera.play(scene, 0, 8)
    camera.play(scene, 8, 8.6, lambda picture, _: spoil(picture))
    moments = camera.play(scene, 8.6, 14)
    assert times(moments, "missed") == times(moments, "phantoms") == []
    assert [event.type for event in camera.alerts] == ["arrived", "settled"]


def test_timestamps_that_jump_harm_nothing(warmed):
    scene, camera = warmed(Scene(posters=[POSTER], figures=[visitor(2)]))
    camera.play(scene, 0, 8)
    for index, seconds in enumerate([3, 3, 3, 3e7, 0, -5, 3e7, 3e7 + 0.1], 80):
        event = camera.show(scene.picture(index), seconds)
        assert len(event.detections) == len(event.suppressed) == 1
    assert [event.type for event in camera.alerts] == ["arrived", "settled"]


@pytest.mark.parametrize("size", [(1280, 960), (960, 540)])
def test_a_new_resolution_keeps_boxes_right_and_people_protected(warmed, size):
    scene, camera = warmed(Scene(posters=[POSTER], figures=[visitor(2)]))
    before = camera.play(scene, 0, 8)[-1].people[0]
    [after] = camera.play(scene, 8, 38, lambda picture, _: cv2.resize(picture, size), every=5)[-1].people
    assert np.divide(after.box, size * 2) == pytest.approx(np.divide(before.box, (640, 480) * 2), abs=0.02)
    assert after.track_id == before.track_id
