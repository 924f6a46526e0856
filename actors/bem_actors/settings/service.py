"""The service's settings. Flags come before `BEM_*` variables, and those before the TOML file."""

import os
import socket
import tomllib
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from pydantic import AwareDatetime, Field, ValidationError, ValidationInfo, field_validator, model_validator
from pydantic_settings import (
    BaseSettings,
    InitSettingsSource,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
    SettingsError,
)

from bem.errors import BemError
from bem.settings import PipelineSettings
from bem_actors.settings.frames_json import FramesJson
from bem_actors.settings.kafka import KafkaSettings, Topics
from bem_actors.settings.notify import ReceiverName, ReceiverSettings
from bem_actors.settings.publish import PublishSettings
from bem_actors.settings.watch import WatchSettings

CONFIG_VARIABLE = "BEM_CONFIG"
KAFKA_NAME = r"^[A-Za-z0-9._-]{1,100}$"


class Settings(BaseSettings, PipelineSettings):
    model_config = SettingsConfigDict(
        env_prefix="BEM_",
        env_nested_delimiter="__",
        env_ignore_empty=True,
        extra="forbid",
        hide_input_in_errors=True,
    )

    bootstrap: str = Field(default="127.0.0.1:9092", description="Kafka brokers: HOST:PORT, with commas.")
    kafka: KafkaSettings = Field(default_factory=KafkaSettings, description="TLS and SASL.")
    group: str = Field(default="bem", pattern=KAFKA_NAME, description="The consumer group.")
    instance: str | None = Field(
        default=None,
        pattern=KAFKA_NAME,
        description="This service's name within its group. Unset: the host's name and the metrics port.",
    )
    topic_prefix: str = Field(default="bem", pattern=KAFKA_NAME, description="What topic names begin with.")
    frames_topic: str | None = Field(
        default=None,
        pattern=r"^[A-Za-z0-9._-]{1,249}$",
        description="An existing topic of frames, which is never made or altered. Unset: `PREFIX.frames`.",
    )
    frames_json: FramesJson = Field(
        default_factory=FramesJson, description="For frames that come as JSON messages: their fields."
    )
    frames_since: AwareDatetime | None = Field(
        default=None,
        description="A new group begins at the frames of this time, such as `2026-05-01T08:00:00Z`. "
        "Unset: at the oldest.",
    )
    partitions: int = Field(default=8, ge=1, description="Partitions of a new frames topic.")
    replication: int | None = Field(
        default=None, ge=1, description="Replicas of a new topic. Unset: one for each broker, up to 3."
    )
    frame_retention_s: int = Field(default=3600, ge=1, description="How long a new topic keeps frames.")

    max_frame_bytes: int = Field(
        default=32 * 2**20, ge=1024, le=2**30, description="The largest frame, in bytes."
    )
    max_cameras: int = Field(default=2000, ge=1, description="The most active cameras in one lane.")
    max_lag_s: float | None = Field(
        default=None, gt=0, description="Skip frames older than this, each with a dead letter. Unset: never."
    )
    offline_s: float = Field(
        default=30,
        ge=1,
        description="A camera silent for so long is offline. One that sends seldom may take three of its "
        "usual intervals.",
    )
    frozen_s: float = Field(
        default=60, ge=0, description="A camera that repeats one picture for so long is frozen. 0: never."
    )
    idle_s: float = Field(default=600, gt=0, description="A camera silent for so long leaves memory.")
    forget_s: float = Field(default=86_400, gt=0, description="A camera silent for so long leaves /metrics.")

    ray_address: str | None = Field(
        default=None, description="The Ray cluster to join. Unset: `RAY_ADDRESS`, or else a local Ray."
    )
    lanes: int | None = Field(
        default=None,
        ge=1,
        description="How many consumers share the partitions. Unset: one for four cores, or just one with "
        "`frames_json.camera`.",
    )
    lane_cores: float | None = Field(
        default=None,
        ge=0.01,
        description="Cores that each lane reserves, which makes an autoscaler add nodes for it. "
        "Unset: lanes share the cores of the other actors.",
    )
    memories: int | None = Field(
        default=None, ge=1, description="The most memory actors in a lane. Unset: by the cores."
    )
    detectors: int | None = Field(
        default=None, ge=1, description="The most detector actors. Unset: as many as the cluster holds."
    )
    gpu_share: float = Field(default=1, gt=0, le=1, description="The share of a GPU that a detector takes.")
    batch_size: int = Field(default=256, ge=1, le=1024, description="The most frames in a batch.")
    batch_wait_ms: int = Field(default=100, ge=0, le=5000, description="How long a batch waits to fill.")
    hang_s: float = Field(default=10, ge=1, description="An actor that is silent for so long is replaced.")
    stall_s: float = Field(
        default=300,
        ge=1,
        description="An actor that answers but is stuck on a batch for so long is replaced.",
    )

    metrics_host: str = Field(default="127.0.0.1", description="Where /metrics and the probes listen.")
    metrics_port: int = Field(default=9464, ge=0, le=65535, description="Their port; 0 takes a free one.")

    publish: PublishSettings = Field(default_factory=PublishSettings, description="For `bem publish`.")
    notify: dict[ReceiverName, ReceiverSettings] = Field(
        default_factory=dict, description="For `bem notify`: its receivers, by name."
    )
    watch: WatchSettings = Field(default_factory=WatchSettings, description="For `bem watch`.")

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        """The earlier source wins. The argument `config` is no setting: it names the TOML file."""
        flags = dict(init_settings())
        config = flags.pop("config", None)
        in_file = _read_toml(config) if config else {}
        return InitSettingsSource(cls, flags), env_settings, InitSettingsSource(cls, in_file)

    @field_validator("bootstrap")
    @classmethod
    def _hosts_and_ports(cls, value: str) -> str:
        servers = [server.strip() for server in value.split(",")]
        for host, _, port in (server.rpartition(":") for server in servers):
            if not (host and port.isdecimal() and int(port) < 2**16) or "/" in host or "@" in host:
                raise ValueError("expected HOST:PORT, such as 127.0.0.1:9092")
        return ",".join(servers)

    @field_validator("frames_topic")
    @classmethod
    def _not_another_of_ours(cls, value: str | None, info: ValidationInfo) -> str | None:
        ours = Topics.under(info.data.get("topic_prefix", ""))
        if value != ours.frames and value in ours:
            raise ValueError("the service uses that topic for other messages: choose another topic_prefix")
        return value

    @model_validator(mode="before")
    @classmethod
    def _a_field_of_boxes_means_given(cls, values: Any) -> Any:
        fields = values.get("frames_json") if isinstance(values, dict) else None
        named = fields.get("boxes") if isinstance(fields, dict) else getattr(fields, "boxes", None)
        return {"boxes": "given"} | values if named else values

    @property
    def topics(self) -> Topics:
        topics = Topics.under(self.topic_prefix)
        return topics._replace(frames=self.frames_topic) if self.frames_topic else topics

    def instance_name(self, metrics_port: int) -> str:
        """Stable across restarts, and different for two services on one host."""
        return self.instance or f"{socket.gethostname()}-{metrics_port}"


