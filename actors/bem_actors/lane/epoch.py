"""A lane's run from the last commit until a fault, a rebalance or the end."""

import time
from collections import Counter
from contextlib import ExitStack, closing
from typing import Any, NamedTuple

import ray

from bem.detectors.interface import ModelInfo
from bem_actors.kafka.claims import Claim, refuse_other_group
from bem_actors.kafka.state import CLAIM, HOME_PARTITION, StateReader, state_key
from bem_actors.lane.batch import LaneBatch, Offsets, OutputRecord
from bem_actors.lane.batcher import Batcher
from bem_actors.lane.commit import Committer
from bem_actors.lane.consumer import LaneConsumer
from bem_actors.lane.in_flight import InFlightBatch, InFlightQueue
from bem_actors.lane.poison_pills import PoisonPills
from bem_actors.lane.registry import CameraRegistry
from bem_actors.lane.status import LaneStatus
from bem_actors.lane.watermarks import EndSampler, Watermarks
from bem_actors.lane.workers import LaneWorkers
from bem_actors.monitoring.delta import MetricsDelta
from bem_actors.settings import Settings

POLL_S = 0.5
SWEEP_INTERVAL_S = 1


class LanePlan(NamedTuple):
    settings: Settings
    info: ModelInfo
    name: str
    """Stable across restarts: the instance and the lane's number."""
    memories: int


