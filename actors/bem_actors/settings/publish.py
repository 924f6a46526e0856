"""Settings of `bem publish`: the `[publish]` table."""

from pydantic import Field, SecretStr

from bem.media.options import SourceOptions

LIVE_FPS = 10
LIVE_MAX_SIDE = 1920


class Caps(SourceOptions):
    fps: float | None = Field(
        default=None,
        ge=0,
        le=1000,
        description="The most frames a second to send, or the rate of snapshots or of a folder of images. "
        f"0: all. Unset: {LIVE_FPS} of a live camera, all of a file.",
    )
    max_side: int | None = Field(
        default=None,
        ge=0,
        description="Larger pictures are scaled down to this long side. "
        f"0: never. Unset: {LIVE_MAX_SIDE} for a live camera, never for a file.",
    )
    quality: int = Field(default=85, ge=1, le=100, description="JPEG quality, where a frame is encoded.")
    skip_unchanged: bool = Field(
        default=True, description="While nothing changes, a live camera sends a frame only every 2 s."
    )


class SourceSettings(Caps):
    """One camera. A cap that it does not set is taken from `[publish]`."""

    source: SecretStr = Field(description="An RTSP or HTTP address, a webcam, a video file or a folder.")


class PublishSettings(Caps):
    realtime: bool = Field(default=True, description="Send files at their own speed, not at once.")
    loop: bool = Field(default=False, description="Start files again when they end.")
    cameras: dict[str, SourceSettings] = Field(default_factory=dict, description="The sources, by camera id.")

    def caps_for(self, camera: SourceSettings, live: bool) -> Caps:
        caps = {"fps": LIVE_FPS, "max_side": LIVE_MAX_SIDE} if live else {}
        for table in (self, camera):
            caps |= table.model_dump(include=set(Caps.model_fields), exclude_unset=True, exclude_none=True)
        return Caps.model_validate(caps)
