"""How to reach Kafka, and what its topics are called."""

from typing import Literal, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field, FilePath, SecretStr, model_validator


class KafkaSettings(BaseModel):
    model_config = ConfigDict(extra="forbid")

    security_protocol: Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"] = Field(
        default="PLAINTEXT", description="The protocol of the brokers' listener."
    )
    sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = Field(
        default="PLAIN", description="The SASL mechanism."
    )
    username: str | None = Field(default=None, description="The SASL user.")
    password: SecretStr | None = Field(default=None, description="The SASL password.")
    ca_file: FilePath | None = Field(
        default=None, description="The authorities to trust, as PEM. Unset: the system's."
    )
    cert_file: FilePath | None = Field(default=None, description="Our certificate for mutual TLS, as PEM.")
    key_file: FilePath | None = Field(default=None, description="Its key, unless `cert_file` holds it.")
    key_password: SecretStr | None = Field(default=None, description="The password of that key.")

    @model_validator(mode="after")
    def _fits_the_protocol(self) -> Self:
        """Credentials that would go unused mean that the user expects a protection that is not there."""
        sasl = self.security_protocol.startswith("SASL")
        if sasl and not (self.username and self.password):
            raise ValueError(f"{self.security_protocol} needs a username and a password")
        if not sasl and (self.username or self.password):
            raise ValueError("a username or password needs security_protocol SASL_SSL or SASL_PLAINTEXT")
        if not self.security_protocol.endswith("SSL") and (self.ca_file or self.cert_file):
            raise ValueError("ca_file and cert_file need security_protocol SSL or SASL_SSL")
        if self.key_file and not self.cert_file:
            raise ValueError("key_file needs cert_file")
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
