"""How to reach Kafka, and what its topics are called."""

from typing import Literal, NamedTuple, Self
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field, FilePath, model_validator

from bem_actors.settings.secrets import Line, SecretLine

LOOPBACK = ("localhost", "127.0.0.1", "::1")


class KafkaSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True)

    security_protocol: Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"] = Field(
        default="PLAINTEXT", description="The protocol of the brokers' listener."
    )
    sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER"] = Field(
        default="PLAIN", description="The SASL mechanism."
    )
    username: Line | None = Field(default=None, description="The SASL user, or the OAuth client's id.")
    password: SecretLine | None = Field(
        default=None, description="Its password, or the OAuth client's secret."
    )
    token_url: str | None = Field(
        default=None,
        description="For OAUTHBEARER: the OAuth server that gives a token for `username` and `password`.",
    )
    token_scope: str | None = Field(default=None, description="The scope to ask that server for.")
    token_command: list[str] | None = Field(
        default=None,
        min_length=1,
        repr=False,
        description="For OAUTHBEARER without `token_url`: a command that prints a token.",
    )
    token_extensions: dict[str, str] = Field(
        default_factory=dict, description="SASL extensions to send with the token."
    )
    ca_file: FilePath | None = Field(
        default=None, description="The authorities to trust, as PEM. Unset: the system's."
    )
    cert_file: FilePath | None = Field(default=None, description="Our certificate for mutual TLS, as PEM.")
    key_file: FilePath | None = Field(default=None, description="Its key, unless `cert_file` holds it.")
    key_password: SecretLine | None = Field(default=None, description="The password of that key.")

    @model_validator(mode="after")
    def _fits_the_protocol(self) -> Self:
        """Credentials that would go unused mean that the user expects a protection that is not there."""
        sasl = self.security_protocol.startswith("SASL")
        if sasl and not (self.token_command or (self.username and self.password)):
            raise ValueError(f"{self.security_protocol} needs a username and a password")
        if not sasl and (self.username or self.password):
            raise ValueError("a username or password needs security_protocol SASL_SSL or SASL_PLAINTEXT")
        if not self.security_protocol.endswith("SSL") and (self.ca_file or self.cert_file):
            raise ValueError("ca_file and cert_file need security_protocol SSL or SASL_SSL")
        if self.key_file and not self.cert_file:
            raise ValueError("key_file needs cert_file")
        return self

    @model_validator(mode="after")
    def _has_one_source_of_tokens(self) -> Self:
        oauth = self.sasl_mechanism == "OAUTHBEARER" and self.security_protocol.startswith("SASL")
        if not oauth and (self.token_url or self.token_command or self.token_scope or self.token_extensions):
            raise ValueError("the token settings need sasl_mechanism OAUTHBEARER and a SASL protocol")
        if oauth and bool(self.token_url) == bool(self.token_command):
            raise ValueError("OAUTHBEARER needs either token_url or token_command")
        url = urlsplit(self.token_url or "https://")
        if url.scheme != "https" and not (url.scheme == "http" and url.hostname in LOOPBACK):
            raise ValueError("token_url must begin with https://, since the password is sent there")
        return self


class Topics(NamedTuple):
    frames: str
    detections: str
    objects: str
    dead_letters: str
    state: str
    commands: str

    @classmethod
    def under(cls, prefix: str) -> Self:
        return cls(*(f"{prefix}.{name.replace('_', '-')}" for name in cls._fields))
