"""Settings of the method, for all cameras and for each."""

from difflib import get_close_matches
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from bem.detectors.formats import is_export
from bem.detectors.settings import DetectorSettings
from bem.errors import BemError
from bem_schemas.layout import Layout, Line, Polygon, Share, Zone

Threshold = Annotated[float, Field(gt=0, lt=1)]
Method = Literal["regional", "paper", "none"]

WEAK_SHARE = 0.4
"""A box down to this share of its threshold may continue a track."""
PEOPLE = ("person", "people", "pedestrian", "man", "woman", "child")
LIVING = (
    *PEOPLE,
    *("animal", "bird", "cat", "dog", "horse", "sheep", "cow", "elephant", "bear", "zebra", "giraffe"),
)


class ZoneSettings(Zone, extra="forbid"):
    """A message may have fields that are newer than we are. In the settings, one is a typing mistake."""


class CameraSettings(BaseModel):
    """Points and sizes are shares of the frame's width and height, so they outlast a change of resolution."""

    model_config = ConfigDict(extra="forbid")

    classes: list[str] | None = Field(default=None, description="The classes to report. Unset: all.")
    conf: Threshold | None = Field(
        default=None, description="This camera's threshold. Unset: the general one."
    )
    class_conf: dict[str, Threshold] = Field(default_factory=dict, description="A threshold for each class.")
    suppress: list[str] | None = Field(
        default=None, description="The classes that may be taken for background. Unset: people and animals."
    )
    also_suppress: list[str] = Field(
        default_factory=list, description="Classes to add to those of `suppress`, such as `worker`."
    )
    background_after_s: float = Field(
        default=3600,
        ge=30,
        description="Something that appeared without walking in, such as a new poster, becomes background "
        "after this long without any change. `inf`: never.",
    )
    zones: dict[str, ZoneSettings] = Field(
        default_factory=dict,
        description="Named polygons of [x, y] points. For `loitering`, give a table with `points` and "
        "`loiter_s` in place of a polygon.",
    )
    lines: dict[str, Line] = Field(
        default_factory=dict, description="Named pairs of [x, y] points. Passing between them is `crossed`."
    )
    ignore: list[Polygon] = Field(default_factory=list, description="Polygons in which nothing is reported.")
    min_size: Share = Field(default=0, description="The smallest box to report, as a share of the area.")
    max_size: Share = Field(default=1, description="The largest box to report, as a share of the area.")

    @property
    def layout(self) -> Layout:
        return Layout.model_validate(self.model_dump(include={"zones", "lines", "ignore"}))

    @property
    def living(self) -> set[str]:
        """The classes that count as alive, in lower case."""
        named = LIVING if self.suppress is None else self.suppress
        return {name.casefold() for name in (*named, *self.also_suppress)}


class PipelineSettings(DetectorSettings):
    conf: Threshold = Field(default=0.25, description="The confidence threshold.")
    method: Method = Field(default="regional", description="How boxes are rescored.")
    full_frames: bool = Field(default=False, description="Run the detector on all of every frame.")
    max_looks_per_second: float = Field(
        default=10,
        gt=0,
        description="How often the detector looks at things that keep moving. Tracks place them in between.",
    )
    max_pixels: int = Field(default=50_000_000, gt=0, description="The most pixels that a frame may have.")
    cameras: dict[str, CameraSettings] = Field(
        default_factory=dict, description="Settings for each camera, by id or by a pattern such as `gate-*`."
    )

    @field_validator("cameras")
    @classmethod
    def _sizes_in_order(cls, cameras: dict[str, CameraSettings]) -> dict[str, CameraSettings]:
        for key in cameras:
            camera = PipelineSettings.model_construct(cameras=cameras).for_camera(key)
            if camera.min_size > camera.max_size:
                raise ValueError(f"for {key!r}, min_size is over max_size, so nothing would be reported")
        return cameras

    @model_validator(mode="after")
    def _model_suits(self) -> Self:
        reads_inside = self.method == "paper" or self.nms_weights
        if reads_inside and (self.boxes == "given" or is_export(Path(self.model))):
            raise ValueError("the method `paper` and `nms_weights` cannot work on given boxes or an export")
        return self

    @property
    def exact(self) -> bool:
        """The detector alone on whole frames is the reference, so by default it takes no short cuts."""
        return super().exact or (self.precision == "auto" and self.method == "none" and self.full_frames)

    def for_camera(self, camera_id: str) -> CameraSettings:
        """Every matching pattern in order, then the exact id; later fields replace earlier ones."""
        keys = [key for key in self.cameras if key != camera_id and fnmatchcase(camera_id, key)]
        merged: dict[str, object] = {}
        for key in [*keys, camera_id]:
            if key in self.cameras:
                merged |= self.cameras[key].model_dump(exclude_unset=True)
        return CameraSettings.model_validate(merged)

    def detector_floor(self, camera_id: str) -> float:
        """The lowest score of which a camera can make use."""
        camera = self.for_camera(camera_id)
        lowest = min([camera.conf or self.conf, *camera.class_conf.values()])
        return lowest * WEAK_SHARE if self.method == "regional" else lowest

    def check_classes(self, names: tuple[str, ...]) -> None:
        """Refuse a class that the model lacks: a misspelt one would hide everything of its kind."""
        if self.boxes == "given":
            return  # any label may yet come
        known = [name.casefold() for name in names]
        for key, camera in self.cameras.items():
            for field in ("classes", "class_conf", "suppress", "also_suppress"):
                for name in getattr(camera, field) or ():
                    if name.casefold() not in known:
                        hint = ", ".join(get_close_matches(name.casefold(), known) or known)
                        raise BemError(
                            f"cameras.{key}.{field}: the model has no class {name!r}. It has: {hint}. "
                            'For labels of your own boxes, set `boxes` to "given".'
                        )
