import logging
from contextlib import suppress
from typing import TYPE_CHECKING

import click

from bem_cli.common.options import with_settings
from bem_cli.common.signals import interrupt_on_termination

if TYPE_CHECKING:
    from bem_actors.settings import Settings


@click.command()
@with_settings(
    *("bootstrap", "model", "method", "full_frames", "conf", "imgsz", "device", "backend"),
    *("boxes", "nms_iou", "nms_weights", "metrics_port", "ray_address"),
)
def command(settings: Settings) -> None:
    """Run the service: frames from Kafka in, filtered detections out.

    It makes its topics, and joins the Ray cluster that it is given or else starts a local one.
    Ctrl-C or SIGTERM finishes the work in hand and stores every camera's memory.
    """
    from bem_actors.service import Service

    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
    log = logging.getLogger("bem")
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False
    interrupt_on_termination()
    log.info("Starting %s on %s at %s", settings.model, settings.topics.frames, settings.bootstrap)
    with suppress(KeyboardInterrupt), Service(settings, wait_for_kafka=True) as service:
        log.info("Metrics are at http://%s:%d/metrics", settings.metrics_host, service.metrics_port)
        service.wait()
    log.info("Stopped")
