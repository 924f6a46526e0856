"""The default method. Each frame goes through once: align, compare, associate, classify, emit and learn."""

from dataclasses import replace
from math import inf

from bem.background.alignment import NO_SHIFT
from bem.background.background import Background
from bem.background.scenes import KnownScene
from bem.core.boxes import Boxes, inside, shifted
from bem.core.parameters import Parameters
from bem.core.results import Candidate, FrameResult, ObservedFrame, PlaceEvent, SceneChange, TrackEvent
from bem.core.view import THUMB
from bem.detectors.interface import DetectorOutput
from bem.errors import BemError
from bem.gate import GateResult
from bem.methods import stored
from bem.methods.base import Method
from bem.methods.hidden.places import HiddenPlaces
from bem.methods.hidden.stored import pack_places, unpack_places
from bem.methods.liveness import Liveness
from bem.methods.marking import Marking
from bem.methods.observer import Observer
from bem.methods.rules import Rules
from bem.methods.schedule import Schedule
from bem.methods.verdicts import classify
from bem.tracking.arrival import confirm_arrival
from bem.tracking.events import Announcer
from bem.tracking.track import Track, TrackState
from bem.tracking.tracker import Tracker
from bem.tracking.visit import Visit
from bem_schemas import Command, Mark
from bem_schemas.detections import CameraState


