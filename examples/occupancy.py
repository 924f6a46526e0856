"""Prints how many people each camera sees, whenever that changes. Needs bem-schemas and kafka-python."""

import json
from argparse import ArgumentParser
from collections import Counter

from kafka import KafkaConsumer

from bem_schemas import FrameEvent

parser = ArgumentParser(description=__doc__)
parser.add_argument("--bootstrap", default="127.0.0.1:9092")
parser.add_argument("--topic", default="bem.detections")
parser.add_argument("--start", choices=["latest", "earliest"], default="latest")
args = parser.parse_args()

# Each event holds the whole picture, so a count needs no history and no consumer group.
consumer = KafkaConsumer(
    args.topic,
    bootstrap_servers=args.bootstrap,
    isolation_level="read_committed",
    auto_offset_reset=args.start,
)
last = {}
for record in consumer:
    event = FrameEvent.model_validate_json(record.value)
    people = [found for found in event.detections if found.label == "person"]
    count = {"people": len(people), "zones": Counter(zone for person in people for zone in person.zones)}
    if count != last.get(event.camera_id):
        last[event.camera_id] = count
        print(json.dumps({"camera": event.camera_id, "ts_ms": event.ts_ms, **count}), flush=True)
