"""Settings of `bem publish`: the `[publish]` table."""

from pydantic import BaseModel, ConfigDict, Field, SecretStr


class Caps(BaseModel):
    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True)

    fps: float = Field(default=10, ge=0, le=1000, description="The most frames a second to send. 0: all.")
    max_side: int = Field(
        default=1920, ge=0, description="Larger pictures are scaled down to this long side. 0: never."
    )
    quality: int = Field(default=85, ge=1, le=100, description="JPEG quality, where a frame is encoded.")


class SourceSettings(Caps):
    """One camera. A cap that it does not set is taken from `[publish]`."""

    source: SecretStr = Field(description="An RTSP or HTTP address, a webcam, a video file or a folder.")


class PublishSettings(Caps):
    realtime: bool = Field(default=True, description="Send files at their own speed, not at once.")
    loop: bool = Field(default=False, description="Start files again when they end.")
    cameras: dict[str, SourceSettings] = Field(default_factory=dict, description="The sources, by camera id.")

    def caps_for(self, camera: SourceSettings) -> Caps:
        own = camera.model_fields_set
        return Caps(**{name: getattr(camera if name in own else self, name) for name in Caps.model_fields})
