"""The checks of `bem doctor`. Each returns what it found, or raises BemError with the remedy."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import cache
from typing import Literal, NamedTuple

import numpy as np
from kafka.errors import KafkaError

from bem.classes import living_classes
from bem.core.frame import Frame
from bem.core.given import read_boxes
from bem.detectors.devices import device_of, why_not_gpu
from bem.detectors.interface import Detector
from bem.errors import BemError
from bem.media.sources import Source
from bem.nms.load import load_detector_with_nms
from bem.pipeline import Pipeline
from bem_actors.kafka import clients
from bem_actors.kafka.claims import refuse_other_group
from bem_actors.kafka.lag import group_lag
from bem_actors.kafka.patches import broker_count
from bem_actors.kafka.state import StateReader
from bem_actors.kafka.topics import partition_counts, topic_problems
from bem_actors.settings import Settings
from bem_actors.settings.publish import SourceSettings
from bem_actors.supervision import cluster
from bem_cli.doctor.names import stray_names
from bem_cli.notifying.receivers import open_receiver
from bem_cli.publishing.arguments import check_cameras
from bem_cli.watch.access import check_exposure


class CheckResult(NamedTuple):
    part: str
    verdict: Literal["ok", "FAULT", "warning", "skipped"]
    text: str


def examine(settings: Settings) -> Iterator[CheckResult]:
    yield _check("config", lambda: _config(settings))
    yield from (CheckResult("config", "warning", text) for text in stray_names(settings))
    yield (kafka := _check("kafka", lambda: _kafka(settings)))
    if kafka.verdict == "ok":
        yield _check("topics", lambda: _topics(settings))
    else:
        yield CheckResult("topics", "skipped", "needs Kafka")
    yield _check("ray", lambda: _ray(settings))
    yield (device := _check("device", lambda: _device(settings)))
    # A fault of the device should not hide one of the model.
    elsewhere = device.verdict != "ok" or cluster.ray_address(settings)
    yield from _model_and_classes(settings.model_copy(update={"device": "cpu"} if elsewhere else {}))
    with ThreadPoolExecutor(16) as pool:
        yield from pool.map(
            lambda item: _check("camera", lambda: _camera(settings, *item)), settings.publish.cameras.items()
        )


def _check(part: str, check: Callable[[], str]) -> CheckResult:
    try:
        return CheckResult(part, "ok", check())
    except (BemError, KafkaError, OSError) as error:
        return CheckResult(part, "FAULT", str(error))


def _config(settings: Settings) -> str:
    check_exposure(settings.watch)
    for name, wishes in settings.notify.items():
        if wishes.url:  # otherwise only `bem notify` may have been given it
            open_receiver(name, wishes)
    return f"valid; set: {', '.join(sorted(settings.model_fields_set)) or 'nothing'}"


def _kafka(settings: Settings) -> str:
    with closing(clients.admin(settings)) as admin:
        brokers = broker_count(admin)
    if (settings.replication or 1) > brokers:
        raise BemError(f"replication is {settings.replication}, but the brokers number {brokers}: lower it")
    return f"{settings.bootstrap} answers {settings.kafka.security_protocol}; brokers: {brokers}"


def _topics(settings: Settings) -> str:
    with closing(clients.admin(settings)) as admin:
        if not partition_counts(admin, settings):
            return f"no {settings.topic_prefix}.* yet; `bem run` makes them"
        if problems := topic_problems(admin, settings):
            raise BemError("; ".join(problems))
        with closing(StateReader(settings)) as state:
            refuse_other_group(admin, settings, state.claim(0))
        lag = group_lag(admin, settings)
    return f"{settings.topics.frames} has {len(lag)} partitions; frames waiting: {sum(lag.values()):,}"


def _ray(settings: Settings) -> str:
    address = cluster.ray_address(settings)
    with cluster.connected(settings.model_copy(update={"device": "auto"})):
        from bem_actors.supervision.pool import live_nodes  # Ray may be imported only now

        nodes = live_nodes()
    cores, gpus = sum(node.cores for node in nodes), sum(node.gpus for node in nodes)
    if address and not (gpus if settings.device.startswith("cuda") else cores):
        raise BemError(f"{address} has no node for a detector on the device {settings.device}: add a worker")
    return f"{address or 'local'}; nodes: {len(nodes)}, cores: {cores:g}, GPUs: {gpus:g}"


def _device(settings: Settings) -> str:
    if cluster.ray_address(settings):
        return f"{settings.device}, on Ray's workers"
    if problem := why_not_gpu(settings):
        return f"cpu, because {problem}"
    try:
        return device_of(settings)
    except BemError as error:
        raise BemError(f"{error} Check `nvidia-smi`, or set device to auto.") from None


def _model_and_classes(settings: Settings) -> Iterator[CheckResult]:
    load = cache(lambda: load_detector_with_nms(settings))
    yield (model := _check("model", lambda: _model(settings, load())))
    for remark in living_classes(settings, load().info.names) if model.verdict == "ok" else ():
        yield CheckResult("classes", "warning" if remark.warns else "ok", remark.text)


def _model(settings: Settings, detector: Detector) -> str:
    boxes = read_boxes([]) if settings.boxes == "given" else None
    blank = Frame("doctor", "doctor/0", 0, 0, np.zeros((480, 640, 3), np.uint8), boxes)
    list(Pipeline(settings, detector).run([blank]))
    if settings.boxes == "given":
        return (
            f"the first layers of {settings.first_layers or settings.model} run; boxes come with the frames"
        )
    return f"{settings.model} runs; classes: {len(detector.info.names)}"


def _camera(settings: Settings, camera_id: str, camera: SourceSettings) -> str:
    try:
        check_cameras({camera_id: camera})
        with Source(
            camera.source.get_secret_value(), options=settings.publish.caps_for(camera, True)
        ) as source:
            if next(source.frames(), None) is None:
                raise BemError(f"{source.label} sent no frame")
    except BemError as error:
        raise BemError(f"{camera_id!r}: {error}. Check its `source` under [publish.cameras].") from None
    return f"{camera_id!r} sends frames from {source.label}"
