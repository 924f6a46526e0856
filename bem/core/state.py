"""The format of stored state: versioned, checksummed, and data only."""

import struct
import zlib

import numpy as np
import safetensors.numpy
from pydantic import TypeAdapter
from safetensors import SafetensorError

from bem.core.arrays import Array

VERSION = 2
_MAGIC = b"BEM"
_HEADER = struct.Struct("<3sBI")
_FACTS = "facts"


class UnusableState(Exception):
    """Stored state that has to be set aside. `reason` is a short code."""

    def __init__(self, reason: str, detail: str) -> None:
        super().__init__(detail)
        self.reason = reason


def pack[Facts](shape: TypeAdapter[Facts], facts: Facts, arrays: dict[str, Array]) -> bytes:
    """A header, then a safetensors file in which one tensor holds the facts as JSON."""
    text = np.frombuffer(shape.dump_json(facts), np.uint8)
    body = safetensors.numpy.save({_FACTS: text} | {k: np.ascontiguousarray(a) for k, a in arrays.items()})
    return _HEADER.pack(_MAGIC, VERSION, zlib.crc32(body)) + body


def version_of(stored: bytes) -> int:
    if len(stored) < _HEADER.size or not stored.startswith(_MAGIC):
        raise UnusableState("damaged", "it is not camera state")
    version: int = _HEADER.unpack_from(stored)[1]
    if not 1 <= version <= VERSION:
        raise UnusableState(
            "version", f"its format is version {version}, and this release reads up to {VERSION}"
        )
    return version


def unpack[Facts](shape: TypeAdapter[Facts], stored: bytes) -> tuple[Facts, dict[str, Array]]:
    """`shape` must be that of the state's version."""
    version_of(stored)
    checksum = _HEADER.unpack_from(stored)[2]
    body = stored[_HEADER.size :]
    if zlib.crc32(body) != checksum:
        raise UnusableState("damaged", "its checksum is wrong")
    try:
        arrays = safetensors.numpy.load(body)
        return shape.validate_json(arrays.pop(_FACTS).tobytes()), arrays
    except (SafetensorError, KeyError, ValueError) as error:
        raise UnusableState("damaged", "it cannot be read: " + str(error).partition("\n")[0]) from error
