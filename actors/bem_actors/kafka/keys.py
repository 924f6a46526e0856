"""What a camera id may be."""

from bem.errors import UnreadableFrame

MAX_ID_BYTES = 256


def camera_id_of(key: bytes | None) -> str:
    if not key:
        raise UnreadableFrame("no_key", "The record has no key. Its key must be the camera's id.")
    if len(key) > MAX_ID_BYTES:
        raise UnreadableFrame("bad_key", f"The camera id has {len(key)} bytes; the limit is {MAX_ID_BYTES}.")
    try:
        return key.decode()
    except UnicodeDecodeError:
        raise UnreadableFrame("bad_key", "The camera id is not UTF-8 text.") from None
