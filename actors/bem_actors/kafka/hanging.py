"""Ends transactions that Kafka has left hanging.

A broker that restarts after a crash can drop the markers that end a transaction. Its coordinator then holds
the transaction for finished, while the partitions hold it open and their consumers stop at it.
"""

import time
from contextlib import suppress

from kafka import KafkaAdminClient, TopicPartition
from kafka.admin import AbortTransactionSpec, TransactionDescription, TransactionState
from kafka.errors import AuthorizationError, CoordinatorNotAvailableError, TransactionalIdNotFoundError

from bem.errors import BemError
from bem_actors.kafka.patches import write_marker
from bem_actors.settings import Settings

OFFSETS_TOPIC = "__consumer_offsets"
ENDING = (
    TransactionState.PREPARE_COMMIT,
    TransactionState.PREPARE_ABORT,
    TransactionState.PREPARE_EPOCH_FENCE,
)


def end_hanging_transaction(admin: KafkaAdminClient, settings: Settings, transactional_id: str) -> list[str]:
    """Writes the missing markers of this id, as its coordinator decided. Returns a log line for each."""
    hanging = []
    if finished := _finished(admin, transactional_id):
        hanging = _open_parts(admin, settings, finished.producer_id)
    # If a predecessor that is still alive has begun a new transaction, that is what we found.
    if not (finished and hanging and finished == _finished(admin, transactional_id)):
        return []
    commit = finished.state == TransactionState.COMPLETE_COMMIT
    places = ", ".join(f"{part.topic_partition.topic}/{part.topic_partition.partition}" for part in hanging)
    try:
        for part in hanging:
            write_marker(admin, part, commit)
    except AuthorizationError:
        raise BemError(
            f"A transaction of {transactional_id} hangs on {places}. Allow the service ClusterAction so that "
            "it can end it, or end it with kafka-transactions.sh."
        ) from None
    return [f"{'Committed' if commit else 'Aborted'} a transaction that Kafka had left hanging on {places}"]


def _finished(admin: KafkaAdminClient, transactional_id: str) -> TransactionDescription | None:
    """None if the id is new, or its transaction is still open."""
    with suppress(TransactionalIdNotFoundError, CoordinatorNotAvailableError, AuthorizationError):
        while (found := admin.describe_transactions([transactional_id])[transactional_id]).state in ENDING:
            time.sleep(0.05)
        return None if found.state == TransactionState.ONGOING else found
    return None


def _open_parts(admin: KafkaAdminClient, settings: Settings, producer_id: int) -> list[AbortTransactionSpec]:
    topics, parts = settings.topics, []
    written = [topics.detections, topics.objects, topics.dead_letters, topics.state, OFFSETS_TOPIC]
    for topic in admin.describe_topics(written):
        places = [TopicPartition(topic["name"], each["partition_index"]) for each in topic["partitions"]]
        with suppress(AuthorizationError):  # as is usual for the topic of offsets, under ACLs
            parts += [
                AbortTransactionSpec(place, producer_id, each.producer_epoch, max(each.coordinator_epoch, 0))
                for place, state in admin.describe_producers(places).items()
                for each in state.active_producers
                if each.producer_id == producer_id and each.current_transaction_start_offset >= 0
            ]
    return parts
