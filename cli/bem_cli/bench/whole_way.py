"""Times the whole way from live H.264 cameras to events: the publisher, Kafka and the service."""

import time
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from typing import NamedTuple

from bem.errors import BemError
from bem_actors.settings import Settings
from bem_cli.bench.h264 import Stream
from bem_cli.bench.publisher import PublisherUnderTest, publishing
from bem_cli.bench.results import Load, cpu_seconds, memory_mb, percentiles
from bem_cli.bench.rtsp import RtspCameras
from bem_cli.bench.service import SILENCE_LIMIT_S, ServiceUnderTest, processes
from bem_cli.bench.workload import Workload
from bem_schemas.detections import FrameEvent


class _Meters(NamedTuple):
    at: float
    cpu_s: Counter[str]
    stored: Counter[str]


def time_whole_way(
    settings: Settings, workload: Workload, streams: Sequence[Stream], max_fps: float | None, seconds: float
) -> Load:
    """It warms up for as long as it times."""
    with ExitStack() as stack:
        service = ServiceUnderTest(settings, workload, stack)
        cameras = stack.enter_context(RtspCameras(streams, paced=True))
        urls = {f"camera-{number}": cameras.url(number) for number in range(workload.cameras)}
        publisher = stack.enter_context(publishing(service.settings, urls))
        _await_frames(service, publisher, set(urls))
        service.listen(seconds)
        before = _read_meters(service, publisher)
        arrivals = service.listen(seconds)
        after = _read_meters(service, publisher)
        decoded, memory = publisher.decoded(), memory_mb(processes())
    elapsed, shown = after.at - before.at, [streams[n % len(streams)] for n in range(workload.cameras)]
    timed = [frame for frame in decoded if before.at <= frame.at < after.at]
    last_at = {(frame.camera_id, frame.seq): frame.at for frame in decoded}
    sent = sum(last_at[f.camera_id, f.seq] == f.at and (f.camera_id, f.seq + 1) in last_at for f in timed)
    events = ((at, FrameEvent.model_validate_json(value)) for at, value in arrivals)
    waits = [at - last_at[event.camera_id, event.seq] for at, event in events]
    return Load(
        cores={kind: used / elapsed for kind, used in (after.cpu_s - before.cpu_s).most_common()},
        camera_bytes_a_second=sum(stream.bytes_a_second for stream in shown),
        kafka_bytes_a_second={
            topic: size / elapsed for topic, size in (after.stored - before.stored).items()
        },
        read=len(timed) / elapsed / sum(min(stream.fps, max_fps or stream.fps) for stream in shown),
        sent=sent / max(len(timed), 1),
        memory_mb=memory,
        latency_ms=percentiles(waits) if waits else {},
    )


def _await_frames(service: ServiceUnderTest, publisher: PublisherUnderTest, cameras: set[str]) -> None:
    deadline = time.monotonic() + SILENCE_LIMIT_S
    while cameras := cameras - {FrameEvent.model_validate_json(v).camera_id for _, v in service.listen(0.5)}:
        publisher.decoded()  # raises if it has ended
        if time.monotonic() > deadline:
            raise BemError(f"{len(cameras)} cameras gave no event in {SILENCE_LIMIT_S} s: try fewer")


def _read_meters(service: ServiceUnderTest, publisher: PublisherUnderTest) -> _Meters:
    used = cpu_seconds(process for process in processes() if process != publisher.process)
    used.update(publisher=cpu_seconds([publisher.process]).total())
    return _Meters(time.time(), used, service.stored_bytes())
