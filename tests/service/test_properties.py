"""Seeded properties of the record reader, the commit logic and the sizing rules."""

from collections import defaultdict

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bem.errors import BemError, UnreadableFrame
from bem_actors.kafka.frames import Incoming, read_frame
from bem_actors.lane.backlog import Backlog
from bem_actors.lane.batch import Batch
from bem_actors.lane.ledger import Flight, Ledger
from bem_actors.lane.poison_pills import Suspects
from bem_actors.settings import Settings
from bem_actors.supervision.sizing import Node, size, wanted_detectors
from bem_actors.supervision.weights_bundle import Parcel

seeded = settings(derandomize=True, deadline=None, database=None)
header_values = st.none() | st.binary(max_size=30) | st.integers().map(lambda n: b"%d" % n)


@seeded
@given(
    key=st.none() | st.binary(max_size=300) | st.text().map(str.encode),
    value=st.binary(max_size=20),
    headers=st.lists(st.tuples(st.sampled_from(["seq", "ts_ms", "other"]), header_values)),
)
def test_any_record_is_a_faithful_frame_or_a_named_refusal(key, value, headers):
    try:
        frame = read_frame(Incoming("frames", 3, 42, 1000, key, value, tuple(headers)), max_bytes=10)
    except UnreadableFrame as error:
        assert error.reason in {"no_key", "bad_key", "too_large", "bad_header"}
        return
    assert (frame.camera_id.encode(), frame.image, frame.event_id) == (key, value, "frames/3/42")
    assert len(value) <= 10
    assert frame.seq == int((dict(headers).get("seq") or b"42").split(b".")[0])
    assert abs(frame.ts_ms) < 2**63


@seeded
@given(st.data(), st.lists(st.integers(0, 25), min_size=1, max_size=4))
def test_any_order_of_finishing_and_crashing_commits_each_record_once_in_order(data, lengths):
    stored, published = {}, defaultdict(list)

    def commit(ledger, finished):
        flights, offsets = ledger.due(lambda flight: flight.batch.number in finished)
        for record in (record for flight in flights for record in flight.outgoing):
            published[record.partition].append(record.offset)
        stored.update(offsets)
        ledger.settle(len(flights))

    def send(ledger, backlog, count):
        records = [backlog.take() for _ in range(min(count, len(backlog)))]
        offsets = {(record.topic, record.partition): record.next_offset for record in records}
        ledger.add(Flight(Batch(ledger.next_number, offsets=offsets), outgoing=records))

    epochs = data.draw(
        st.lists(st.lists(st.sampled_from(["send", "finish", "commit"]), max_size=30), max_size=4)
    )
    for actions in [*epochs, None]:
        ledger, backlog, finished = Ledger(), Backlog(2**20), set()
        for partition, length in enumerate(lengths):
            for offset in range(stored.get(("frames", partition), 0), length):
                backlog.add(Incoming("frames", partition, offset))
        for action in actions or ():
            if action == "send":
                send(ledger, backlog, data.draw(st.integers(1, 6)))
            elif action == "finish" and ledger.flights():
                finished.add(data.draw(st.sampled_from([flight.batch.number for flight in ledger.flights()])))
            else:
                commit(ledger, finished)
    send(ledger, backlog, sum(lengths))
    commit(ledger, {0})
    assert [published[partition] for partition in range(len(lengths))] == [list(range(n)) for n in lengths]


def test_a_flooded_partition_is_paused_and_takes_turns():
    backlog = Backlog(max_bytes=100_000)
    for partition, offset in [*((0, n) for n in range(100)), (1, 0)]:
        backlog.add(Incoming("frames", partition, offset, value=bytes(1000)))
    assert backlog.full() == {("frames", 0)}
    assert [backlog.take().partition for _ in range(3)] == [0, 1, 0]


def test_crashes_condemn_no_frame_unless_a_good_one_passed_and_never_a_whole_stream():
    suspects = Suspects()
    for _ in range(20):
        suspects.crashed(["frames/0/0"])
    suspects.check("frames/0/0")
    with pytest.raises(BemError, match="seems broken"):
        for event_id in [f"frames/0/{n // 2}" for n in range(8)]:
            suspects.begin_trial(event_id)
            suspects.crashed([event_id])


@pytest.mark.parametrize(
    ("nodes", "changes", "lanes", "threads", "detectors"),
    [
        ([Node(2, 0)], {}, 1, 2, 1),
        ([Node(12, 0)], {}, 3, 6, 2),
        ([Node(0, 0), Node(16, 2), Node(16, 2)], {}, 8, 8, 4),
        ([Node(16, 1)], {"gpu_share": 0.5}, 4, 8, 2),
        ([Node(64, 1)], {"device": "cpu"}, 8, 8, 8),
    ],
)
def test_actors_follow_the_cluster(nodes, changes, lanes, threads, detectors):
    sizing = size(Settings(**changes), nodes, partitions=8)
    assert (sizing.lanes, sizing.threads, sizing.detectors(nodes)) == (lanes, threads, detectors)


@seeded
@given(st.integers(1, 50), st.floats(0, 1), st.booleans())
def test_removing_a_detector_never_calls_for_it_again(have, utilisation, lagging):
    wanted = wanted_detectors(have, utilisation, lagging)
    assert wanted >= (have if lagging else 1)
    if wanted < have:
        assert wanted_detectors(wanted, utilisation * have / wanted, lagging=True) == wanted


def test_a_folder_of_weights_arrives_whole(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    (tmp_path / "model").mkdir()
    files = {"config.json": b"{}", "model.safetensors": b"\0\1"}
    for name, content in files.items():
        (tmp_path / "model" / name).write_bytes(content)
    arrived = Parcel.pack(tmp_path / "model").unpack()
    assert {path.name: path.read_bytes() for path in arrived.iterdir()} == files