def load_settings(config: Path | None = None, **flags: Any) -> Settings:
    """Flags that are None were not given. Errors name the setting and never show its value."""
    _refuse_unknown_variables()
    given = {name: value for name, value in flags.items() if value is not None}
    try:
        return Settings(config=config, **given)  # type: ignore[call-arg]
    except SettingsError as error:
        raise BemError(f"A BEM_* variable that holds a list or a table must be JSON: {error}") from None
    except ValidationError as error:
        problems = (_describe(problem["loc"], problem["type"], problem["msg"]) for problem in error.errors())
        raise BemError("; ".join(problems)) from None


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise BemError(f"{path} is not UTF-8 text: save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise BemError(f"{path} is not valid TOML: {error}") from None


def _refuse_unknown_variables() -> None:
    fields = {f"BEM_{name.upper()}": field for name, field in Settings.model_fields.items()}
    known = [CONFIG_VARIABLE, *fields]
    tables = tuple(f"{name}__" for name, field in fields.items() if field.default_factory)
    for variable in os.environ:
        name = variable.upper()
        if name.startswith("BEM_") and name not in known and not name.startswith(tables):
            raise BemError(f"Unknown setting {variable} in the environment{_hint(name, known)}")


def _describe(location: tuple[int | str, ...], kind: str, message: str) -> str:
    name = ".".join(map(str, location))
    if kind == "extra_forbidden":
        return f"Unknown setting {name}{_hint(name.lower(), list(Settings.model_fields))}"
    return f"Wrong setting {name}: {message.removeprefix('Value error, ')}"


def _hint(name: str, known: list[str]) -> str:
    close = get_close_matches(name, known, n=1, cutoff=0.75)
    return f" (did you mean {close[0]}?)" if close else ""
