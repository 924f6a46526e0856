"""Settings of `bem watch`: the `[watch]` table."""

from pydantic import BaseModel, ConfigDict, Field

from bem_actors.settings.secrets import SecretLine


class WatchSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True)

    host: str = Field(
        default="127.0.0.1", description="The address to bind. Beyond loopback it needs a token."
    )
    port: int = Field(default=8080, ge=0, le=65535, description="The page's port. 0: any free one.")
    token: SecretLine | None = Field(
        default=None,
        min_length=16,
        description="What a viewer must know. At least 16 characters. Unset: anyone on this machine may "
        "look, and a token for making changes is printed at the start.",
    )
    read_only: bool = Field(default=False, description="Let nobody change a camera from the page.")
    silent_s: float = Field(
        default=15,
        ge=4,
        description="A camera with no frame for so long, and for three times its usual gap, is `silent`.",
    )
    names: list[str] = Field(
        default_factory=list, description="Host names that the page answers to, besides `localhost`."
    )
