"""Zones and lines. The scripted figure at x has its feet at x + 16, 180 of 320 x 256."""

import pytest
from pydantic import ValidationError

from bem.settings import PipelineSettings
from tests.method.scripted import FPS, ROOM, SEATED, Script, X, holding, place, strip

TILL = strip(100, 200)
GATE = [[0.5, 1], [0.5, 0.5]]
"""Looking along it is looking up the picture, so `forward` is to the right."""


def camera(**layout):
    script = Script(cameras={"yard": layout})
    script.hold(3, ROOM)
    return script


def told(script, *kinds):
    events = (event for event in script.watcher.object_events if event.type in kinds)
    return [(event.type, event.direction or event.zones[0]) for event in events]


def test_each_visit_to_a_zone_is_told_with_its_length():
    script = camera(zones={"till": TILL})
    there, back = range(280, 130, -10), range(130, 280, 10)
    script.walk(*there, *back, *there, *[130] * 20)
    script.hold(8, ROOM)
    story = [kind for kind in script.watcher.story if kind != "settled"]
    assert story == ["arrived", "entered", "exited", "entered", "exited", "left"]
    assert [event.dwell_s for event in script.watcher.happened("exited")] == pytest.approx(
        [2.2, 4.8], abs=0.3
    )


def test_wavering_on_an_edge_or_a_line_is_told_once():
    script = camera(zones={"till": strip(100, 160)}, lines={"gate": GATE})
    script.walk(*range(240, 144, -8), *([140] * 6 + [148] * 6) * 8, *range(140, 20, -8))
    assert told(script, "entered", "exited", "crossed") == [
        ("entered", "till"),
        ("crossed", "backward"),
        ("exited", "till"),
    ]


def test_someone_whose_legs_a_passer_by_covers_stays_in_their_zone():
    script = camera(zones={"floor": strip(100, 200, top=174)}, lines={"rope": [[0.4, 0.67], [0.7, 0.67]]})
    script.walk_in(3)
    for x in range(X + 30, X - 30, -8):
        picture = SEATED.copy()
        picture[150:230, x : x + 32] = 30
        script.hold(1 / FPS, picture, (X, 100, X + 32, 152), (x, 150, x + 32, 230))
    script.hold(2, SEATED, place())
    first = script.watcher.object_events[0].track_id
    assert [e.type for e in script.watcher.object_events if e.track_id == first] == [
        "arrived",
        "entered",
        "settled",
    ]


@pytest.mark.parametrize("crashes", [False, True])
def test_loitering_is_told_once_for_each_stay_that_is_long_enough(crashes):
    script = camera(zones={"till": {"points": TILL, "loiter_s": 10}, "hall": strip(0, 320)})
    script.walk(*range(272, X, -8))
    for stay_s in (30, 4, 12):
        for _ in range(stay_s):
            script.hold(1, holding(ROOM, pose=stay_s), place())
            if crashes:
                script.watcher.crash()
        script.walk(*range(X, 272, 8), *range(272, X, -8))
    assert [(e.zones, round(e.dwell_s)) for e in script.watcher.happened("loitering")] == [(["till"], 10)] * 2
    assert len(script.watcher.happened("arrived")) == 1


def test_the_wait_before_someone_has_left_is_no_loitering():
    script = camera(zones={"till": {"points": TILL, "loiter_s": 4}})
    script.walk(*range(272, X, -8))
    script.hold(10, ROOM)
    assert script.watcher.story == ["arrived", "entered", "exited", "left"]


@pytest.mark.parametrize(
    ("line", "count"), [(GATE, 2), ([[0.5, 0.6], [0.5, 0.1]], 0)], ids=["over", "past its end"]
)
@pytest.mark.parametrize(("pace", "pause_s"), [(6, 0), (30, 0), (30, 0.8)], ids=["slow", "fast", "1 fps"])
def test_a_line_is_crossed_between_its_ends_with_a_direction(line, count, pace, pause_s):
    script = camera(lines={"gate": line})
    for way in (range(15, 280, pace), range(275, 10, -pace)):
        for x in way:
            script.walk(x)
            script.seconds += pause_s
        script.hold(7, ROOM)
    assert told(script, "crossed") == [("crossed", "forward"), ("crossed", "backward")][:count]


def test_a_runner_passes_a_narrow_zone_and_a_line_before_they_are_confirmed():
    script = camera(zones={"mat": strip(40, 44)}, lines={"door": [[0.13, 1], [0.13, 0]]})
    script.walk(*range(5, 280, 28))
    script.hold(7, ROOM)
    assert script.watcher.story == ["arrived", "entered", "crossed", "exited", "left"]


def test_someone_who_vanishes_just_over_a_line_has_crossed_it():
    script = camera(lines={"gate": GATE})
    script.walk(*range(20, 150, 8))
    script.hold(7, ROOM)
    assert script.watcher.story == ["arrived", "crossed", "left"]


@pytest.mark.parametrize("restored", [False, True])
def test_a_vacated_camera_is_empty_and_whoever_is_still_there_arrives_again(restored):
    script = camera(zones={"till": TILL, "hall": strip(0, 320)}).walk_in(5)
    watcher = script.watcher
    if restored:
        watcher.crash()
    occupied = {("", "person"): 1, ("till", "person"): 1, ("hall", "person"): 1}
    assert watcher.camera.occupancy() == occupied
    events = watcher.vacate()
    assert [event.type for event in events] == ["exited", "exited", "left"]
    assert len({event.event_id for event in events}) == 3
    assert all(e.ts_ms == 77 and e.frame_id == f"yard/{e.seq}" and e.box == place() for e in events)
    watcher.crash()
    assert watcher.vacate() == [] and not watcher.camera.occupancy()

    watcher.objects, script.seconds = [], script.seconds + 600
    assert all(script.hold(1, holding(ROOM), place()).detections for _ in range(45))
    assert watcher.story == ["arrived", "settled"] and watcher.camera.occupancy() == occupied


@pytest.mark.parametrize("method", ["regional", "none"])
def test_a_camera_with_no_frame_has_nobody_to_vacate(method):
    watcher = Script(method=method).watcher
    assert watcher.vacate() == [] and not watcher.camera.occupancy()


@pytest.mark.parametrize(
    ("layout", "cause"),
    [
        ({"zones": {"till": {"points": TILL, "loiter": 5}}}, "loiter\n.*not permitted"),
        ({"lines": {"gate": [[10, 20], [30, 40]]}}, "not pixels"),
    ],
)
def test_mistakes_in_the_settings_are_refused(layout, cause):
    with pytest.raises(ValidationError, match=cause):
        PipelineSettings(cameras={"yard": layout})
