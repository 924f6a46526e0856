"""The event as JSON on an MQTT topic, at least once."""

import time
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote

from paho.mqtt.client import Client, MQTTv5, MQTTv311
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from bem.errors import BemError
from bem_cli.notifying.events import Event
from bem_cli.notifying.receivers.base import (
    TIMEOUT_S,
    NotTaken,
    Unreachable,
    as_json,
    describe,
    split_address,
    trusting,
)

PORTS = {"mqtt": 1883, "mqtts": 8883}
UNSUPPORTED_VERSION = 132


class MqttTopic:
    """Connects for each message, so that there is no connection to keep alive and no queue but Kafka."""

    digests = False

    def __init__(self, url: str, ca_file: Path | None) -> None:
        self._address, self.label = split_address(url)
        self._topic = unquote(self._address.path[1:])
        if not self._topic or self._address.query or {"+", "#", "\0"} & set(self._topic):
            raise BemError("expected mqtt://HOST/TOPIC, with no + or # in the topic and no ?options")
        self._tls = trusting(ca_file) if self._address.scheme == "mqtts" else None
        # Only version 5 tells of a message that the broker does not allow.
        self._version = MQTTv5

    def send(self, events: Sequence[Event], picture: bytes | None) -> None:
        answers: list[ReasonCode] = []
        client = Client(CallbackAPIVersion.VERSION2, protocol=self._version, reconnect_on_failure=False)
        client.on_connect = client.on_publish = lambda _client, _data, _about, code, _more: answers.append(
            code
        )
        try:
            code = self._connect(client, answers)
            if code == UNSUPPORTED_VERSION and self._version == MQTTv5:
                self._version = MQTTv311
                return self.send(events, picture)
            if code.is_failure:
                raise Unreachable(f"{self.label} refused the connection: {code}")
            client.publish(self._topic, as_json(events[0], picture), qos=1)
            if (code := self._answer(client, answers, NotTaken)).is_failure:
                raise NotTaken(f"{self.label} refused the message: {code}")
        finally:
            client.disconnect()

    def _connect(self, client: Client, answers: list[ReasonCode]) -> ReasonCode:
        address = self._address
        if address.username:
            client.username_pw_set(unquote(address.username), unquote(address.password or "") or None)
        if self._tls:
            client.tls_set_context(self._tls)
        try:
            client.connect(address.hostname or "", address.port or PORTS[address.scheme], TIMEOUT_S)
        except OSError as error:
            raise Unreachable(f"{self.label}: {describe(error)}") from None
        return self._answer(client, answers, Unreachable)

    def _answer(self, client: Client, answers: list[ReasonCode], failure: type[NotTaken]) -> ReasonCode:
        deadline = time.monotonic() + TIMEOUT_S
        while not answers:
            try:
                broken = client.loop(0.2)
            except Exception as error:  # paho raises whatever its parser meets in an odd answer
                raise failure(f"{self.label}: {describe(error)}") from None
            if broken and not answers:
                raise failure(f"{self.label} closed the connection")
            if time.monotonic() > deadline:
                raise failure(f"{self.label}: {describe(TimeoutError())}")
        return answers.pop()
