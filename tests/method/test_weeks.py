"""What cameras meet over weeks: weather, insects, presets, gaps and long nights."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from bem.simulation import Figure, Poster, Scene
from tests.method.watching import POSTER, infrared, times, visitor, walker

HOUR_S = 3600
PAPER = np.s_[50:268, 138:262]
"""Where the poster hangs."""
ELSEWHERE = cv2.resize(Scene(seed=5, posters=[Poster(450, 300, look=2)]).picture(0)[100:, 130:], (640, 480))


def rain(picture, seconds):
    streaks = np.zeros_like(picture)
    for x, y in np.random.default_rng(round(100 * seconds)).integers(0, (640, 480), (200, 2)).tolist():
        cv2.line(streaks, (x, y), (x + 3, y + 26), (70, 70, 70), 1, cv2.LINE_AA)
    return cv2.add(picture, streaks)


def leaves(picture, seconds):
    rows, columns = np.mgrid[PAPER]
    shade = 1 - 0.35 * (np.sin((columns + 5 * np.sin(2 * seconds)) / 9) * np.sin(rows / 11) > 0.2)
    picture[PAPER] = picture[PAPER] * cv2.GaussianBlur(shade, (0, 0), 2)[..., None]
    return picture


def moths(picture, seconds):
    if seconds % 10 > 7:
        at = np.random.default_rng(round(100 * seconds)).integers((170, 70), (230, 240)).tolist()
        cv2.ellipse(picture, at, (9, 4), 40 * seconds, 0, 360, (250, 250, 250), cv2.FILLED)
    return picture


def banner(picture, seconds):
    sway = 4 * (seconds % 20 > 10) * np.sin(3 * seconds)
    shear = np.array([[1, sway / 218, 0], [0, 1, 0]])
    picture[PAPER] = cv2.warpAffine(picture[PAPER], shear, (124, 218), borderMode=cv2.BORDER_REPLICATE)
    return picture


@pytest.mark.parametrize("weather", [rain, leaves, moths, banner])
def test_a_poster_stays_suppressed_and_never_arrives_in(watcher, weather):
    scene = Scene(fps=3, posters=[POSTER])
    camera = watcher().warm_up(scene, weather if weather is leaves else lambda picture, _: picture)
    moments = camera.play(scene, 0, 60, weather)
    assert times(moments, "phantoms") == camera.story == []
    assert np.mean([moment.hides_poster for moment in moments]) > 0.9


def test_what_only_infrared_shows_is_suppressed_from_the_start_of_the_second_night(watcher):
    day, night, camera = Scene(fps=1), Scene(fps=1, posters=[POSTER]), watcher()
    camera.play(day, 0, 40)
    camera.play(night, 40, 80, lambda picture, _: infrared(picture))
    camera.play(day, 80, 12 * HOUR_S, every=240)
    second = camera.play(night, 12 * HOUR_S + 80, 12 * HOUR_S + 90, lambda picture, _: infrared(picture))
    assert all(moment.hides_poster and not moment.people for moment in second)


def test_a_preset_is_ready_at_once_on_its_return_and_nothing_in_it_arrives_again(warmed):
    other = Scene(seed=5).picture(0)[::-1]

    def patrol(picture, seconds):
        left = round(np.interp(seconds % 40, [19, 20, 39, 40], [0, 640, 640, 0]))
        return np.hstack([picture, other])[:, left : left + 640].copy()

    scene, camera = warmed(Scene(fps=3, posters=[POSTER], figures=[visitor(2)]))
    back = [
        each for each in camera.play(scene, 0, 90, patrol) if each.seconds >= 40 and each.seconds % 40 < 19
    ]
    assert {moment.event.state for moment in back} == {"ready"}
    assert times(back, "missed") == times(back, "phantoms") == []
    assert camera.story == ["arrived", "settled"] and camera.scene_changes == ["new_view"] * 4


def test_a_lorry_across_the_lens_leaves_no_trace(warmed):
    scene, camera = warmed(Scene(fps=5, posters=[POSTER], figures=[visitor(1, end=8)]))
    camera.play(scene, 0, 7)
    camera.play(scene, 7, 12, lambda *_: np.rot90(ELSEWHERE, 2).copy())
    moments = camera.play(scene, 12, 30)
    assert all(moment.hides_poster and not moment.people for moment in moments)
    assert len(camera.happened("arrived")) == len(camera.happened("left")) == 1


@pytest.mark.parametrize("quality", [None, 12], ids=["clear", "starved of bits"])
def test_no_passer_by_stays_on_a_poster(watcher, quality):
    def compressed(picture, _):
        if quality is None:
            return picture
        return cv2.imdecode(cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, quality])[1], 1)

    crowd = [walker(1 + 2.5 * n, 6, y=260 + 25 * (n % 4), height=185, look=2 * (n % 2)) for n in range(10)]
    scene = Scene(fps=4, posters=[POSTER], figures=crowd)
    camera = watcher().warm_up(scene, compressed)
    moments = camera.play(scene, 0, 40, compressed)
    assert all(moment.hides_poster and not moment.people for moment in moments if moment.seconds > 31)
    assert len(camera.happened("arrived")) == len(camera.happened("left")) > 7


def test_with_one_picture_a_minute_posters_are_suppressed_and_a_visitor_arrives(watcher):
    scene = Scene(fps=1 / 60, posters=[POSTER], figures=[Figure([(590, 450, 420)], end=610)])
    camera = watcher()
    moments = camera.play(scene, 0, 1200)
    assert times(moments[5:], "phantoms") == times(moments, "missed") == []
    assert [(event.type, event.ts_ms) for event in camera.alerts] == [
        ("arrived", 600_000),
        ("left", 660_000),
    ]


@pytest.mark.parametrize(
    ("posters", "after_s"),
    [
        ([replace(POSTER, start=3)], HOUR_S),
        ([replace(POSTER, end=3), Poster(230, 262, start=3)], HOUR_S),
        ([replace(POSTER, start=3)], 600),
    ],
    ids=["put up", "nudged", "a shorter setting"],
)
def test_what_appears_is_reported_at_first_and_is_background_after_an_hour(warmed, posters, after_s):
    setting = {} if after_s == HOUR_S else {"background_after_s": after_s}
    scene, camera = warmed(Scene(fps=1, posters=posters), cameras={"yard": setting})
    camera.play(scene, 0, 4)
    moments = camera.play(scene, 4, 20) + camera.play(scene, 20, 1.2 * after_s, every=after_s // 120)
    assert all(moment.people for moment in moments if moment.seconds < after_s)
    assert moments[-1].hides_poster and not moments[-1].people
    assert camera.story == ["arrived", "settled", "left"]


def test_someone_who_walks_in_and_lies_still_is_reported_through_a_night_and_a_blackout(warmed):
    def night(picture, seconds):
        if 5 * HOUR_S <= seconds < 5.3 * HOUR_S:
            return picture * 0
        return infrared(picture) if 2 * HOUR_S < seconds < 9 * HOUR_S else picture

    scene, camera = warmed(Scene(posters=[POSTER], figures=[visitor(2)]))
    camera.play(scene, 0, 10)
    moments = camera.play(scene, 10, 12 * HOUR_S, night, every=2400)
    assert all(5 * HOUR_S <= seconds < 5.3 * HOUR_S for seconds in times(moments, "missed"))
    assert moments[-1].hides_poster


@pytest.mark.parametrize("still_s", [4, 25], ids=["talking", "reading"])
def test_someone_who_sits_there_from_the_first_frame_is_never_suppressed(watcher, still_s):
    """They shift their weight by a pixel or two every `still_s`, and are perfectly still in between."""
    turns = np.arange(40) * 0.7
    places = np.c_[450 + (3 + turns / 4) * np.cos(turns), 420 + (3 + turns / 4) * np.sin(turns)]
    path = [(3 + still_s * n + lag, *places[n + lag]) for n in range(39) for lag in (0, 1)]
    scene = Scene(fps=2, posters=[POSTER], figures=[Figure(path, start=0)])
    moments = watcher().play(scene, 0, 120)
    assert times(moments, "missed") == [] and moments[-1].hides_poster


def test_a_figure_that_was_frozen_from_the_first_frame_is_reported_once_it_walks(warmed):
    scene, camera = warmed(Scene(figures=[Figure([(0, 300, 420), (4, 300, 420), (8, 700, 420)], end=8)]))
    moments = camera.play(scene, 0, 12)
    assert moments[30].event.suppressed and not moments[30].people
    assert max(times(moments, "missed")) < 4.3 and camera.story == ["arrived", "left"]


class Meddling:
    """A detector whose results `change` edits. It is given the output and the number of the pass."""

    def __init__(self, detector, change):
        self.info, self._detector, self._change, self._passes = detector.info, detector, change, 0

    def detect(self, requests):
        self._passes += 1
        return [self._change(output, self._passes) for output in self._detector.detect(requests)]


def with_box(output, label, score):
    more = {"xyxy": [(400, 300, 470, 440)], "scores": [score], "classes": [label]}
    return replace(output, **{name: np.concatenate([getattr(output, name), more[name]]) for name in more})


@pytest.mark.parametrize("hiccup_s", [0, 3, 60])
def test_a_false_box_in_one_frame_does_not_arrive(watcher, hiccup_s):
    camera = watcher(
        lambda real: Meddling(real, lambda output, n: with_box(output, 0, 0.9) if n == 6 else output),
        full_frames=True,
    )
    with_moth = Scene(fps=1, figures=[Figure([(5, 435, 440)], 140, end=6)])
    moments = [camera.show(with_moth.picture(n), n + hiccup_s * (n >= 5)) for n in range(14)]
    assert moments[5].detections and camera.alerts == []


def test_after_a_long_silence_the_first_visitor_has_left_and_the_second_arrives(warmed):
    scene, camera = warmed(Scene(posters=[POSTER], figures=[visitor(2)]))
    camera.play(scene, 0, 9)
    later = Scene(posters=[POSTER], figures=[Figure([(0, 450, 420)], look=2)])
    moments = camera.play(later, 8 * HOUR_S, 8 * HOUR_S + 3)
    assert camera.story == ["arrived", "settled", "left", "arrived", "settled"]
    assert camera.alerts[0].track_id == camera.alerts[2].track_id != camera.alerts[3].track_id
    assert times(moments, "missed") == times(moments, "phantoms") == []


def test_a_walker_does_not_hand_their_track_across_a_silence(watcher):
    camera = watcher()
    camera.play(Scene(figures=[walker(2)]), 0, 4.5)
    camera.play(Scene(figures=[walker(HOUR_S + 2, look=2)]), HOUR_S + 4.5, HOUR_S + 6)
    assert camera.story == ["arrived", "left", "arrived"]


def test_a_gap_counts_as_no_learning_time(watcher):
    scene, camera = Scene(posters=[POSTER]), watcher()
    camera.play(scene, 0, 3)
    moments = camera.play(scene, HOUR_S, HOUR_S + 4)
    assert all(moment.event.state == "warming_up" and moment.people for moment in moments)


def test_a_bench_that_is_a_car_in_one_frame_of_five_is_not_reported(watcher, detector):
    car = detector.info.names.index("car")
    camera = watcher(
        lambda real: Meddling(real, lambda output, n: output if n % 5 else with_box(output, car, 0.4)),
        full_frames=True,
    )
    events = [moment.event for moment in camera.play(Scene(fps=3), 0, 20)]
    assert not any(event.detections for event in events)
    assert [(box.label, box.reason) for event in events for box in event.suppressed] == [
        ("car", "background")
    ] * 12


def test_a_walker_who_is_a_bird_for_a_moment_is_one_person(watcher, detector):
    def mistaken(output, n):
        return replace(
            output, classes=np.where(20 <= n < 23, detector.info.names.index("bird"), output.classes)
        )

    camera = watcher(lambda real: Meddling(real, mistaken), full_frames=True)
    moments = camera.play(Scene(fps=5, figures=[walker(2)]), 0, 10)
    assert times(moments, "missed") == []
    assert [(event.type, event.label) for event in camera.alerts] == [
        ("arrived", "person"),
        ("left", "person"),
    ]
