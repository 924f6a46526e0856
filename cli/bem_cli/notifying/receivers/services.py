"""Chat, mail and push services, through Apprise."""

import logging
import re
from collections import Counter
from collections.abc import Sequence
from urllib.parse import unquote

from apprise import Apprise, NotifyFormat
from apprise.attachment.memory import AttachMemory

from bem.errors import BemError
from bem_cli.notifying.events import Event, headline, sentence
from bem_cli.notifying.receivers.base import NotTaken

MOST_LINES = 10


class ChatOrMail:
    digests = True

    def __init__(self, url: str) -> None:
        logging.getLogger("apprise").propagate = False  # it quotes addresses
        scheme, _, rest = url.partition("://")
        service = Apprise.instantiate(url) if rest else None
        if service is None:
            raise BemError(
                "its address is no webhook (https://), no MQTT topic (mqtt://) and none that Apprise can "
                "use: see docs/notify.md"
            )
        self._apprise, self._takes_pictures = Apprise(service), service.attachment_support
        self.label = f"{service.service_name} ({scheme}://)"
        # Any part of the address may be a token, even what looks like its host.
        parts = re.findall(r"[^/:@?&=#]{3,}", rest)
        self._secrets = sorted({*parts, *map(unquote, parts)}, key=len, reverse=True)

    def send(self, events: Sequence[Event], picture: bytes | None) -> None:
        more = f", and {len(events) - 1} more" if len(events) > 1 else ""
        attachment = None
        if picture and self._takes_pictures:
            attachment = AttachMemory(picture, "picture.jpg", "image/jpeg")
        result = self._apprise.notify(
            _digest(events), headline(events[0]) + more, body_format=NotifyFormat.TEXT, attach=attachment
        )
        if not result:
            cause = " ".join(entry.message for entry in result.logs()) or result.status.name.lower()
            for secret in self._secrets:
                cause = cause.replace(secret, "***")
            raise NotTaken(f"{self.label} failed: {cause.rstrip('.')}")


def _digest(events: Sequence[Event]) -> str:
    lines = [sentence(event) for event in events[:MOST_LINES]]
    if rest := Counter(event.type for event in events[MOST_LINES:]):
        counts = ", ".join(f"{count} {kind}" for kind, count in rest.most_common())
        lines.append(f"After these: {counts}. The last was {sentence(events[-1])}")
    return "\n".join(lines)