class Epoch:
    def __init__(
        self,
        plan: LanePlan,
        consumer: LaneConsumer,
        workers: LaneWorkers,
        status: LaneStatus,
        poison_pills: PoisonPills,
        source: Any,
    ) -> None:
        self._plan, self._consumer, self._status, self._poison_pills = plan, consumer, status, poison_pills
        self._workers, self._source = workers, source
        self._in_flight, self._frames_topic = InFlightQueue(), plan.settings.topics.frames
        self._next_batch_at = self._next_sweep_at = 0.0
        self._sweep_interval_s = min(SWEEP_INTERVAL_S, plan.settings.offline_s / 10)
        self._offsets: Offsets = {}
        """As of the last batch."""

    @property
    def progressed(self) -> bool:
        """Batch 0 holds no frame."""
        return self._in_flight.committed > 0

    def run(self) -> None:
        """Returns only when the lane is told to stop."""
        with ExitStack() as stack:
            self._begin(stack)
            stack.callback(self._note_failed_detectors)
            while not self._status.stopping.is_set():
                self._poll()
            self._drain()

    def _begin(self, stack: ExitStack) -> None:
        settings, info, _, memories = self._plan
        report = self._status.report
        report.waiting_for = "the consumer group"
        report.partitions = self._consumer.join()
        report.waiting_for = "its sink and memories"
        self._status.post(MetricsDelta(notes=self._workers.begin()))
        # Offsets first: once they are stable, the state that was committed with them is in its topic.
        offsets = self._consumer.committed(report.partitions)
        report.waiting_for = "the cameras' state"
        self._state = stack.enter_context(closing(StateReader(settings, owns=report.partitions)))
        self._state.catch_up(HOME_PARTITION)
        first_batch = self._claim(report.partitions, offsets)
        self._watermarks = Watermarks(report.partitions)
        self._registry = CameraRegistry(settings, info, self._state, memories, self._watermarks)
        self._registry.resume(first_batch)
        sampler = EndSampler(self._watermarks, self._consumer.ends, self._sweep_interval_s)
        sampler.start()
        stack.callback(sampler.stopping.set)
        self._batcher = Batcher(settings, self._registry, self._poison_pills)
        self._committer = Committer(self._workers, self._in_flight, self._consumer, self._on_commit)
        self._committer.start()
        stack.callback(self._committer.join)
        stack.callback(self._committer.stopping.set)
        self._send(first_batch, {})

    def _claim(self, partitions: list[int], offsets: Offsets) -> LaneBatch:
        """Rewinds, and returns batch 0. With its commit, frames that expire unread are noticed too."""
        settings, topic_ids = self._plan.settings, self._consumer.input_ids
        batch, claims, remade = LaneBatch(0), {}, set()
        for partition in partitions:
            earlier = self._state.claim(partition) or Claim(group=settings.group)
            refuse_other_group(self._consumer.admin, settings, earlier)
            for topic in earlier.remade(topic_ids):
                offsets.pop((topic, partition), None)
                remade.add(topic)
            claims[partition] = earlier.renewed(settings.group, topic_ids)
            value = claims[partition].model_dump_json().encode()
            batch.output.append(OutputRecord(settings.topics.state, state_key(CLAIM, ""), value, partition))
        batch.metrics.notes += (
            f"Lane {self._plan.name} reads the new {topic} from its start" for topic in remade
        )
        if settings.frames_json.camera and len(partitions) < len(self._state.partitions()):
            batch.metrics.notes.append(
                f"Lane {self._plan.name} has only some partitions of {settings.topics.frames}. Unless each "
                "camera keeps to one partition, run one service with one lane, or objects are reported twice"
            )
        batch.offsets = self._consumer.rewind(offsets, claims)
        return batch

    def _poll(self) -> None:
        self._check()
        detectors = self._status.detectors()
        self._status.report.cameras = len(self._registry)
        if self._in_flight.committed >= 0:
            self._status.report.waiting_for = None if detectors else "a detector"
        most_in_flight = 1 + 2 * -(-len(detectors) // self._status.lanes)
        if not detectors:
            time.sleep(0.1)
        if not (detectors and self._in_flight.wait_for_room(most_in_flight, POLL_S)):
            self._consumer.poll(0)
            return
        # Under light load, batches leave `batch_wait_ms` apart; a lone frame after a pause leaves at once.
        time.sleep(max(self._next_batch_at - time.monotonic(), 0))
        self._consumer.poll(0 if self._consumer.backlog.peek() else POLL_S)
        began = time.monotonic()
        batch = LaneBatch(self._in_flight.next_number)
        self._state.expire()
        full = self._batcher.fill(batch, self._consumer.backlog)
        if began >= self._next_sweep_at:
            self._next_sweep_at = began + self._sweep_interval_s
            self._sweep(batch)
        if batch.offsets or batch.steps or batch.output:
            wait_ms = 0 if full or self._consumer.behind else self._plan.settings.batch_wait_ms
            self._next_batch_at = began + wait_ms / 1000
            batch.metrics.observe(time.monotonic() - began, "stage_seconds", "source")
            self._send(batch, detectors)

    def _sweep(self, batch: LaneBatch) -> None:
        """What the passing of time calls for."""
        for partition, offset in self._consumer.taken().items():
            self._watermarks.reach(partition, offset)
        self._registry.check_silence(batch)
        self._retire(batch, self._plan.settings.idle_s)

    def _fence(self, batch: LaneBatch) -> None:
        """Kafka checks that a partition is still ours only if the transaction holds its offset."""
        self._offsets |= batch.offsets
        written = {step.camera_key.partition for steps in batch.steps.values() for step in steps}
        for partition in written | {record.partition for record in batch.output}:
            if partition is not None and (place := (self._frames_topic, partition)) in self._offsets:
                batch.offsets[place] = self._offsets[place]

    def _retire(self, batch: LaneBatch, idle_s: float) -> None:
        self._registry.retire(batch, idle_s, self._in_flight.committed)

    def _send(self, batch: LaneBatch, detectors: dict[str, Any]) -> None:
        self._fence(batch)
        sent, awaited = InFlightBatch(batch), []
        busy = Counter(other.detector for other in self._in_flight.batches())
        name = min(detectors, key=busy.__getitem__, default="")
        if batch.requests:
            sent.detector, first = name, next(iter(batch.requests))
            if self._poison_pills.must_run_alone(first):
                retry = self._poison_pills.known_good, batch.requests[first], first, self._source
                outputs, sent.detected = detectors[name].retry_alone.remote(*retry)
            else:
                outputs, sent.detected = detectors[name].detect.remote(list(batch.requests.values()))
            awaited.append(outputs)
        helper = detectors.get(name) if self._plan.settings.method == "paper" else None
        for index, steps in batch.steps.items():
            output, applied = self._workers.memories[index].actor.apply.remote(steps, awaited, helper)
            sent.output.append(output)
            sent.applied.append(applied)
        self._in_flight.add(sent)

    def _on_commit(self, batches: list[InFlightBatch], offsets: Offsets, metrics: MetricsDelta) -> None:
        for sent in batches:
            if sent.detector:
                detected: MetricsDelta = ray.get(sent.detected)
                requests = list(sent.batch.requests.values())
                self._poison_pills.passed(requests[-1])
                seconds = sum(detected.samples["stage_seconds", "detector"])
                self._batcher.learn_speed(sum(request.pixels for request in requests), seconds)
                metrics.merge(detected)
        self._poison_pills.forget_committed(offsets)
        self._registry.request_full_passes(metrics.need_full_pass)
        self._status.post(metrics)

    def _check(self) -> None:
        self._status.polled_at = time.monotonic()
        if self._committer.error:
            raise self._committer.error

    def _drain(self) -> None:
        """Finish what is in flight, then store all that each camera has learned."""
        self._status.report.waiting_for = "its last commit"
        while True:
            while not self._in_flight.wait_for_room(1, POLL_S):
                self._check()
            if not self._registry:
                return
            batch = LaneBatch(self._in_flight.next_number)
            self._retire(batch, idle_s=0)
            self._send(batch, {})

    def _note_failed_detectors(self) -> None:
        """Note which frames were with a detector that has failed."""
        event_ids: list[str] = []
        for sent in self._in_flight.batches():
            if sent.detector and _failed(sent.detected):
                self._status.exclude(sent.detector)
                event_ids += sent.batch.requests
        self._poison_pills.crashed(event_ids)


def _failed(reference: Any) -> bool:
    try:
        ray.get(reference, timeout=0)
    except ray.exceptions.GetTimeoutError:
        return False
    except ray.exceptions.RayError:
        return True
    return False
