"""What a source's location says of it, and how to show one without its password."""

import os
import re
from pathlib import Path

NAMELESS = {"video", "img", "img1", "images", "frames", "input", "jpegimages"}
"""Names that say nothing of the camera, so the folder above gives it its name."""
SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*://")
SECRETS_START = re.compile(r"(?i)\?|(pass(word|wd)?|pwd|token)=")
PASSWORD_WITHOUT_HOST = re.compile(r"(?![A-Za-z]:\\)([^/:\[]*:)(?!\d*(/|$)).*", re.DOTALL)
"""`user:password` with the `@host` forgotten: what follows the colon is no port, and no Windows path."""


def redact(location: str) -> str:
    """An address without its user, password and query, even if it is mistyped. A file's path stays whole."""
    if os.path.exists(location):
        return location
    scheme = SCHEME.match(location)
    rest = location[scheme.end() :] if scheme else location
    # Passwords hold unescaped @ / and ?, so only what can be no part of one is shown.
    secrets = SECRETS_START.search(rest)
    shown = rest[rest.rfind("@") + 1 : secrets.start() if secrets else None]
    if match := PASSWORD_WITHOUT_HOST.fullmatch(shown):
        shown = f"{match[1]}***"
    return f"{scheme[0] if scheme else ''}{shown or '***'}"


def is_live(location: str) -> bool:
    """Whether it is a network camera or a webcam."""
    is_device = re.fullmatch(r"/dev/video\d+|video=.+", location) is not None
    return (
        bool(SCHEME.match(location)) or is_device or (location.isdecimal() and not os.path.exists(location))
    )


def name_of(location: str) -> str:
    """A camera id for a source that was given none. It holds no password."""
    if SCHEME.match(location):
        return redact(location).partition("://")[2].strip("/")
    path = Path(redact(location))
    if is_live(location):
        return f"webcam-{path.name.removeprefix('video').removeprefix('=')}"
    name = path.resolve().name if os.path.isdir(path) else path.stem
    return (name.lower() in NAMELESS and path.resolve().parent.name) or name
