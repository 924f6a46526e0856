"""An HTTP POST of the event as JSON."""

from collections.abc import Sequence
from pathlib import Path

import requests

from bem.core.certificates import https_session
from bem.errors import BemError
from bem_cli.notifying.events import Event
from bem_cli.notifying.receivers.base import (
    TIMEOUT_S,
    NotTaken,
    RefusedForGood,
    Unreachable,
    as_json,
    describe,
    root_cause,
    split_address,
    trusting,
)

ABOUT_THE_MESSAGE = (400, 409, 413, 415, 422)
ABOUT_THE_RECEIVER = (429, 503)
LONGEST_RETRY_AFTER_S = 600
HUNG_UP = (BrokenPipeError, ConnectionResetError, ConnectionAbortedError)


class Webhook:
    digests = False

    def __init__(self, url: str, headers: dict[str, str], ca_file: Path | None) -> None:
        self._url, self.label = url, split_address(url)[1]
        self._headers = {"Content-Type": "application/json", "User-Agent": "bem-stream"} | headers
        self._verify = str(ca_file) if ca_file else True
        self._tls = trusting(ca_file) if ca_file else None
        try:
            requests.Request("POST", url, self._headers).prepare()
            "".join([*headers, *headers.values()]).encode("latin-1")
        except ValueError:
            raise BemError("its address or one of its headers is malformed") from None

    def send(self, events: Sequence[Event], picture: bytes | None) -> None:
        try:
            # A redirect would turn the POST into a GET, whose success means nothing.
            with (
                https_session(ssl_context=self._tls) as session,
                session.post(
                    self._url,
                    as_json(events[0], picture),
                    headers=self._headers,
                    verify=self._verify,
                    timeout=TIMEOUT_S,
                    allow_redirects=False,
                    stream=True,
                ) as response,
            ):
                status, retry_after = response.status_code, response.headers.get("Retry-After", "")
        except OSError as error:
            cause = root_cause(error)
            # A server may also hang up on a message, or hang in it.
            reached = isinstance(error, requests.ReadTimeout) or isinstance(cause, HUNG_UP)
            raise (NotTaken if reached else Unreachable)(f"{self.label}: {describe(cause)}") from None
        answer = f"{self.label} answered {status}"
        if status in ABOUT_THE_MESSAGE:
            raise RefusedForGood(answer)
        if status in ABOUT_THE_RECEIVER:
            raise Unreachable(
                answer, min(int(retry_after), LONGEST_RETRY_AFTER_S) if retry_after.isdecimal() else 0
            )
        if status >= 300:
            raise NotTaken(f"{answer}, a redirect: give the final address" if status < 400 else answer)
