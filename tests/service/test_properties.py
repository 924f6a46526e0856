"""Seeded properties of the record reader, the commit logic and the sizing rules."""

import time
from collections import defaultdict
from concurrent.futures import Future, wait
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bem.errors import BemError, UnreadableFrame
from bem_actors.kafka.frames import InputRecord, read_frame
from bem_actors.lane.backlog import Backlog
from bem_actors.lane.batch import LaneBatch
from bem_actors.lane.commit import Committer
from bem_actors.lane.in_flight import InFlightBatch, InFlightQueue
from bem_actors.lane.poison_pills import PoisonPills
from bem_actors.monitoring.delta import MetricsDelta
from bem_actors.settings import Settings
from bem_actors.supervision.sizing import Node, size, wanted_detectors
from bem_actors.supervision.weights_bundle import WeightsBundle

seeded = settings(derandomize=True, deadline=None, database=None)
SMALL = Settings().model_copy(update={"max_frame_bytes": 10})
header_values = st.none() | st.binary(max_size=30) | st.integers().map(lambda n: b"%d" % n)


@seeded
@given(
    key=st.none() | st.binary(max_size=300) | st.text().map(str.encode),
    value=st.binary(max_size=20),
    headers=st.lists(st.tuples(st.sampled_from(["seq", "ts_ms", "other"]), header_values)),
)
def test_any_record_is_a_faithful_frame_or_a_named_refusal(key, value, headers):
    try:
        frame = read_frame(InputRecord("frames", 3, 42, 1000, key, value, tuple(headers)), SMALL)
    except UnreadableFrame as error:
        assert error.reason in {"no_key", "bad_key", "too_large", "bad_header", "not_an_image"}
        return
    assert (frame.camera_id.encode(), frame.image, frame.event_id) == (key, value, "frames/3/42")
    assert len(value) <= 10
    assert frame.seq == int((dict(headers).get("seq") or b"42").split(b".")[0])
    assert abs(frame.ts_ms) < 2**63


class WorkersWithoutRay:
    """Lets a test choose when each memory finishes. Futures stand for Ray's references."""

    def __init__(self):
        self.offsets, self.published = {}, defaultdict(list)
        self.sink = SimpleNamespace(actor=SimpleNamespace(commit=SimpleNamespace(remote=self._commit)))

    def check(self):
        pass

    def ready(self, futures):
        return all(future.done() for future in futures)

    def get(self, futures, check):
        while wait(futures, timeout=0.001).not_done:
            check()
        return [future.result() for future in futures]

    def _commit(self, numbers, offsets, group, own, *theirs):
        for record in [*own, *(record for future in theirs for record in future.result(timeout=0))]:
            self.published[record.partition].append(record.offset)
        self.offsets |= offsets
        (seconds := Future()).set_result(0.0)
        return seconds


def run_epoch(workers, lengths, random, crashes):
    """Sends all that is uncommitted, in batches that the memories finish in any order."""
    backlog, in_flight, pending = Backlog(2**20), InFlightQueue(), []
    for partition, length in enumerate(lengths):
        for offset in range(workers.offsets.get(("frames", partition), 0), length):
            backlog.add(InputRecord("frames", partition, offset))
    consumer = SimpleNamespace(group=None, check_topics=lambda: None)
    committer = Committer(workers, in_flight, consumer, on_commit=lambda *_: None)
    committer.start()
    while backlog:
        records = [backlog.take() for _ in range(random.randint(1, min(len(backlog), 6)))]
        offsets = {(record.topic, record.partition): record.next_offset for record in records}
        sent = InFlightBatch(LaneBatch(in_flight.next_number, offsets=offsets))
        for memory in {record.partition % 2 for record in records}:
            sent.applied.append(applied := Future())
            sent.output.append(output := Future())
            pending.append(
                (applied, output, [record for record in records if record.partition % 2 == memory])
            )
        in_flight.add(sent)
    failing = random.choice(pending) if crashes and pending else None
    for work in random.sample(pending, len(pending)):
        applied, output, records = work
        output.set_result(records)
        applied.set_exception(ChildProcessError()) if work is failing else applied.set_result(MetricsDelta())
        time.sleep(0.0005)  # gives the committer a turn
    while committer.is_alive() and not in_flight.wait_for_room(1, 0.001):
        pass
    assert isinstance(committer.error, ChildProcessError) if failing else committer.error is None
    committer.stopping.set()


@seeded
@given(
    st.randoms(use_true_random=True), st.lists(st.integers(0, 25), min_size=1, max_size=4), st.integers(0, 3)
)
def test_any_order_of_finishing_and_crashing_commits_each_record_once_in_order(random, lengths, crashes):
    workers = WorkersWithoutRay()
    for epoch in range(crashes + 1):
        run_epoch(workers, lengths, random, crashes=epoch < crashes)
    assert [workers.published[n] for n in range(len(lengths))] == [list(range(n)) for n in lengths]
    assert [workers.offsets.get(("frames", n), 0) for n in range(len(lengths))] == lengths


def test_a_flooded_partition_is_paused_and_takes_turns():
    backlog = Backlog(max_bytes=100_000)
    for partition, offset in [*((0, n) for n in range(100)), (1, 0)]:
        backlog.add(InputRecord("frames", partition, offset, value=bytes(1000)))
    assert backlog.full() == {("frames", 0)}
    assert [backlog.take().partition for _ in range(3)] == [0, 1, 0]


def test_crashes_quarantine_no_frame_unless_a_good_one_passed_and_never_a_whole_stream():
    poison_pills = PoisonPills()
    for _ in range(20):
        poison_pills.crashed(["frames/0/0"])
    poison_pills.check("frames/0/0")
    with pytest.raises(BemError, match="seems broken"):
        for event_id in [f"frames/0/{n // 2}" for n in range(8)]:
            poison_pills.begin_isolated_retry(event_id)
            poison_pills.crashed([event_id])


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
    arrived = WeightsBundle.pack(tmp_path / "model").unpack()
    assert {path.name: path.read_bytes() for path in arrived.iterdir()} == files
