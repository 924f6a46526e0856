"""Prints a line when a person arrives in a zone, or walks into it. Needs bem-schemas and kafka-python."""

import argparse

from kafka import KafkaConsumer
from pydantic import TypeAdapter

from bem_schemas import ObjectEvent, ObjectsMessage

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("zone")
parser.add_argument("--label", default="person")
parser.add_argument("--bootstrap", default="127.0.0.1:9092")
parser.add_argument("--topic", default="bem.objects")
args = parser.parse_args()

messages = TypeAdapter(ObjectsMessage)
consumer = KafkaConsumer(
    args.topic,
    bootstrap_servers=args.bootstrap,
    group_id=f"zone-alert-{args.zone}-{args.label}",  # after a restart it goes on where it was
    isolation_level="read_committed",  # else it would also see events that were rolled back
    auto_offset_reset="earliest",
)
for record in consumer:
    match messages.validate_json(record.value):
        case ObjectEvent(type="arrived" | "entered", label=args.label) as event if args.zone in event.zones:
            print(f"{event.camera_id}: {event.label} {event.track_id} is in {args.zone}", flush=True)
