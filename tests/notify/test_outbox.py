"""The order of tries, against receivers with outages and with messages that they never take."""

from itertools import pairwise

from hypothesis import given, settings
from hypothesis import strategies as st

from bem_cli.notifying.outbox import LAST_RETRY_S, Outbox


def play(outbox, arrivals, takes, until_s):
    """The (time, items) that were taken, the items given up, and the number of tries."""
    now, taken, given_up, tries, coming = 0.0, [], [], 0, list(enumerate(arrivals))
    while now < until_s and (coming or outbox.waiting):
        batch, due = outbox.next()
        if coming and coming[0][1] <= max(now, due):
            item, at = coming.pop(0)
            now = max(now, at)
            outbox.add(item)
            continue
        now, items, tries = max(now, due), [pending.item for pending in batch], tries + 1
        if takes(now, items):
            outbox.taken(batch, now)
            taken.append((now, items))
        else:
            given_up += [pending.item for pending in outbox.failed(batch, now)]
    return taken, given_up, tries


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    arrivals=st.lists(st.floats(0, 600), max_size=25).map(sorted),
    bad=st.sets(st.integers(0, 24), max_size=4),
    outage=st.tuples(st.floats(0, 600), st.floats(0, 3000)),
    spacing_s=st.sampled_from([0, 10]),
    digests=st.booleans(),
)
def test_every_good_message_is_taken_once_within_the_rate(arrivals, bad, outage, spacing_s, digests):
    def takes(now, items):
        return not (outage[0] <= now < sum(outage) or bad & set(items))

    outbox = Outbox(spacing_s, digests)
    taken, given_up, _ = play(outbox, arrivals, takes, 10_000)

    assert sorted(item for _, items in taken for item in items) == sorted(set(range(len(arrivals))) - bad)
    assert set(given_up) <= bad
    assert all(later[0] - earlier[0] >= spacing_s - 1e-6 for earlier, later in pairwise(taken))


def test_a_bad_message_does_not_delay_the_next_alert():
    taken, _, _ = play(Outbox(0, False), [0, 1000.3], lambda _, items: items == [1], 2000)
    assert taken == [(1000.3, [1])]


def test_a_receiver_that_fails_everything_is_not_hammered_and_loses_nothing():
    outbox = Outbox(0, False)
    _, given_up, tries = play(outbox, range(500), lambda *_: False, 3600)
    assert given_up == [] and tries < 3600 / LAST_RETRY_S + 20
