"""Times the detector stage alone: JPEGs in, boxes and features out. Needs neither Ray nor Kafka."""

import time
from collections.abc import Sequence

import psutil

from bem.core.view import fit
from bem.detectors.interface import Detector, InferenceRequest
from bem.errors import UnreadableFrame
from bem.media.pictures import measure
from bem_actors.settings import Settings
from bem_cli.bench.footage import Shot
from bem_cli.bench.results import Seen, Sightings, Timing, memory_mb, percentiles


def time_stage(detector: Detector, settings: Settings, shots: Sequence[Shot]) -> tuple[Timing, Sightings]:
    views = (fit(*measure(s.image, settings.max_pixels), settings.imgsz, detector.info.stride) for s in shots)
    jobs = [
        InferenceRequest(shot.image, view, settings.conf) for shot, view in zip(shots, views, strict=True)
    ]
    batches = [
        jobs[start : start + settings.batch_size] for start in range(0, len(jobs), settings.batch_size)
    ]
    for batch in batches[0], batches[-1]:
        detector.detect(batch)
    boxes, calls, cpu_before = [], [], time.process_time()
    for batch in batches:
        called = time.perf_counter()
        for output in detector.detect(batch):
            if isinstance(output, UnreadableFrame):
                raise output
            boxes.append((output.xyxy, output.classes))
        calls.append(time.perf_counter() - called)
    cpu_ms = {"python": 1000 * (time.process_time() - cpu_before) / len(jobs)}
    memory = memory_mb([psutil.Process()])
    seen = {
        (shot.camera_id, shot.seq): [
            Seen(detector.info.names[index], tuple(box))
            for box, index in zip(job.view.to_frame(xyxy).tolist(), classes, strict=True)
        ]
        for shot, job, (xyxy, classes) in zip(shots, jobs, boxes, strict=True)
    }
    return Timing(
        "bem detector stage", len(jobs), len(jobs) / sum(calls), cpu_ms, memory, percentiles(calls)
    ), seen
