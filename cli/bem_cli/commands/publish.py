import logging
import time
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import click

from bem.errors import BemError
from bem_cli.common.options import with_settings
from bem_cli.common.signals import interrupt_on_termination
from bem_cli.common.sources import with_source_options

if TYPE_CHECKING:
    from bem.media.options import SourceOptions
    from bem_actors.settings import Settings


@click.command()
@click.argument("sources", metavar="[[ID=]SOURCE]...", nargs=-1)
@click.option(
    "--fps",
    type=click.FloatRange(0, 1000),
    help="The most frames a second, or the rate of snapshots or a folder; 0 for all.  "
    "[default: 10 if live, else all]",
)
@click.option(
    "--max-side",
    type=click.IntRange(0),
    help="Scale down to this long side; 0 for never.  [default: 1920 if live, else never]",
)
@click.option("--quality", type=click.IntRange(1, 100), help="JPEG quality.  [default: 85]")
@click.option(
    "--skip-unchanged/--no-skip-unchanged",
    default=None,
    help="While nothing changes, send a live camera's frame only every 2 s (the default), or send all.",
)
@click.option(
    "--realtime/--no-realtime", default=None, help="Send files at their own speed (the default), or at once."
)
@click.option("--loop", is_flag=True, default=None, help="Start files again when they end.")
@with_source_options
@with_settings("bootstrap")
def command(
    settings: Settings, sources: tuple[str, ...], source_options: SourceOptions, **flags: Any
) -> None:
    """Send cameras to Kafka, until they end or Ctrl-C.

    A SOURCE is an rtsp:// or http:// address, a webcam (0, /dev/video0), a video file or a folder of images.
    With none, the cameras are those under [publish.cameras] in the config file, which also keeps passwords
    out of the process list, and may be edited while this runs. A live camera that drops is tried again.

    \b
      bem publish gate=rtsp://127.0.0.1:8554/gate yard.mp4
    """
    import cv2

    from bem_actors.kafka.topics import ensure_topics
    from bem_actors.settings import load_settings
    from bem_cli.publishing.arguments import cameras_from, check_cameras
    from bem_cli.publishing.publisher import Publisher
    from bem_cli.publishing.reloading import ConfigWatcher

    logging.basicConfig(format="%(asctime)s %(message)s", level=logging.INFO)
    cv2.setNumThreads(1)  # each camera has a thread already
    given = {name: value for name, value in flags.items() if value is not None}
    given |= source_options.model_dump(exclude_unset=True)
    settings.publish = settings.publish.model_copy(update=given)
    cameras = cameras_from(sources) or settings.publish.cameras
    if not cameras:
        raise click.UsageError("Give a SOURCE, or a config file with [publish.cameras.ID] tables.")
    check_cameras(cameras)
    ensure_topics(settings)

    config, watcher = click.get_current_context().params["config"], None
    if config and config.is_file() and not sources:  # a pipe can be read only once
        watcher = ConfigWatcher(config, lambda: load_settings(config).publish.model_copy(update=given))

    interrupt_on_termination()
    publisher = Publisher(settings, cameras)
    with suppress(KeyboardInterrupt), publisher:
        while publisher.is_running():  # Ctrl-C in a join would mark that thread as ended
            time.sleep(0.05)
            if watcher:
                watcher.check(publisher.update)
    faulty = []
    for camera in publisher.cameras:
        missing = camera.lost + camera.sender.unconfirmed
        lost = f", {missing} not delivered" if missing else ""
        click.echo(f"{camera.camera_id!r}: {camera.sender.delivered} frames sent{lost}", err=True)
        if missing or camera.failure:
            faulty.append(repr(camera.camera_id))
    if faulty:
        raise BemError(f"not every frame of {', '.join(faulty)} reached Kafka")
