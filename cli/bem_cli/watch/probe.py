"""Asks Kafka every second where the frames end, which also shows whether it answers."""

import threading
import time
from contextlib import closing, suppress

from kafka import TopicPartition
from kafka.errors import KafkaError

from bem_actors.kafka import clients
from bem_actors.settings import Settings
from bem_cli.watch.intake import Intake

INTERVAL_S = 1


def probe(settings: Settings, intake: Intake, stopping: threading.Event) -> None:
    topics = settings.topics
    with closing(clients.consumer(settings)) as consumer:
        while not stopping.is_set():
            with suppress(KafkaError):
                frames = [
                    TopicPartition(topics.frames, n) for n in consumer.partitions_for_topic(topics.frames)
                ]
                # The page's own topic too, so that there is a question even if it may not read frames.
                ends = consumer.end_offsets([*frames, TopicPartition(topics.objects, 0)], timeout_ms=3000)
                intake.note_ends({place.partition: ends[place] for place in frames}, time.time())
            stopping.wait(INTERVAL_S)
