"""Credentials, which often come from a file that ends in a line break."""

from typing import Annotated

from pydantic import BeforeValidator, SecretStr


def _without_line_end(value: object) -> object:
    return value.rstrip("\r\n") if isinstance(value, str) else value


Line = Annotated[str, BeforeValidator(_without_line_end)]
SecretLine = Annotated[SecretStr, BeforeValidator(_without_line_end)]
