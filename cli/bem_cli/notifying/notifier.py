"""One receiver's events on their way, on a thread of its own, so that no receiver waits for another."""

import logging
import threading
import time
from contextlib import closing

from kafka.errors import KafkaError

from bem_actors.kafka.frame_store import FrameStore
from bem_actors.settings import Settings
from bem_actors.settings.notify import PER_MINUTE_FOR_PEOPLE, ReceiverSettings
from bem_cli.notifying.events import headline, is_wanted
from bem_cli.notifying.inbox import Delivery, Inbox
from bem_cli.notifying.outbox import TRIES, Outbox, Pending
from bem_cli.notifying.pictures import EventPictures
from bem_cli.notifying.receivers.base import NotTaken, Receiver, RefusedForGood, Unreachable

log = logging.getLogger(__name__)

MOST_WAITING = 1000
"""Later events stay in Kafka."""
MANY_WAITING = 10
POLL_S, COMMIT_EVERY_S, KAFKA_RETRY_S = 0.5, 30, 2
Batch = list[Pending[Delivery]]


class Notifier(threading.Thread):
    def __init__(
        self,
        name: str,
        receiver: Receiver,
        wishes: ReceiverSettings,
        settings: Settings,
        since_ms: int | None,
    ) -> None:
        super().__init__(name=name, daemon=True)  # a send to a receiver that hangs cannot be interrupted
        self._receiver, self._wishes = receiver, wishes
        per_minute = wishes.max_per_minute or (PER_MINUTE_FOR_PEOPLE if receiver.digests else None)
        self._outbox = Outbox[Delivery](60 / per_minute if per_minute else 0, receiver.digests)
        self._inbox, self._store = Inbox(settings, name, since_ms), FrameStore(settings)
        self._pictures = EventPictures(self._store, wishes.max_side, settings.max_pixels)
        self._commit_at = time.monotonic() + COMMIT_EVERY_S
        self.stopping = threading.Event()
        start = (
            "where it stopped" if self._inbox.resumes else "from --since on" if since_ms else "from now on"
        )
        log.info("%s: sending %s to %s, %s", name, ", ".join(wishes.chosen_types), receiver.label, start)

    def run(self) -> None:
        with closing(self._inbox), closing(self._store):
            while not self.stopping.is_set():
                try:
                    self._step()
                except KafkaError as error:
                    log.warning("%s: Kafka failed (%s); trying again", self.name, error)
                    self.stopping.wait(KAFKA_RETRY_S)

    def _step(self) -> None:
        wait_s = min(max(self._outbox.next()[1] - time.monotonic(), 0), POLL_S)
        if len(self._outbox.waiting) < MOST_WAITING:
            for delivery in self._inbox.read(wait_s):
                if is_wanted(delivery.event, self._wishes):
                    self._outbox.add(delivery)
        else:
            self.stopping.wait(wait_s)
        batch, due = self._outbox.next()
        settled = due <= time.monotonic() and self._try(batch)
        if settled or self._commit_at <= time.monotonic():  # even if idle: Kafka forgets old offsets
            self._commit()

    def _commit(self) -> None:
        now, waiting = time.monotonic(), self._outbox.waiting
        if self._commit_at <= now:
            self._commit_at = now + COMMIT_EVERY_S
            if len(waiting) >= MANY_WAITING:
                log.warning("%s: %d or more events wait for their turn", self.name, len(waiting))
        self._inbox.commit(pending.item for pending in waiting)

    def _try(self, batch: Batch) -> bool:
        """Whether any of it is done with."""
        outbox, settled = self._outbox, False
        try:
            self._send(batch)
        except RefusedForGood as error:
            outbox.drop(batch, time.monotonic())
            settled = self._give_up(batch, error)
        except Unreachable as error:
            outbox.unreachable(time.monotonic(), error.wait_s)
            log.warning("%s: %s; trying again", self.name, error)
        except NotTaken as error:
            log.warning("%s: %s; trying again", self.name, error)
            settled = self._give_up(outbox.failed(batch, time.monotonic()), error)
        else:
            outbox.taken(batch, time.monotonic())
            more = f" and {len(batch) - 1} more" if len(batch) > 1 else ""
            log.info("%s: sent %r%s", self.name, headline(batch[0].item.event), more)
            settled = True
        return settled

    def _send(self, batch: Batch) -> None:
        events = [pending.item.event for pending in batch]
        picture = self._pictures.jpeg(events[0])
        try:
            self._receiver.send(events, picture)
        except NotTaken as error:
            suspect = isinstance(error, RefusedForGood) or batch[0].failures + 1 >= TRIES
            if isinstance(error, Unreachable) or not (picture and suspect):
                raise
            self._receiver.send(events, None)
            log.warning("%s: %s, but took the event without its picture: lower max_side", self.name, error)

    def _give_up(self, batch: Batch, error: NotTaken) -> bool:
        for event in (pending.item.event for pending in batch):
            log.error("%s: gave up on %r (%r): %s", self.name, event.event_id, headline(event), error)
        return bool(batch)
