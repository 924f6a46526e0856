"""Who may see the page, and who may change a camera from it. Every request passes here first.

A cookie lets a browser look. It never lets it write, since browsers also send cookies with other sites'
requests and to other ports of the same host. Writing needs the token in a header, which only our script adds.
"""

import hashlib
import hmac
import ipaddress
import secrets
from pathlib import Path
from typing import Literal
from urllib.parse import unquote, urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from bem.errors import BemError
from bem_actors.settings.watch import WatchSettings

Role = Literal["operator", "viewer", "read_only"]
STATIC = Path(__file__).with_name("static")
PUBLIC = {"/signin.js", "/session.js", "/style.css", "/icon.svg", "/api/signout"}
"""What the sign-in form needs."""
HEADERS = {
    "content-security-policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'",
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


def _same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(), secret.encode())


class AccessControl:
    """With no token in the settings anyone may look, and `made_token` is the one for writing."""

    def __init__(self, app: ASGIApp, settings: WatchSettings) -> None:
        self._app, self._read_only = app, settings.read_only
        self._names = {name.lower() for name in ("localhost", settings.host, *settings.names)}
        self._guards_looking = settings.token is not None
        self._token = settings.token.get_secret_value() if settings.token else secrets.token_urlsafe()
        self.made_token = None if settings.token or settings.read_only else self._token
        digest = hashlib.sha256(self._token.encode()).hexdigest()
        # Ports share their cookies, so pages with different tokens need different names.
        self._cookie_name, self._cookie = f"bem_watch_{digest[:8]}", digest[8:]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS | self._cookie_header(request))
            await send(message)

        request.state.signed_in = self._has_token_in_header(request)
        request.state.role = self._role(request)
        await (self._intercept(request) or self._app)(scope, receive, send_with_headers)

    def _role(self, request: Request) -> Role:
        if self._read_only:
            return "read_only"
        return "operator" if request.state.signed_in else "viewer"

    def _intercept(self, request: Request) -> Response | None:
        if not self._answers_to(request.headers.get("host", "")):
            return PlainTextResponse("Unknown host name. Allow it with bem watch --name NAME.", 400)
        path = request.scope["path"]
        if path not in PUBLIC and not self._may_look(request):
            if path == "/":
                return HTMLResponse((STATIC / "signin.html").read_bytes(), 401)
            return PlainTextResponse("Sign in with the token, or send Authorization: Bearer TOKEN.", 401)
        if request.method in ("GET", "HEAD"):
            return None
        if request.headers.get("sec-fetch-site", "same-origin") != "same-origin":
            return PlainTextResponse("Another site may not change anything here.", 403)
        if path == "/api/signout":
            return Response(
                status_code=204, headers={"set-cookie": f"{self._cookie_name}=; Path=/; Max-Age=0"}
            )
        if request.state.role == "read_only":
            return PlainTextResponse("This page is read-only.", 403)
        if request.state.role == "viewer":
            return PlainTextResponse("Changing a camera needs the token. Sign in first.", 403)
        return None

    def _answers_to(self, header: str) -> bool:
        """Another site can point its own name at this machine, but not an address: so names are listed."""
        try:
            host = urlsplit(f"//{header}").hostname or ""
        except ValueError:
            return False
        return host in self._names or _address(host) is not None

    def _may_look(self, request: Request) -> bool:
        return not self._guards_looking or self._has_cookie(request) or self._has_token(request)

    def _cookie_header(self, request: Request) -> dict[str, str]:
        if not self._guards_looking or self._has_cookie(request) or not self._has_token(request):
            return {}
        secure = "; Secure" if request.headers.get("x-forwarded-proto") == "https" else ""
        return {"set-cookie": f"{self._cookie_name}={self._cookie}; Path=/; HttpOnly; SameSite=Lax{secure}"}

    def _has_cookie(self, request: Request) -> bool:
        return _same(request.cookies.get(self._cookie_name, ""), self._cookie)

    def _has_token(self, request: Request) -> bool:
        """The address is read as it was typed, where a form's rules would turn `+` into a space."""
        fields = request.scope["query_string"].decode("latin-1").split("&")
        typed = (field.removeprefix("token=") for field in fields if field.startswith("token="))
        return self._has_token_in_header(request) or any(map(self._is_token, typed))

    def _has_token_in_header(self, request: Request) -> bool:
        return self._is_token(request.headers.get("authorization", "").removeprefix("Bearer "))

    def _is_token(self, text: str) -> bool:
        return _same(text, self._token) or _same(unquote(text), self._token)
