"""A camera's hidden places: announces each once, and again if it turns out to be alive."""

from collections.abc import Callable, Iterator, Sequence

from bem.background.background import Background
from bem.core.arrays import Picture
from bem.core.boxes import Xyxy, iou, is_part_of
from bem.core.clock import Clock
from bem.core.correlation import correlation
from bem.core.parameters import Parameters
from bem.core.results import Candidate, PlaceEvent
from bem.core.view import FINE
from bem.methods.hidden.crops import crop_of
from bem.methods.hidden.place import Place, in_front
from bem.methods.hidden.revealing import Revealer
from bem.tracking.track import Track, patch_of

MOST_PLACES = 100
"""Of living classes, and as many of things."""
THINGS_AN_HOUR = 12
"""Chairs get moved all day, and nobody needs to hear of each."""


class HiddenPlaces:
    def __init__(self, names: Sequence[str], parameters: Parameters) -> None:
        self._names, self._parameters = names, parameters
        self.places: list[Place] = []
        self.things_told_at: list[float] = []
        self.unsaved = False
        """Whether a restart would now repeat or miss an event."""
        self._of_track: dict[Track, Place] = {}
        self._whole: Picture | None = None
        self._updated_at: float | None = None

    def see_whole(self, grey: Picture) -> None:
        """Crops are cut from this, since the background keeps only a quarter of the pixels."""
        self._whole = grey.copy()

    def update(
        self,
        published: dict[Track, Candidate],
        tracks: list[Track],
        background: Background,
        clock: Clock,
        thorough: bool,
    ) -> list[PlaceEvent]:
        """Gives the suppressed candidates their ids. What costs most is done only if `thorough`."""
        now, preset = clock.now, background.scenes.preset
        elapsed_s = clock.step if self._updated_at is None else now - self._updated_at
        self._updated_at = now
        if preset is None:
            return []
        known, self._of_track = self._of_track, {}
        news: list[PlaceEvent] = []
        for track, candidate in published.items():
            if candidate.reason != "background":
                continue
            place = known.get(track)
            if place is None or (thorough and not place.hidden_id):
                place = self._place_for(track, candidate, preset, background, now)
            if place is None:
                continue
            self._of_track[track] = place
            if place.hidden_at < now:
                place.hidden_s += elapsed_s
                place.hidden_at, place.track_id, place.score = now, track.id, candidate.raw_score
                self.unsaved |= place.woken or place.walker_id is not None
                place.note_intact(now)
                if thorough and self._is_clear(place, tracks, background):
                    place.patch = patch_of(background.picture, place.box(background))
            if thorough and not place.hidden_id:
                news += self._announce(place, tracks, background, clock)
            candidate.hidden_id = place.hidden_id
        if thorough and not background.scenes.lost:
            news += self._reveal(Revealer(tracks, background, clock, self._parameters))
        return news

    def catch_up(self, tracks: list[Track]) -> None:
        """After a restart. Tracks are stored more often, so they know better when a place was last hidden."""
        hidden_at = {track.id: track.strong_at for track in tracks if track.phantom}
        for place in self.places:
            place.hidden_at = max(place.hidden_at, hidden_at.get(place.track_id, 0))
            place.intact_at = max(place.intact_at, place.hidden_at)

    def find(self, hidden_id: str) -> Place | None:
        return next((place for place in self.places if place.hidden_id == hidden_id), None)

    def drop(self, dropped: list[Place]) -> None:
        self.places = [place for place in self.places if place not in dropped]
        self._of_track = {track: place for track, place in self._of_track.items() if place not in dropped}
        self.unsaved |= any(place.hidden_id for place in dropped)

    def move(self, preset: int | None, to: Callable[[Xyxy], Xyxy]) -> None:
        for place in self.places:
            if place.preset == preset:
                place.shares, self.unsaved = to(place.shares), True

    def _place_for(
        self, track: Track, candidate: Candidate, preset: int, background: Background, now: float
    ) -> Place | None:
        """After a long pause, a place is the same only if it looks the same. None if there are too many."""
        parameters, shares = self._parameters, background.view.to_shares(candidate.box)
        alike = [place for place in self.places if place.living == track.living]
        fitting = (
            place
            for place in alike
            if place.preset == preset
            and _is_same_thing(shares, place.shares, parameters)
            and (
                now - place.hidden_at < parameters.horizon_s
                or place.likeness(background) > parameters.stands_out
            )
        )
        if best := max(fitting, key=lambda p: (bool(p.hidden_id), iou(shares, p.shares)), default=None):
            return best
        if len(alike) >= MOST_PLACES:
            idle = (
                p
                for p in alike
                if now - p.hidden_at > (parameters.horizon_s if p.hidden_id else parameters.memory_s)
            )
            oldest = min(idle, key=lambda place: (bool(place.hidden_id), place.hidden_at), default=None)
            if oldest is None:
                return None
            self.drop([oldest])
        label, patch = self._names[candidate.label], patch_of(background.picture, candidate.box)
        place = Place(
            shares, label, track.living, preset, candidate.raw_score, patch, track.id, now, now, now
        )
        self.places.append(place)
        return place

    def _is_clear(self, place: Place, tracks: list[Track], background: Background) -> bool:
        return not any(track.claims or track.newcomer for track in in_front(place.box(background), tracks))

    def _announce(
        self, place: Place, tracks: list[Track], background: Background, clock: Clock
    ) -> Iterator[PlaceEvent]:
        """A box in a frame or two is no hidden place. For the crop's sake, a passer-by is waited for."""
        parameters, box = self._parameters, place.box(background)
        overdue_s = place.hidden_s - (parameters.settle_s if place.living else parameters.proof_s)
        if overdue_s < 0 or (
            overdue_s < parameters.return_s and not self._is_clear(place, tracks, background)
        ):
            return
        if not place.living:
            self.things_told_at = [at for at in self.things_told_at if clock.now - at < 3600]
            if len(self.things_told_at) >= THINGS_AN_HOUR:
                return
            self.things_told_at.append(clock.now)
        place.hidden_id, self.unsaved = f"{place.track_id}-{clock.ts_ms}", True
        place.crop = self._crop(box, background)
        yield PlaceEvent("hidden", place.hidden_id, place.label, place.score, box, place.crop)

    def _crop(self, box: Xyxy, background: Background) -> bytes:
        whole, view = self._whole, background.view
        if whole is not None and whole.shape == view.size[::-1]:
            then, now = patch_of(whole, box, 1), patch_of(background.picture, box)
            if correlation(then, now) > self._parameters.resembles:
                return crop_of(whole, 1, box, view)
        return crop_of(background.picture, FINE, box, view)

    def _reveal(self, revealer: Revealer) -> Iterator[PlaceEvent]:
        background, now = revealer.background, revealer.clock.now
        present = {track.id for track in revealer.tracks if track.observation}
        for place in list(self.places):
            if not (place.living and place.hidden_id and place.preset == background.scenes.preset):
                continue
            if now - place.intact_at > self._parameters.horizon_s and place.track_id not in present:
                continue
            suspects = place.track_id, place.woken, place.walker_id
            alive_id = revealer.weigh(place)
            self.unsaved |= suspects != (place.track_id, place.woken, place.walker_id)
            if alive_id:
                self.drop([place])
                about = place.hidden_id, place.label, place.score, place.box(background), place.crop
                yield PlaceEvent("revealed", *about, place.hidden_at - place.since, alive_id)


def _is_same_thing(box: Xyxy, other: Xyxy, parameters: Parameters) -> bool:
    """The detector cuts a phantom up in many ways. A far smaller box within it may yet be someone else."""
    nested = is_part_of(box, other) or is_part_of(other, box)
    return iou(box, other) > parameters.same_box / (2 if nested else 1)
