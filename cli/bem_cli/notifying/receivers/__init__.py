"""The kinds of receiver.

Apprise serves chat and mail. It does not serve programs: its MQTT plugin drops attachments, and its JSON
plugin sends a text in an envelope of its own, not the event.
"""

from bem.errors import BemError
from bem_actors.settings.notify import ReceiverSettings
from bem_cli.notifying.receivers.base import Receiver
from bem_cli.notifying.receivers.mqtt import MqttTopic
from bem_cli.notifying.receivers.services import ChatOrMail
from bem_cli.notifying.receivers.webhook import Webhook


def open_receiver(name: str, wishes: ReceiverSettings) -> Receiver:
    """Checks its settings, but does not contact it."""
    try:
        if not wishes.url:
            raise BemError(f"it has no url: set it in [notify.{name}], or as BEM_NOTIFY__{name.upper()}__URL")
        url = wishes.url.get_secret_value().strip()
        scheme = url.partition("://")[0].lower()
        if scheme in ("http", "https"):
            headers = {header: value.get_secret_value() for header, value in wishes.headers.items()}
            return Webhook(url, headers, wishes.ca_file)
        if wishes.headers or (wishes.ca_file and scheme != "mqtts"):
            raise BemError("headers are for a webhook, and ca_file is for https and mqtts")
        return MqttTopic(url, wishes.ca_file) if scheme in ("mqtt", "mqtts") else ChatOrMail(url)
    except BemError as error:
        raise BemError(f"Cannot use the receiver {name}: {error}") from None
