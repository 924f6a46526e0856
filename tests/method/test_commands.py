"""Layouts and marks that operators send."""

import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bem.settings import PipelineSettings
from bem.simulation import Poster, Scene
from bem_cli.common.layout_toml import layout_as_toml
from bem_schemas import Layout
from tests.method.scripted import FPS, ROOM, SEATED, SLUMPED, Script, X, holding, place, strip
from tests.method.watching import infrared, knocked, times, visitor, walker

TILL, DOOR = strip(100, 200), strip(0, 50)


@pytest.mark.parametrize("method", ["regional", "paper", "none"])
def test_a_sent_layout_wins_over_the_settings_until_it_is_unset(method):
    watcher = Script(method=method, cameras={"yard": {"zones": {"door": DOOR}}}).watcher

    def in_force():
        assert watcher.crash() == []
        setup = watcher.order("describe").setup
        return list(setup.layout.zones), setup.layout_source

    assert in_force() == (["door"], "settings")
    assert watcher.order("set_layout", layout={"zones": {"till": TILL}}).status == "done"
    watcher.order("reset")
    assert in_force() == (["till"], "command")
    watcher.order("set_layout", layout={})
    assert in_force() == ([], "command")
    watcher.order("set_layout")
    assert in_force() == (["door"], "settings")


@pytest.mark.parametrize("method", ["regional", "none"])
def test_a_mask_takes_effect_in_the_next_frame_though_nothing_moves(method):
    script = Script(method=method).walk_in(15)
    script.watcher.order("set_layout", layout={"ignore": [TILL]})
    event = script.hold(1 / FPS, SEATED, place())
    assert [box.reason for box in event.suppressed] == ["ignored"] and not event.detections
    assert not script.watcher.camera.occupancy()
    script.watcher.order("set_layout")
    assert all(script.hold(1, SEATED, place()).detections for _ in range(40))


def test_zones_that_are_edited_round_someone_are_entered_and_exited():
    script = Script().walk_in(15)
    script.watcher.objects = []
    for zones in ({"a": TILL}, {"a": strip(90, 210)}, {"b": TILL}, {"b": DOOR}):
        script.watcher.order("set_layout", layout={"zones": zones})
        script.hold(2, SEATED, place())
    told = [(event.type, *event.zones) for event in script.watcher.objects]
    assert told == [("entered", "a"), ("entered", "b"), ("exited", "a"), ("exited", "b")]


@pytest.mark.parametrize(
    ("layout", "cause"),
    [
        ({"zones": {str(number): TILL for number in range(33)}}, "32 zones"),
        ({"ignore": [TILL * 17]}, "64 points"),
        ({"zones": {" ": TILL}}, "a name must be"),
        ({"zones": {"flat": [[0, 0], [0.1, 0.1], [0.3, 0.3]]}}, "'flat' has no area"),
        ({"lines": {"dot": [[0.5, 0.5], [0.5, 0.5]]}}, "'dot' ends where it begins"),
    ],
)
def test_a_layout_that_cannot_be_used_is_refused(layout, cause):
    ack = Script().watcher.order("set_layout", layout=layout)
    assert ack.status == "refused" and cause in ack.detail and ack.setup.layout == Layout()


points = st.tuples(st.floats(0, 1), st.floats(0, 1))
polygons = st.lists(points, min_size=3, max_size=4)
zones = st.fixed_dictionaries({"points": polygons, "loiter_s": st.none() | st.floats(0.1)})


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    st.text(),
    st.dictionaries(st.text(), zones, max_size=2),
    st.dictionaries(st.text(), st.lists(points, min_size=2, max_size=2, unique=True), max_size=2),
    st.lists(polygons, max_size=2),
)
def test_a_layout_that_is_printed_reads_back_the_same(camera_id, zones, lines, ignore):
    layout = Layout(zones=zones, lines=lines, ignore=ignore)
    cameras = {"*": {"zones": {"door": DOOR}}} | tomllib.loads(layout_as_toml(camera_id, layout))["cameras"]
    assert PipelineSettings(cameras=cameras).for_camera(camera_id).layout == layout


def silenced(label=0, nights=False):
    """A poster is put up, arrives and is marked as not real."""
    script = Script()
    if nights:
        script.hold(15, infrared(ROOM))
    script.hold(15, ROOM)
    [poster] = script.hold(5, SEATED, place(), label=label).detections
    assert script.watcher.order("learn", track_id=poster.track_id).status == "needs_confirmation"
    [mark] = script.watcher.order("learn", track_id=poster.track_id, confirmed=True).setup.marks
    assert (mark.verdict, mark.label) == ("not_real", poster.label)
    assert is_hidden(script, 1, label=label) and script.watcher.story == ["arrived", "settled", "left"]
    return script


def shown(script, seconds, picture=SEATED, label=0):
    """For each frame, whether anything is reported."""
    return [
        bool(script.hold(1 / FPS, picture, place(), label=label).detections) for _ in range(seconds * FPS)
    ]


def is_hidden(*arguments, **keywords):
    return not any(shown(*arguments, **keywords))


