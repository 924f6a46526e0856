"""The record of what was hidden, and of what then turned out to be alive."""

from base64 import b64decode

import cv2
import numpy as np
import pytest

from bem.core.boxes import iou
from bem.simulation import Figure, Scene
from tests.method.scripted import FPS, ROOM, SEATED, SLUMPED, Script, X, holding, place, stirred
from tests.method.watching import POSTER, infrared, knocked, walker


def record(script):
    return [event.type for event in script.watcher.objects if event.type in ("hidden", "revealed")]


def hidden_poster():
    """A figure that has not changed since the first frame."""
    script = Script()
    script.hold(20, SEATED, place())
    assert record(script) == ["hidden"]
    return script


def pass_by(script):
    """Someone crosses in front of the figure, whose box the detector loses meanwhile."""
    for x in range(272, 16, -8):
        script.walk(x, room=SEATED, pose=11, others=[place()] * (abs(x - X) > 16))


def test_a_place_is_announced_once_with_a_crop_and_its_boxes_carry_its_id():
    script = hidden_poster()
    [hidden] = script.watcher.objects
    assert (hidden.label, hidden.box, hidden.score) == ("person", place(), 0.8)
    crop = cv2.imdecode(np.frombuffer(b64decode(hidden.crop), np.uint8), cv2.IMREAD_GRAYSCALE)
    assert np.corrcoef(crop.ravel(), SEATED[84:196, X - 16 : X + 48, 1].ravel())[0, 1] > 0.95
    assert [box.hidden_id for box in script.hold(30, SEATED, place()).suppressed] == [hidden.hidden_id]
    assert record(script) == ["hidden"]


def test_a_phantom_that_flickers_or_is_cut_up_anew_is_one_place():
    script = hidden_poster()
    for number, boxes in enumerate([[], [place()], [], [(X, 100, X + 32, 150)], [], [place(X + 3)]] * 3):
        script.watcher.crash()  # so that the detector looks at once
        script.hold(1 + number % 4, SEATED, *boxes)
    for _ in range(15):  # longer than a phantom's track is kept
        script.hold(1 / FPS, SEATED)
        script.seconds += 60
    [box] = script.hold(20, SEATED, place()).suppressed
    assert record(script) == ["hidden"] and box.hidden_id == script.watcher.objects[0].hidden_id


@pytest.mark.parametrize("upset", ["crash", "reset", "light", "knock"])
def test_nothing_is_told_again_after(upset):
    script, picture, box = hidden_poster(), SEATED, place()
    if upset == "crash":
        assert script.watcher.crash() == []
    elif upset == "reset":
        script.watcher.order("reset")
    elif upset == "light":
        picture = infrared(SEATED)
    else:
        picture, box = knocked(SEATED, 24, 0)[:256, :320], place(X + 24)
    [suppressed] = script.hold(40, picture, box).suppressed
    assert record(script) == ["hidden"] and suppressed.hidden_id == script.watcher.objects[0].hidden_id


def test_a_crash_in_every_second_leaves_one_announcement():
    script = Script()
    for _ in range(40):
        script.hold(1, SEATED, place())
        script.watcher.crash()
    assert record(script) == ["hidden"]


def test_the_double_of_someone_who_walks_is_no_hidden_place():
    script = Script()
    script.hold(12, ROOM)
    script.scores = [0.8, 0.3]
    for x in [*range(272, X, -4), *[X] * 20 * FPS]:
        event = script.hold(1 / FPS, holding(ROOM, x), place(x), (x + 2, 104, x + 32, 176))
    assert [(box.reason, box.hidden_id) for box in event.suppressed] == [("duplicate", None)]
    assert record(script) == []


@pytest.mark.parametrize("crashes", [False, True])
def test_a_figure_that_was_frozen_and_walks_away_is_revealed(crashes):
    script = Script()
    since_s = sum(bool(script.hold(1 / FPS, SEATED, place()).suppressed) for _ in range(40 * FPS)) / FPS
    for x in range(X + 6, 290, 6):
        script.walk(x)
        if crashes and x % 24 == 4:
            script.watcher.crash()
    script.hold(10, ROOM)
    [hidden], [revealed], [arrived] = map(script.watcher.happened, ("hidden", "revealed", "arrived"))
    assert (revealed.hidden_id, revealed.crop) == (hidden.hidden_id, hidden.crop)
    assert revealed.track_id == arrived.track_id and revealed.hidden_s == pytest.approx(since_s, abs=0.5)


@pytest.mark.parametrize("width", [32, 72], ids=["within its box", "and all round it"])
def test_a_figure_that_begins_to_stir_where_it_is_is_revealed(width):
    script = hidden_poster()
    for second in range(40):
        script.hold(1, holding(ROOM, pose=20 + second, width=width), place())
    assert record(script) == ["hidden", "revealed"]


@pytest.mark.parametrize("who", ["passes", "stands in front", "takes it down"])
def test_a_poster_is_not_revealed_by_someone_who(who):
    script = hidden_poster()
    if who == "passes":
        for _ in range(3):
            pass_by(script)
    else:
        script.walk(*range(272, X + 16, -8), room=SEATED, pose=11, others=[place()])
        script.walk(*range(X + 16, X, -8), room=SEATED, pose=11)
        for second in range(30):
            script.hold(1, stirred(SLUMPED, second), place())
        script.walk(*range(X, 290, 8), room=ROOM if who == "takes it down" else SEATED, pose=11)
    script.hold(20, ROOM) if who == "takes it down" else script.hold(20, SEATED, place())
    assert record(script) == ["hidden"] and script.watcher.happened("arrived")


def test_a_hidden_place_is_marked_real_by_its_id_which_is_no_revelation():
    script = hidden_poster()
    hidden_id = script.watcher.objects[0].hidden_id
    script.watcher.crash()
    assert script.watcher.order("protect", hidden_id=hidden_id).status == "done"
    assert script.hold(30, SEATED, place()).detections and record(script) == ["hidden"]
    assert "hidden any more" in script.watcher.order("protect", hidden_id=hidden_id).detail
    script.watcher.order("unmark", mark_id="1")
    assert script.hold(45, SEATED, place()).suppressed and record(script) == ["hidden", "hidden"]


def test_a_real_model_reveals_the_frozen_figure_and_not_the_poster_that_others_pass(warmed):
    frozen = Figure([(8, 450, 420), (11, 700, 420)], start=0, end=11, look=2)
    scene, camera = warmed(Scene(posters=[POSTER], figures=[frozen, walker(1, 4, y=270)], fps=5))
    camera.play(scene, 0, 15)
    [revealed], truth = camera.happened("revealed"), {each.kind: each.box for each in scene.truth(0)}
    assert len(camera.happened("hidden")) == 2 and iou(revealed.box, truth["person"]) > 0.5
    assert revealed.hidden_s == pytest.approx(28, abs=3)
