"""A camera's stored state, format 2.

These models are the format. No field has a default, so a renamed one fails to load instead of loading wrong.
To change one, raise `bem.core.state.VERSION` and add a migration like `state_v1`.
"""

from typing import Literal

from pydantic import BaseModel, ConfigDict

from bem_schemas import Layout, Mark

Box = tuple[float, float, float, float]
Size = tuple[int, int]


class Stored(BaseModel):
    model_config = ConfigDict(
        extra="forbid", ser_json_inf_nan="strings", ser_json_bytes="base64", val_json_bytes="base64"
    )


class StoredView(Stored):
    frame: Size
    scaled: Size
    offset: Size
    size: Size


class StoredStay(Stored):
    since: float
    inside_at: float
    loitered: bool


class StoredVisit(Stored):
    label: str
    stance: Box
    stance_at: float
    stays: dict[str, StoredStay]
    sides: dict[str, tuple[float, float]]
    settled: Box | None


class StoredTrack(Stored):
    id: int
    label: str | None
    """By name, since another model numbers its classes differently. None: any living class."""
    votes: float
    preset: int | None
    state: Literal["TENTATIVE", "CONFIRMED", "STATIONARY", "LOST"]
    box: Box
    velocity: tuple[float, float]
    first_box: Box
    last_box: Box
    origin: Box
    rest: Box
    rest_since: float
    born_at: float
    seen_at: float
    strong_at: float
    present_at: float
    weighed_at: float
    claim_since: float
    alive_s: float
    newcomer: bool
    last_score: float
    mean_score: float
    looks: int
    sightings: int
    in_full_pass: bool
    shown_s: float
    patch: bytes | None
    arrived: bool
    visit: StoredVisit | None


class StoredTracks(Stored):
    """The part `tracks`."""

    now: float
    ts_ms: int | None
    interval: float
    frame_id: str | None
    seq: int
    view: StoredView | None
    was_ready: bool
    next_id: int
    tracks: list[StoredTrack]


class StoredScene(Stored):
    preset: int
    ready: bool
    key_frames_at: list[float]


class StoredScenes(Stored):
    """The part `prototypes`. Its arrays are each scene's thumbnail, `N`, and key frames as JPEG, `N/K`."""

    imgsz: int
    scenes: list[StoredScene]


class StoredPlace(Stored):
    hidden_id: str | None
    shares: Box
    label: str
    living: bool
    preset: int
    score: float
    track_id: int
    since: float
    hidden_at: float
    intact_at: float
    hidden_s: float
    passed_at: float
    woken: bool
    stirred_s: float
    walker_id: int | None


class StoredPlaces(Stored):
    """The part `hidden`. Its arrays are each place's `N/patch`, and its JPEG, `N/crop`."""

    places: list[StoredPlace]
    things_told_at: list[float]


class StoredMark(Stored):
    mark: Mark
    looks: list[Box]


class StoredSetup(Stored):
    """The part `setup`. Its arrays are the marks' looks, `MARK_ID/N`."""

    layout: Layout | None
    marks: list[StoredMark]
    next_id: int
