"""Times the detector stage alone: JPEGs in, boxes and features out. Needs neither Ray nor Kafka."""

import time
from collections.abc import Sequence

import psutil

from bem.core.view import fit
from bem.detectors.interface import Detector, InferenceRequest
from bem.errors import UnreadableFrame
from bem.media.pictures import measure
from bem_actors.settings import Settings
from bem_cli.bench.results import BoxesByFrame, ReportedBox, Timing, memory_mb, percentiles
from bem_cli.bench.workload import WorkloadFrame


def time_stage(
    detector: Detector, settings: Settings, frames: Sequence[WorkloadFrame]
) -> tuple[Timing, BoxesByFrame]:
    views = (
        fit(*measure(s.image, settings.max_pixels), settings.imgsz, detector.info.stride) for s in frames
    )
    requests = [
        InferenceRequest(frame.image, view, settings.conf) for frame, view in zip(frames, views, strict=True)
    ]
    batches = [
        requests[start : start + settings.batch_size]
        for start in range(0, len(requests), settings.batch_size)
    ]
    for batch in batches:  # a GPU records a graph for each shape of batch that it meets
        detector.detect(batch)
    boxes, calls, cpu_before = [], [], time.process_time()
    for batch in batches:
        called = time.perf_counter()
        for output in detector.detect(batch):
            if isinstance(output, UnreadableFrame):
                raise output
            boxes.append((output.xyxy, output.classes))
        calls.append(time.perf_counter() - called)
    cpu_ms = {"python": 1000 * (time.process_time() - cpu_before) / len(requests)}
    memory = memory_mb([psutil.Process()])
    seen = {
        (frame.camera_id, frame.seq): [
            ReportedBox(detector.info.names[index], tuple(box))
            for box, index in zip(request.view.to_frame(xyxy).tolist(), classes, strict=True)
        ]
        for frame, request, (xyxy, classes) in zip(frames, requests, boxes, strict=True)
    }
    return Timing(
        "bem detector stage", len(requests), len(requests) / sum(calls), cpu_ms, memory, percentiles(calls)
    ), seen
