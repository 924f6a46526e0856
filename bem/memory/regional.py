"""The default method: a background for each place in the picture, and tracks that protect what lives."""

from collections.abc import Callable
from dataclasses import replace

from bem.core.arrays import Picture
from bem.core.boxes import Boxes, Xyxy, cells_under, shifted, stacked
from bem.core.results import Candidate, FrameResult, SceneChange
from bem.core.view import CELL, View
from bem.detectors.interface import DetectorOutput, ModelInfo
from bem.errors import BemError
from bem.gate import GateResult
from bem.memory import stored
from bem.memory.fixtures import Fixtures
from bem.memory.pixels import NO_SHIFT, moved
from bem.memory.scene import WARM_UP_S, Learned, Scene
from bem.memory.verdicts import weigh
from bem.methods.base import Method, NeedsConfirmation
from bem.methods.rules import Rules
from bem.tracks.duplicates import mark_duplicates
from bem.tracks.milestones import happenings, is_confirmed
from bem.tracks.track import Track
from bem.tracks.tracker import Tracker
from bem_schemas.detections import CameraState

LEARN_EVERY_S = 0.5
SAVE_TRACKS_S = 10.0
SAVE_PROTOTYPES_S = 120.0


class Regional(Method):
    """Tracks and fixtures are in the background's coordinates, which a shaking camera does not move."""

    def __init__(self, rules: Rules, info: ModelInfo, imgsz: int) -> None:
        super().__init__(rules)
        self._info, self._imgsz = info, imgsz
        self._tracker = Tracker()
        self._fixtures = Fixtures()
        self._scene: Scene | None = None
        self._restored: Learned | None = None
        self._view: View | None = None
        self._was_ready = False
        self._save_tracks, self._save_prototypes = stored.Due(), stored.Due()
        self._judged_at = self._learned_at = self._followed_at = self._stored_step = 0.0
        self._followed: Picture | None = None
        self._reported: list[tuple[Candidate, Track]] = []
        self._suppressed: list[Candidate] = []
        self._at_rest: FrameResult | None = None
        """The answer for as long as nothing changes."""

    def judge(self, look: GateResult, output: DetectorOutput | None, boxes: Boxes) -> FrameResult:
        if output is not None:
            self._see(look, output)
        scene = self._scene
        assert scene is not None
        unchanged = look.kind == "unchanged"
        # Steps are skipped at rest, and not stored. Whatever has come since was not there a frame ago.
        if self._stored_step or (self._at_rest and not unchanged):
            self._judged_at = self.clock.now - min(self.clock.step, self._stored_step or self.clock.step)
            self._at_rest, self._stored_step = None, 0.0
        if look.kind == "deferred":
            return self._between_looks(scene, look)
        if unchanged and self._at_rest and self.clock.now - self._learned_at < LEARN_EVERY_S:
            return self._at_rest
        result = self._step(scene, look, boxes)
        self._at_rest = (
            replace(result, happenings=[], scene_change=None) if unchanged and scene.calm else None
        )
        self._judged_at = self.clock.now
        return result

    def reset(self) -> None:
        self._fixtures, self._restored = Fixtures(), None
        if self._scene:
            self._scene.start_over()
        self._after_command()

    def learn(self, frame_box: Xyxy, confirmed: bool) -> None:
        if self._scene is None or self._view is None:
            raise BemError("the camera has sent no frame lately: try again once it does")
        view, protection, living = self._view, self._tracker.protection, self._tracker.living(self.rules)
        [region] = view.from_frame(stacked([frame_box]).clip(0, view.frame * 2)).tolist()
        if not (region[0] < region[2] and region[1] < region[3]):
            raise BemError("the box lies outside the frame, which is {}x{}".format(*view.frame))
        tracks, guards = protection.within(region, living)
        if (tracks or guards) and not confirmed:
            names = [f"{self._info.names[track.label]} {track.id}" for track in tracks]
            names += ["someone lost from sight"] * bool(guards)
            raise NeedsConfirmation(f"it would hide what was seen to arrive or move: {', '.join(names)}")
        protection.lift(region, living)
        self._scene.adopt(cells_under([region], view.grid))
        self._after_command()

    def snapshot(self, everything: bool) -> dict[str, bytes]:
        now, parts = self.clock.now, {}
        learned = self._scene.learned if self._scene else self._restored
        # A young memory changes fastest, so the waits double.
        wait_s = min(max(learned.learned_s if learned else 0.0, WARM_UP_S), SAVE_PROTOTYPES_S)
        if self._save_prototypes.take(now, wait_s, everything):
            parts["prototypes"] = stored.pack_learned(learned, self._info.fingerprint, self._imgsz)
        if self._save_tracks.take(now, SAVE_TRACKS_S, everything or bool(parts)):
            labels = {track.label: self._info.names[track.label] for track in self._tracker.tracks}
            parts["tracks"] = stored.pack_objects(
                stored.Objects(
                    self.clock, self._view, self._tracker, labels, self._fixtures.all, self._was_ready
                )
            )
        return parts

    def restore(self, part: str, data: bytes) -> None:
        if part == "prototypes":
            self._restored = stored.unpack_learned(data, self._info.fingerprint, self._imgsz)
        elif part == "tracks":
            saved = stored.unpack_objects(data)
            self.clock, self._view, self._tracker = saved.clock, saved.view, saved.tracker
            self._fixtures.all, self._was_ready = saved.fixtures, saved.was_ready
            self._judged_at = self._learned_at = self._followed_at = self.clock.now
            self._stored_step = self.clock.step
            self._save_prototypes.at = self.clock.now + WARM_UP_S
            self._tracker.relabel(saved.labels, self._info.names, self.clock.now)

    def _after_command(self) -> None:
        self._at_rest = None
        self._save_now()

    def _save_now(self) -> None:
        self._save_tracks.hurry()
        self._save_prototypes.hurry()

    def _remap(self, to: Callable[[Xyxy], Xyxy]) -> None:
        self._followed = None
        self._tracker.remap(to)
        for fixture in self._fixtures.all:
            fixture.box = to(fixture.box)

    def _see(self, look: GateResult, output: DetectorOutput) -> None:
        assert look.thumbnail is not None
        old, new = self._view, look.view
        if old and old.scaled != new.scaled:
            self._remap(lambda box: new.from_shares(old.to_shares(box)))
            self._fixtures, self._scene, self._restored = Fixtures(), None, None
            self._tracker.protection.lose_bearings(self._tracker.living(self.rules))
        if self._scene is None:
            fits = self._restored and self._restored.background.prototypes.shape == output.features.shape
            self._scene = Scene(look.thumbnail, output.features, self._restored if fits else None)
            self._restored = None
            if not self._scene.ready:
                self._save_prototypes.hurry()
        else:
            self._scene.see(look.thumbnail, output.features, look.canvas)
        self._view = look.view

    def _step(self, scene: Scene, look: GateResult, boxes: Boxes) -> FrameResult:
        now, rules, tracker, view = self.clock.now, self.rules, self._tracker, look.view
        step_s, moves = now - self._judged_at, look.kind != "unchanged"
        if moves:
            scene.register(cells_under((t.box for t in tracker.tracks if t.protected), view.grid, CELL))
        scene_change = self._follow_scene(scene, view)
        if moves:
            self._follow_tracks(scene.picture, view)
        candidates = _shifted(Candidate.of(boxes), -scene.shift[0], -scene.shift[1])

        weigh(candidates, rules, scene, self._fixtures, tracker.tracks, now, step_s)
        background = [
            candidate for candidate in candidates if candidate.reason and rules.is_strong(candidate)
        ]
        tracker.drop(background, rules)
        followed = tracker.update(
            [f for f in candidates if not f.reason], rules, scene, view.bounds, now, step_s
        )
        mark_duplicates(followed, rules, scene.foreground, step_s)
        self._reported = [(candidate, track) for candidate, track in followed if not candidate.reason]
        self._suppressed = background + [f for f, _ in followed if f.reason and rules.is_strong(f)]

        for candidate, track in self._reported:
            if is_confirmed(track) and track.protected and not track.arrived and not candidate.carried:
                tracker.reunite(candidate, track, scene, view.bounds, now)
        news = happenings(self._reported, tracker.retire(rules, scene, view.bounds, now, step_s), rules, view)
        if now - self._learned_at >= LEARN_EVERY_S:
            self._learn(scene, view, [f.box for f in candidates if f.novel and rules.suppressible[f.label]])
        self._save_tracks.changed = self._save_prototypes.changed = True
        if scene.has_forgotten:  # or a crash would bring the person back into the background
            scene.has_forgotten = False
            self._save_now()
        if news or (tracker.tracks and moves):
            self._save_tracks.hurry()
        shown = _shifted([candidate for candidate, _ in self._reported] + self._suppressed, *scene.shift)
        return FrameResult(shown, self._state(scene), scene.similarity, news, scene_change)

    def _between_looks(self, scene: Scene, look: GateResult) -> FrameResult:
        assert look.thumbnail is not None
        picture = moved(look.thumbnail, (-scene.shift[0], -scene.shift[1]))
        self._follow_tracks(picture, look.view)
        placed = [
            candidate
            if track.stationary
            else replace(candidate, box=scene.trimmed(track.box, picture), carried=True)
            for candidate, track in self._reported
            if track.in_view or track.seen == track.box
        ]
        return FrameResult(
            _shifted(placed + self._suppressed, *scene.shift), self._state(scene), scene.similarity
        )

    def _follow_tracks(self, picture: Picture, view: View) -> None:
        now = self.clock.now
        self._tracker.advance(self._followed, picture, view.bounds, now, now - self._followed_at)
        self._followed, self._followed_at = picture, now

    def _state(self, scene: Scene) -> CameraState:
        if scene.ready:
            self._was_ready, self._tracker.protection.of_all = True, False
            return "ready"
        return "relearning" if self._was_ready else "warming_up"

    def _learn(self, scene: Scene, view: View, novel: list[Xyxy]) -> None:
        now, tracker = self.clock.now, self._tracker
        protection, protected = tracker.protection, [track for track in tracker.tracks if track.protected]
        moving = stacked(track.box for track in protected if not track.stationary)
        for fixture in self._fixtures.watch(scene, moving, now):
            scene.forget(fixture.box)
            protection.guard(fixture.box, now)
        protection.release(tracker.living(self.rules), scene, now)
        spared = novel + [track.box for track in protected] + [guard.box for guard in protection.guards]
        if not (scene.ready or scene.upset):  # so that a crash does not begin the warm-up again
            self._save_prototypes.hurry()
        scene.learn(cells_under(spared, view.grid, CELL / 2), now - self._learned_at)
        self._learned_at = now

    def _follow_scene(self, scene: Scene, view: View) -> SceneChange | None:
        change = scene.lasting_change(self.clock.now)
        if change is None:
            return None
        self._fixtures.look_away()
        self._save_now()
        if change == "moved":
            x, y = scene.shift
            self._remap(lambda box: shifted(box, x, y))
            return scene.follow()
        was_ready = scene.ready
        scene.switch()
        if change == "lighting":
            scene.adopt(cells_under((f.box for f in self._suppressed if f.reason == "background"), view.grid))
        else:
            self._tracker.protection.lose_bearings(self._tracker.living(self.rules))
        return SceneChange(change) if was_ready else None


def _shifted(candidates: list[Candidate], x: float, y: float) -> list[Candidate]:
    if (x, y) == NO_SHIFT:
        return candidates
    return [replace(candidate, box=shifted(candidate.box, x, y)) for candidate in candidates]
