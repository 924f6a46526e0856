"""Tokens for SASL's OAUTHBEARER: from an OAuth server, or from a command such as a cloud's own signer."""

import base64
import json
import subprocess
import time
from urllib.error import HTTPError
from urllib.parse import quote_plus, urlencode
from urllib.request import Request, urlopen

from kafka.net.sasl.oauth import AbstractTokenProvider

from bem.errors import BemError
from bem_actors.kafka.errors import KafkaUnavailable
from bem_actors.settings.kafka import KafkaSettings

TIMEOUT_S = 8
REUSE_S = 30
"""A client opens several connections at once. Any token lasts longer than this."""


class TokenProvider(AbstractTokenProvider):
    def __init__(self, kafka: KafkaSettings) -> None:
        self._kafka = kafka
        self._token, self._fetched_at = "", -float("inf")

    def token(self) -> str:
        if time.monotonic() - self._fetched_at > REUSE_S:
            command = self._kafka.token_command
            self._token = _from_command(command) if command else _from_server(self._kafka)
            self._fetched_at = time.monotonic()
        return self._token

    def extensions(self) -> dict[str, str]:
        return self._kafka.token_extensions


def _from_command(command: list[str]) -> str:
    """Errors show neither its arguments nor its output, which may hold secrets."""
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=TIMEOUT_S
        )
    except OSError as error:
        raise BemError(f"Cannot run kafka.token_command {command[0]}: {error.strerror}") from None
    except subprocess.TimeoutExpired:
        raise KafkaUnavailable(f"kafka.token_command gave no token in {TIMEOUT_S} s.") from None
    if done.returncode or not done.stdout.strip():
        raise KafkaUnavailable(f"kafka.token_command gave no token, and ended with status {done.returncode}.")
    return done.stdout.strip()


def _from_server(kafka: KafkaSettings) -> str:
    """The client credentials grant of RFC 6749."""
    assert kafka.token_url and kafka.username and kafka.password
    form = {"grant_type": "client_credentials"} | ({"scope": kafka.token_scope} if kafka.token_scope else {})
    login = f"{quote_plus(kafka.username)}:{quote_plus(kafka.password.get_secret_value())}"
    request = Request(kafka.token_url, urlencode(form).encode())
    request.add_unredirected_header("Authorization", f"Basic {base64.b64encode(login.encode()).decode()}")
    try:
        with urlopen(request, timeout=TIMEOUT_S) as response:
            return str(json.load(response)["access_token"])
    except HTTPError as error:
        error.close()
        if error.code >= 500 or error.code == 429:
            raise KafkaUnavailable(f"kafka.token_url answers {error.code}.") from None
        raise BemError(
            f"kafka.token_url answers {error.code}: check kafka.username, password and token_scope"
        ) from None
    except OSError as error:
        raise KafkaUnavailable(f"Cannot reach kafka.token_url: {error}.") from None
    except ValueError, KeyError, TypeError:
        raise BemError("kafka.token_url does not answer with an access_token") from None
