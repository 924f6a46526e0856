"""The stored tracks may be a second old. Whichever frame a crash comes before, the same story is told."""

import pytest

from tests.method.scripted import FPS, ROOM, Script, strip

DOOR = {"lines": {"door": [[0.5, 1], [0.5, 0.5]]}}
MAT = {"zones": {"mat": {"points": strip(110, 240), "loiter_s": 1.5}}}
OUT = [*range(168, 289, 12)]
NOBODY = [None] * FPS


def story(layout, steps, crash_at=None):
    """Each event's type and dwell. Each step is a frame, with the walker at that x or with nobody."""
    script = Script(cameras={"yard": layout})
    script.hold(3, ROOM)
    for index, x in enumerate(steps):
        if index == crash_at:
            assert script.watcher.crash() == []
        if x is None:
            script.hold(1 / FPS, ROOM)
        else:
            script.walk(x)
    script.hold(7, ROOM)
    return [(event.type, event.dwell_s) for event in script.watcher.object_events]


@pytest.mark.parametrize("lead", range(FPS))
@pytest.mark.parametrize(
    ("layout", "steps", "expected"),
    [
        ({}, [*OUT, *NOBODY * 3, *OUT[::-1]], ["arrived", "left", "arrived", "left"]),
        (DOOR, [*range(60, 150, 8)], ["arrived", "crossed", "left"]),
        (DOOR, [*range(52, 142, 8)], ["arrived", "left"]),
        (MAT, [*range(40, 180, 8)], ["arrived", "entered", "loitering", "exited", "left"]),
    ],
    ids=["one goes and another comes", "gone just over a line", "gone just short of it", "gone from a zone"],
)
def test_a_crash_as_someone_goes_changes_no_event(layout, steps, expected, lead):
    """A longer way in shifts the moments at which the track is stored."""
    pace = steps[1] - steps[0]
    steps = [*range(steps[0] - lead * pace, steps[0], pace), *steps, None, None]
    calm, gone_at = story(layout, steps), steps.index(None)
    assert [kind for kind, _ in calm] == expected
    for crash_at in range(gone_at - 1, gone_at + 2):
        assert story(layout, steps, crash_at) == calm, crash_at


def test_someone_who_is_lost_on_their_way_out_does_not_hide_the_next_arrival():
    steps = [*OUT[:-2], *NOBODY * 3, *OUT[::-1]]
    assert [kind for kind, _ in story({}, steps)] == ["arrived", "left", "arrived", "left"]
