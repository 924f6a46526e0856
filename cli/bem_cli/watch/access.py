"""Who may see the page. It shows video, so every request passes here first."""

import hashlib
import hmac
import ipaddress
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from bem.errors import BemError
from bem_actors.settings.watch import WatchSettings

COOKIE = "bem_watch"
HEADERS = {
    "content-security-policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "cross-origin-resource-policy": "same-origin",  # other sites may not show the pictures
    "x-content-type-options": "nosniff",
    "referrer-policy": "no-referrer",
    "cache-control": "no-store",
}


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def check_exposure(settings: WatchSettings) -> None:
    address = _address(settings.host)
    on_loopback = address.is_loopback if address else settings.host == "localhost"
    if not on_loopback and settings.token is None:
        raise BemError(
            f"the page shows video, so it needs a token to listen on {settings.host}: "
            "set BEM_WATCH__TOKEN to at least 16 random characters"
        )


def _digest(token: str) -> str:
    """What the cookie holds. Unlike a token, it has only characters that a cookie may have."""
    return hashlib.sha256(token.encode()).hexdigest()


class AccessControl:
    def __init__(self, app: ASGIApp, settings: WatchSettings) -> None:
        self._app = app
        self._names = {name.lower() for name in ("localhost", settings.host, *settings.names)}
        self._digest = _digest(settings.token.get_secret_value()) if settings.token else None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        await (self._intercept(Request(scope)) or self._app)(scope, receive, send_with_headers)

    def _intercept(self, request: Request) -> Response | None:
        if not self._answers_to(request.headers.get("host", "")):
            return PlainTextResponse("Unknown host name. Allow it with bem watch --name NAME.", 400)
        if self._digest is None:
            return None
        if self._opens(_digest(request.query_params.get("token", ""))):
            response = RedirectResponse("./", 303)  # takes the token out of the address bar
            response.set_cookie(COOKIE, self._digest, httponly=True, samesite="lax")
            return response
        bearer = request.headers.get("authorization", "").removeprefix("Bearer ")
        if self._opens(request.cookies.get(COOKIE, "")) or self._opens(_digest(bearer)):
            return None
        return PlainTextResponse("Open this address with ?token=TOKEN at its end.", 401)

    def _answers_to(self, header: str) -> bool:
        """Another site can point its own name at this machine, but not an address: so names are listed."""
        try:
            host = urlsplit(f"//{header}").hostname or ""
        except ValueError:
            return False
        return host in self._names or _address(host) is not None

    def _opens(self, digest: str) -> bool:
        return hmac.compare_digest(digest.encode(), str(self._digest).encode())