class Regional(Method):
    def __init__(self, rules: Rules, imgsz: int, parameters: Parameters) -> None:
        super().__init__(rules)
        self._names, self._imgsz, self._parameters = rules.names, imgsz, parameters
        self._tracker = Tracker(parameters)
        self._background: Background | None = None
        self._restored: list[KnownScene] = []
        self._was_ready = False
        self._observer = Observer(rules, parameters)
        self._hidden = HiddenPlaces(rules.names, parameters)
        self._published: dict[Track, Candidate] = {}
        self._at_rest: FrameResult | None = None
        """The answer for as long as nothing changes."""
        self._stepped_at = self._predicted_at = self._learned_at = self._seen_whole_at = 0.0
        self._schedule = Schedule()

    def judge(self, gated: GateResult, output: DetectorOutput | None, boxes: Boxes) -> FrameResult:
        if output is not None:
            self._see(gated, output)
        background, now = self._background, self.clock.now
        assert background is not None
        learns = now - self._learned_at >= self._parameters.known_s / 3
        kept = gated.given is None  # given boxes are new in every frame
        if gated.kind == "unchanged" and kept and self._at_rest and not learns:
            self._predicted_at = self._stepped_at = now
            return self._at_rest
        self._tracker.predict(
            gated.thumbnail if background.scenes.shift == NO_SHIFT else None, now, now - self._predicted_at
        )
        self._predicted_at = now
        if gated.kind == "deferred" and kept:
            return self._result(background, [], None, predicted=True)
        result = self._step(background, gated, Candidate.of(boxes), learns)
        rests = gated.kind == "unchanged" and not any(map(self._is_arriving, self._tracker.tracks))
        self._at_rest = replace(result, events=[], scene_change=None) if rests else None
        self._stepped_at = now
        return result

    def _is_arriving(self, track: Track) -> bool:
        """Whoever appears at once and keeps still is confirmed by the frames in which nothing changes."""
        seen, young = track.observation, self.clock.now - track.born_at < self._parameters.settle_s
        return young and not track.arrived and seen is not None and seen.strong and seen.background.novel

    def _step(
        self, background: Background, gated: GateResult, found: list[Candidate], learns: bool
    ) -> FrameResult:
        rules, tracker, parameters = self.rules, self._tracker, self._parameters
        clock, now = self.clock, self.clock.now
        view, moves, given = gated.view, gated.kind in ("full", "partial"), gated.given is not None
        full_pass = gated.kind == "full" or given

        # 1. Align the picture with the scene that it shows.
        people = [each.box for each in found if rules.suppressible[each.label] and rules.is_strong(each)]
        change = self._follow(background, background.align(people if moves else None, now))
        preset = background.scenes.preset

        # 2. Compare each box with the background.
        if full_pass:
            self._observer.forget()
        if gated.kind == "full":
            self._seen_whole_at = now
        # A given box may lie on pixels that were kept. They must not seem to have stayed the same since.
        pixels_at = self._seen_whole_at if given else now
        observations = self._observer.observe(found, tracker.at(preset), background, now, pixels_at)

        # 3. Associate boxes with tracks, and see what the places of the missed ones show.
        if clock.after_gap:
            tracker.end_after_gap(background.picture)
        tracker.update(ObservedFrame(observations, preset, background.picture, view.bounds, full_pass), clock)
        if rules.layout.ignore:
            tracker.end_where(rules.geometry(view).is_ignored)
        tracks = tracker.at(preset)
        self._observer.observe_places(tracks, background, now, thorough=learns)

        # 4. Classify.
        if preset is not None:
            Liveness(tracks, clock, rules.background_after_s, parameters).weigh()
        self._published = classify(tracks, rules, now, parameters)
        reported = [track for track, candidate in self._published.items() if not candidate.reason]
        for track in reported:
            if track.strong_at == now and track.sightings > 1:
                track.shown_s += now - self._stepped_at

        # 5. Emit.
        for track in reported:
            if track.observation:
                confirm_arrival(track, tracker, clock, parameters)
        announcer = Announcer(rules.geometry(view), clock, parameters)
        news: list[TrackEvent | PlaceEvent] = list(announcer.follow(tracker.tracks, reported))
        for track in tracker.retire(preset, view.bounds, now):
            news += announcer.leave(track)
        news += self._hidden.update(self._published, tracks, background, clock, thorough=learns)

        # 6. Learn, but not from where something has come.
        if learns:
            background.learn(
                (t.box for t in tracker.at(preset) if t.claims and t.newcomer), now, now - self._learned_at
            )
            self._learned_at = now
        self._schedule.note_change(bool(news), moves and bool(tracker.tracks))
        return self._result(background, news, change)

    def _see(self, gated: GateResult, output: DetectorOutput) -> None:
        assert gated.thumbnail is not None
        old, new = self.last_frame and self.last_frame.view, gated.view
        if gated.canvas is None:
            self._hidden.see_whole(output.grey)
        if old and old.scaled != new.scaled:
            self._tracker.remap(lambda box: new.from_shares(old.to_shares(box)), self._tracker.tracks)
        if self._background and old and old.scaled == new.scaled:
            self._background.see(gated.thumbnail, output, gated.canvas)
        else:
            preset = self._latest_preset()
            self._background = Background(
                new, gated.thumbnail, output, self._scenes, preset, self.clock.now, self._parameters
            )
            self._restored = []

    def _latest_preset(self) -> int:
        """By the tracks, so that their claims hold even if the scenes are lost."""
        latest = max(self._tracker.tracks, key=lambda track: track.seen_at, default=None)
        return (latest and latest.preset) or 0

    def _follow(self, background: Background, change: SceneChange | None) -> SceneChange | None:
        """Carry the tracks over a change of scene. Returns it if it is news."""
        if change is None:
            return None
        tracker, scenes, now = self._tracker, background.scenes, self.clock.now
        self._observer.forget()
        x, y = change.shift or NO_SHIFT
        # Tracks that have been shifted fit only the shifted scene.
        self._schedule.hurry(scenes_can_wait=(x, y) == NO_SHIFT)
        if (x, y) != NO_SHIFT:
            tracker.remap(lambda box: shifted(box, x, y), tracker.at(scenes.preset))
            view = background.view
            self._hidden.move(scenes.preset, lambda box: view.to_shares(shifted(view.from_shares(box), x, y)))
        if change.change == "moved":
            return change if max(abs(x), abs(y)) >= THUMB else None
        if change.change == "new_view" and not scenes.current.ready:
            resting = [
                t
                for t in tracker.at(scenes.known[1].preset)
                if t.claims and t.seen_at - t.rest_since >= self._parameters.confirm_s
            ]
            if resting:  # they could now be anywhere in the picture
                doubt = tracker.start(background.view.bounds, resting[0].label, True, scenes.preset, now)
                doubt.state, doubt.claim_since = TrackState.LOST, inf
                doubt.alive_s = min(max(t.alive_s for t in resting), self.rules.background_after_s)
        return SceneChange(change.change) if self._was_ready else None

    def _result(
        self,
        background: Background,
        news: list[TrackEvent | PlaceEvent],
        change: SceneChange | None,
        predicted: bool = False,
    ) -> FrameResult:
        candidates, (x, y) = [], background.scenes.shift
        for track, candidate in self._published.items():
            if not candidate.reason:
                candidate.track_id = track.id
                if predicted and not track.stationary:
                    candidate = replace(candidate, box=track.box, carried=True)
            if x or y:
                candidate = replace(candidate, box=shifted(candidate.box, x, y))
            if not candidate.carried or inside(candidate.box, background.view.bounds) > 0.5:
                candidates.append(candidate)
        ready = background.scenes.current.ready
        self._was_ready |= ready
        state: CameraState = "ready" if ready else "relearning" if self._was_ready else "warming_up"
        return FrameResult(candidates, state, background.embedding.similarity, news, change)

    @property
    def visits(self) -> list[Visit]:
        return [track.visit for track in self._tracker.tracks if track.visit]

    def vacate(self) -> list[TrackEvent]:
        """Only the telling ends. The tracks go on as they were, so nobody loses their protection."""
        if not (self.last_frame and self.visits):
            return []
        announcer = Announcer(self.rules.geometry(self.last_frame.view), self.clock, self._parameters)
        self._at_rest = None
        self._schedule.note_change(news=True)
        return [event for track in self._tracker.tracks for event in announcer.leave(track)]

    def reset(self) -> None:
        """Whoever was seen to come or to stir stays protected."""
        tracker, self._restored = self._tracker, []
        tracker.tracks = [track for track in tracker.tracks if track.arrived or not track.phantom]
        if self._background:
            self._background.reset(self.clock.now)

    def mark(self, command: Command) -> Mark:
        marking = self._marking()
        if marking and command.action == "protect":
            return marking.protect(command)
        if marking and self._background:
            return marking.learn(command, self._background)
        raise BemError("the camera has sent no frame lately: try again once it does")

    def unmark(self, mark_id: str) -> None:
        _, looks = self.rules.marks.remove(mark_id)
        if marking := self._marking():
            marking.bring_back(looks)

    def _marking(self) -> Marking | None:
        if self.last_frame is None:
            return None
        if self._background:
            preset = self._background.scenes.preset
        else:
            preset = self._restored[0].preset if self._restored else self._latest_preset()
        return Marking(
            self._tracker,
            self._hidden,
            preset,
            self.last_frame.view,
            self.rules,
            self.clock,
            self._parameters,
        )

    def reconsider(self) -> None:
        self._at_rest = None
        self._observer.forget()
        self._schedule.hurry()

    @property
    def _scenes(self) -> list[KnownScene]:
        return self._background.scenes.known if self._background else self._restored

    def snapshot(self, everything: bool, busy: bool) -> dict[str, bytes]:
        scenes, parts = self._scenes, {}
        due = self._schedule.take(self.clock.now, scenes, self._tracker, everything, busy)
        if "prototypes" in due:
            parts["prototypes"] = stored.pack_scenes(scenes, self._imgsz)
        if self._hidden.unsaved or ("prototypes" in due and self._hidden.places):
            parts["hidden"], self._hidden.unsaved = pack_places(self._hidden), False
        if "tracks" in due:
            parts["tracks"] = stored.pack_tracks(
                self.clock, self.last_frame, self._tracker, self._names, self._was_ready
            )
        return parts

    def restore(self, part: str, data: bytes) -> None:
        if part == "prototypes":
            self._restored = stored.unpack_scenes(data, self._imgsz, self._parameters)
        elif part == "hidden":
            unpack_places(data, self._hidden)
        elif part == "tracks":
            self.clock, self.last_frame, self._tracker, self._was_ready = stored.unpack_tracks(
                data, self.rules, self._parameters
            )
        self._hidden.catch_up(self._tracker.tracks)
        # Should the tracks be damaged, the clock must still not be behind the key frames.
        self.clock.now = max(
            [self.clock.now, *(frame.at for scene in self._restored for frame in scene.history.frames)]
        )
        self._stepped_at = self._predicted_at = self._learned_at = self.clock.now
