"""Compares boxes with the background, and words the results for the tracker."""

from itertools import compress
from math import inf

from bem.background.background import Background, Expectation
from bem.core.boxes import Xyxy, is_part_of, overlaps, shifted, stacked
from bem.core.parameters import Parameters
from bem.core.results import Candidate, Observation, Resemblance
from bem.methods.rules import Rules
from bem.tracking.track import Track, TrackState
from bem_schemas.layout import Verdict


class Observer:
    def __init__(self, rules: Rules, parameters: Parameters) -> None:
        self._rules, self._parameters = rules, parameters
        self._known: dict[tuple[Xyxy, int], Observation] = {}

    def forget(self) -> None:
        """Compare every box anew, even one that is only kept from an earlier frame."""
        self._known = {}

    def observe(
        self,
        found: list[Candidate],
        tracks: list[Track],
        background: Background,
        now: float,
        pixels_at: float,
    ) -> list[Observation]:
        """What the picture shows under the boxes is from `pixels_at` or later."""
        rules, (x, y) = self._rules, background.scenes.shift
        decided = [track for track in tracks if track.alive_s]
        boxes = [shifted(each.box, -x, -y) for each in found]
        touching = overlaps(stacked(boxes), stacked(t.box for t in decided))[1] > self._parameters.same_box
        known, self._known = self._known, {}
        for each, box, touches in zip(found, boxes, touching.tolist(), strict=True):
            key, living = (each.box, each.label), rules.suppressible[each.label]
            if key in self._known:  # given twice, and the better one came first
                continue
            if key in known:
                self._known[key] = known[key]._replace(fresh=False)
                continue
            near = list(compress(decided, touches))
            expected = _expectation(near) or (None if living else "same")
            resemblance = background.compare(box, self._claimed_since(box, near, now), pixels_at, expected)
            mark = self._mark_on(box, near, background) if rules.marks.given else None
            if mark == "not_real":
                if not (resemblance.resembles or background.scenes.lost):
                    background.adopt(box)  # so that it is also known while someone covers a part of it
                resemblance = Resemblance(1.0, True, False, "returned")
            kind = rules.is_strong(each), living, rules.is_person[each.label]
            self._known[key] = Observation(box, each.label, each.raw_score, *kind, True, resemblance, mark)
        return list(self._known.values())

    def observe_places(self, tracks: list[Track], background: Background, now: float, thorough: bool) -> None:
        """See what the places of missed tracks show. Those of phantoms and lost tracks only if `thorough`."""
        for track in tracks:
            waits = track.phantom or track.state is TrackState.LOST
            if track.observation is None and track.alive_s and (thorough or not waits):
                track.place = background.compare(track.box, track.claim_since, now, _expectation([track]))

    def _mark_on(self, box: Xyxy, near: list[Track], background: Background) -> Verdict | None:
        """No mark hides someone who has walked there, however like its object they look."""
        marks, view = self._rules.marks, background.view
        if marks.protecting(box, view, self._parameters):
            return "real"
        if any(track.alive_s == inf for track in near):
            return None
        return "not_real" if marks.hiding(box, view, background.picture, self._parameters) else None

    def _claimed_since(self, box: Xyxy, near: list[Track], now: float) -> float:
        """A box on a claimed place is compared only with what the place showed before the claim."""
        parameters = self._parameters
        alive = (t for t in near if t.claims and (t.newcomer or t.alive_s >= parameters.change_weight))
        times = (track.claim_since for track in alive if is_part_of(box, track.box))
        return min((at for at in times if at < now - parameters.confirm_s), default=inf)


def _expectation(near: list[Track]) -> Expectation:
    walking = near and all(track.newcomer and track.state is TrackState.CONFIRMED for track in near)
    return "different" if walking else None