@pytest.mark.parametrize("label", [0, 1], ids=["a person", "a thing"])
def test_not_real_holds_through_a_restart_a_reset_and_the_loss_of_all_else(label):
    script = silenced(label)
    watcher = script.watcher
    watcher.crash()
    assert is_hidden(script, 5, label=label)
    watcher.order("reset")
    assert is_hidden(script, 5, label=label)
    watcher.state = watcher.camera.setup_state()
    watcher.crash()
    assert is_hidden(script, 5, label=label) and len(watcher.story) == 3


def test_not_real_holds_in_a_light_that_was_learned_without_it():
    script = silenced(nights=True)
    script.watcher.state.pop("tracks")
    script.watcher.crash()
    assert is_hidden(script, 20, infrared(SEATED)) and is_hidden(script, 5)


@pytest.mark.parametrize("pose", [9, 11], ids=["its very twin walks in", "another appears"])
def test_not_real_hides_nobody_who_later_stands_there(pose):
    script = silenced()
    script.hold(40, ROOM)
    if pose == 9:
        script.walk(*range(272, X, -8))
    assert all(shown(script, 60, holding(ROOM, pose=pose)))


def test_someone_who_covers_what_is_not_real_is_reported_and_it_stays_hidden_after():
    script = silenced()
    script.walk(*range(272, X + 30, -8), room=SEATED, others=[place()], pose=11)
    script.walk(*range(X + 24, X, -8), room=SEATED, pose=11)
    assert all(shown(script, 40, SLUMPED))
    script.walk(*range(X, 280, 8), room=SEATED, pose=11)
    script.hold(6, SEATED, place())
    assert is_hidden(script, 20) and len(script.watcher.happened("arrived")) == 2


@pytest.mark.parametrize("label", [0, 1], ids=["a person", "a thing"])
@pytest.mark.parametrize("meanwhile", ["seen", "restarted", "missed"])
def test_undoing_not_real_brings_it_back(label, meanwhile):
    script = silenced(label)
    script.hold(60, SEATED, place(), label=label)
    if meanwhile == "restarted":
        script.watcher.crash()
    elif meanwhile == "missed":
        script.watcher.order("reset")
        script.hold(20, SEATED)
    assert script.watcher.order("unmark", mark_id="1").setup.marks == []
    if meanwhile == "missed":
        script.watcher.crash()  # so that the detector looks at once
    assert all(shown(script, 60, label=label))
    assert label or script.watcher.story[3:] == ["arrived", "settled"]


def test_real_is_never_hidden_until_it_is_undone():
    script = Script()
    assert script.hold(16, SEATED, place()).suppressed
    script.watcher.crash()
    assert script.watcher.order("protect", box=place()).status == "done"
    assert all(shown(script, 40)) and script.watcher.story == ["arrived", "settled"]
    assert "mark 1 says that it is real" in script.watcher.order("learn", box=place(), confirmed=True).detail
    script.watcher.state = script.watcher.camera.setup_state()
    script.watcher.crash()
    assert all(shown(script, 40))
    script.watcher.order("unmark", mark_id="1")
    assert script.hold(40, SEATED, place()).suppressed


def test_real_replaces_not_real():
    script = silenced()
    assert [mark.verdict for mark in script.watcher.order("protect", box=place()).setup.marks] == ["real"]
    assert all(shown(script, 5))


@pytest.mark.parametrize(
    ("action", "fields", "cause"),
    [
        ("learn", {"box": (0.5, 0.39, 0.6, 0.7)}, "in pixels, not in shares of the frame, which is 320x256"),
        ("protect", {"box": (0, 0, 1, 1)}, "in pixels"),
        ("learn", {"box": (10, 10, 60, 60)}, "nothing is detected there"),
        ("learn", {"box": place()}, "mark 1 already"),
        ("learn", {"track_id": 99}, "no object with the track id 99"),
        ("unmark", {"mark_id": "7"}, "no mark '7'. The camera has: 1"),
    ],
)
def test_a_command_that_would_do_nothing_is_refused(action, fields, cause):
    ack = silenced().watcher.order(action, **fields)
    assert ack.status == "refused" and cause in ack.detail and len(ack.setup.marks) == 1


def test_marks_are_bounded():
    script = Script()
    script.hold(1, ROOM)
    acks = [script.watcher.order("protect", box=(3 * n, 0, 3 * n + 3, 9)) for n in range(101)]
    assert acks[-2].status == "done" and "100 marks" in acks[-1].detail


def test_a_real_model_keeps_a_marked_poster_hidden_at_another_size_in_another_light(watcher):
    scene = Scene(
        posters=[Poster(200, 250, start=3)], figures=[walker(9, y=300), visitor(15, x=205, y=262)], fps=5
    )
    camera, successor = watcher(), watcher(imgsz=480)
    [poster] = camera.play(scene, 0, 6)[-1].people
    assert camera.order("learn", track_id=poster.track_id, confirmed=True).status == "done"
    successor.state = camera.camera.setup_state()
    assert successor.crash() == []
    moments = successor.play(scene, 6, 24, lambda picture, _: knocked(infrared(picture), 2, 1))
    assert all(moment.hides_poster for moment in moments if moment.seconds < 9 or 14 < moment.seconds < 16)
    assert times(moments[-25:], "missed") == [] and len(successor.happened("arrived")) == 2
