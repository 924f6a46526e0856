"""Times the whole service, from Kafka to Kafka, with a broker of its own on the same cores."""

import multiprocessing
import os
import threading
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from itertools import islice
from multiprocessing.connection import Connection
from typing import Any

import psutil

from bem.errors import BemError
from bem_actors.kafka import clients
from bem_actors.service import Service
from bem_actors.settings import Settings
from bem_actors.settings.kafka import KafkaSettings
from bem_cli.bench.results import BoxesByFrame, ReportedBox, Timing, cpu_seconds, memory_mb, percentiles
from bem_cli.bench.workload import Workload, WorkloadFrame
from bem_cli.broker import Broker
from bem_cli.publishing.sender import LINGER, FrameSender
from bem_schemas.dead_letters import DeadLetter
from bem_schemas.detections import FrameEvent

SILENCE_LIMIT_S = 300
Arrivals = list[tuple[float, bytes]]


class ServiceUnderTest:
    """A running service, and a client's view of it."""

    def __init__(self, settings: Settings, workload: Workload, stack: ExitStack) -> None:
        broker = self._broker = stack.enter_context(Broker())
        local = {"bootstrap": broker.bootstrap, "kafka": KafkaSettings(), "replication": 1, "metrics_port": 0}
        self.settings = settings.model_copy(update=local | {"ray_address": None, "max_lag_s": None})
        self._service = stack.enter_context(_serving(self.settings))
        topics = self.settings.topics
        self._reader = clients.reader(self.settings, [topics.detections, topics.dead_letters])
        stack.callback(self._reader.close)
        self._workload, self._peak_mb = workload, 0.0

    def at_top_rate(self) -> tuple[Timing, BoxesByFrame, float]:
        """Also the share of pixels that the detector looked at."""
        self._drain(self._workload.lap(0), watch_memory=True)
        timing, arrivals = self._drain(self._workload.lap(1), watch_memory=False)
        events = [FrameEvent.model_validate_json(value) for _, value in arrivals]
        seen = {
            (event.camera_id, event.seq): [ReportedBox(box.label, box.box) for box in event.detections]
            + [ReportedBox(box.label, box.box, suppressed=True) for box in event.suppressed]
            for event in events
        }
        return timing, seen, sum(event.looked_at for event in events) / len(events)

    def paced(self, rate: float, seconds: float) -> Timing:
        """Latency is from just before a frame is sent until its committed event has been read."""
        frames = list(islice(self._workload.turns(2 * self._workload.frames), max(round(rate * seconds), 1)))
        sent: dict[tuple[str, int], float] = {}
        stopped = threading.Event()

        def send_in_time(sender: FrameSender) -> None:
            for number, frame in enumerate(frames):
                if stopped.wait(began + number / rate - time.perf_counter()):
                    return
                sent[frame.camera_id, frame.seq] = time.perf_counter()
                sender.send(frame.camera_id, frame.image, frame.seq, frame.ts_ms)

        with self._sending(**LINGER) as (_, sender), ThreadPoolExecutor(1) as thread:
            used, began = cpu_seconds(processes()), time.perf_counter()
            thread.submit(send_in_time, sender)
            try:
                arrivals = self._read(len(frames), watch_memory=False)
            finally:
                stopped.set()
            timing = self._timing(f"bem service, sent {rate:.0f} a second", arrivals, began, used)
        events = ((at, FrameEvent.model_validate_json(value)) for at, value in arrivals)
        timing.latency_ms = percentiles([at - sent[event.camera_id, event.seq] for at, event in events])
        return timing

    def listen(self, seconds: float) -> Arrivals:
        """The events of frames that others send, with times that any process can compare."""
        arrivals: Arrivals = []
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            arrivals += [(time.time(), value) for value in self._poll()]
        return arrivals

    def stored_bytes(self) -> Counter[str]:
        """By topic, as they lie on the broker's disk."""
        sizes: Counter[str] = Counter()
        for segment in self._broker.data.glob("*/*.log"):
            with suppress(FileNotFoundError):  # it was compacted away
                sizes[segment.parent.name.rpartition("-")[0]] += segment.stat().st_size
        return sizes

    def _drain(self, frames: Sequence[WorkloadFrame], watch_memory: bool) -> tuple[Timing, Arrivals]:
        """Frames wait in Kafka when the clock starts, as the peer's do in files. One commit frees them."""
        with self._sending(transactional_id="bench", transaction_timeout_ms=900_000) as (producer, sender):
            producer.init_transactions()
            producer.begin_transaction()
            for frame in frames:
                sender.send(frame.camera_id, frame.image, frame.seq, frame.ts_ms)
            sender.flush()
            used, began = cpu_seconds(processes()), time.perf_counter()
            producer.commit_transaction()
        arrivals = self._read(len(frames), watch_memory)
        return self._timing("bem service", arrivals, began, used), arrivals

    @contextmanager
    def _sending(self, **config: object) -> Iterator[tuple[Any, FrameSender]]:
        with closing(clients.producer(self.settings, **config)) as producer:
            producer.partitions_for(self.settings.topics.frames)
            yield (
                producer,
                FrameSender(producer, self.settings.topics.frames, self.settings.max_frame_bytes),
            )

    def _read(self, count: int, watch_memory: bool) -> Arrivals:
        arrivals: Arrivals = []
        heard = watched = time.perf_counter()
        while len(arrivals) < count:
            if values := self._poll(count):
                heard = time.perf_counter()
                arrivals += [(heard, value) for value in values]
            if time.perf_counter() - heard > SILENCE_LIMIT_S:
                raise BemError(f"The service fell silent after {len(arrivals)} of {count} events")
            if (
                watch_memory and heard - watched > 1
            ):  # looking costs CPU, so timed laps look only at their end
                self._peak_mb, watched = max(self._peak_mb, memory_mb(processes())), heard
        return arrivals

    def _poll(self, most: int | None = None) -> list[bytes]:
        values = []
        for partition, records in self._reader.poll(timeout_ms=500, max_records=most).items():
            if partition.topic == self.settings.topics.dead_letters:
                letter = DeadLetter.model_validate_json(records[0].value)
                raise BemError(f"The service refused a frame of {letter.camera_id}: {letter.detail}")
            values += [record.value for record in records]
        if self._service.poll():
            _await_service(self._service)
        return values

    def _timing(self, name: str, arrivals: Arrivals, began: float, used: Counter[str]) -> Timing:
        count, used = len(arrivals), cpu_seconds(processes()) - used
        self._peak_mb = max(self._peak_mb, memory_mb(processes()))
        cpu_ms = {kind: 1000 * seconds / count for kind, seconds in used.most_common()}
        return Timing(name, count, count / (arrivals[-1][0] - began), cpu_ms, self._peak_mb)


def processes() -> list[psutil.Process]:
    """The broker, the service, Ray and any publisher. This process only plays cameras and a consumer."""
    return psutil.Process().children(recursive=True)


@contextmanager
def _serving(settings: Settings) -> Iterator[Connection]:
    spawn = multiprocessing.get_context("spawn")
    ours, theirs = spawn.Pipe()
    process = spawn.Process(target=_serve, args=(settings, theirs))
    process.start()
    theirs.close()
    try:
        _await_service(ours)
        yield ours
    finally:
        ours.close()
        process.join()


def _await_service(service: Connection) -> None:
    """The service says None when it is ready, and otherwise why it stopped."""
    try:
        if trouble := service.recv():
            raise BemError(trouble)
    except EOFError:
        raise BemError("The service's process ended early") from None


def _serve(settings: Settings, bench: Connection) -> None:
    """Runs until the other end of the pipe closes, however that comes about."""
    os.setsid()  # out of Ctrl-C's reach
    os.environ.pop("RAY_ADDRESS", None)
    with suppress(BrokenPipeError):
        try:
            with Service(settings) as service:
                bench.send(None)
                while not bench.poll(0.5):
                    service.check()
        except BemError as error:
            bench.send(str(error))
