"""The default method: a background for each place in the picture, and tracks that protect what lives."""

from collections.abc import Callable
from dataclasses import replace

from bem.boxes import Boxes, Xyxy, cells_under, iou, overlaps, shifted, stacked
from bem.detectors.interface import ModelInfo, Sight
from bem.errors import BemError
from bem.findings import Finding, Happening, Judgement, Upheaval
from bem.gate import Look
from bem.memory import stored
from bem.memory.fixtures import Fixtures
from bem.memory.method import Method, NeedsConfirmation
from bem.memory.pixels import NO_SHIFT
from bem.memory.scene import WARM_UP_S, Learned, Scene
from bem.memory.verdicts import weigh
from bem.rules import Rules
from bem.tracks.duplicates import mark_duplicates
from bem.tracks.milestones import milestones
from bem.tracks.track import Track
from bem.tracks.tracker import LOST_AT_REST_S, Tracker
from bem.view import CELL, View
from bem_schemas.detections import CameraState

LEARN_EVERY_S = 0.5
SAVE_TRACKS_S = 10.0
SAVE_PROTOTYPES_S = 120.0
NOVEL_S = 0.4
"""A track is protected once it alone has differed from the background for this long."""


class Regional(Method):
    def __init__(self, rules: Rules, info: ModelInfo, imgsz: int) -> None:
        super().__init__(rules)
        self._info, self._imgsz = info, imgsz
        self._restored: Learned | None = None
        self._objects_changed = self._learned_changed = False
        self._objects_due_at = self._learned_due_at = 0.0
        self._tracker = Tracker()
        self._fixtures = Fixtures()
        self._scene: Scene | None = None
        self._view: View | None = None
        self._was_ready = False
        self._protect_all = False
        self._judged_at = self._learned_at = 0.0
        self._last = Judgement([])
        self._reported: list[tuple[Finding, Track]] = []
        self._suppressed: list[Finding] = []
        self._at_rest = False

    def judge(self, look: Look, sight: Sight | None, boxes: Boxes) -> Judgement:
        now = self.clock.now
        if sight is not None:
            self._see(look, sight)
        assert self._scene is not None
        if look.kind == "deferred":
            return self._glide(self._scene, now)
        if look.kind == "unchanged" and self._at_rest and now - self._learned_at < LEARN_EVERY_S:
            return self._last
        judgement = self._step(self._scene, look, boxes)
        self._last = Judgement(judgement.findings, judgement.state, judgement.similarity)
        self._at_rest = look.kind == "unchanged" and not self._scene.upset and self._scene.shift == NO_SHIFT
        self._judged_at = now
        return judgement

    def reset(self) -> None:
        self._fixtures, self._restored, self._at_rest = Fixtures(), None, False
        if self._scene:
            self._scene.start_over()
        self._save_soon()

    def learn(self, frame_box: Xyxy, confirmed: bool) -> None:
        if self._scene is None or self._view is None:
            raise BemError("the camera has sent no frame lately: try again once it does")
        tracker, region = self._tracker, self._view.from_frame(stacked([frame_box]))
        cells = cells_under(region.tolist(), self._view.grid)
        if not cells.any():
            raise BemError("the box lies outside the frame, which is {}x{}".format(*self._view.frame))
        covered = overlaps(stacked(track.box for track in tracker.tracks), region)[1][:, 0] > 0.3
        inside = [track for track, is_covered in zip(tracker.tracks, covered, strict=True) if is_covered]
        living = [track for track in inside if track.protected and self.rules.suppressible[track.label]]
        if living and not confirmed:
            names = ", ".join(f"{self._info.names[track.label]} {track.id}" for track in living)
            raise NeedsConfirmation(f"it would hide what was seen to arrive or move: {names}")
        for track in living:
            track.protected, track.origin = False, track.box
        tracker.guards = [guard for guard in tracker.guards if not iou(guard.box, region[0])]
        self._scene.adopt(cells)
        self._at_rest = False
        self._save_soon()

    def snapshot(self, everything: bool) -> dict[str, bytes]:
        now, parts = self.clock.now, {}
        learned = self._scene.learned if self._scene else self._restored
        if self._learned_changed and (everything or now >= self._learned_due_at):
            parts["prototypes"] = stored.pack_learned(learned, self._info.fingerprint, self._imgsz)
            # A young memory changes fastest, so the waits double.
            learned_s = learned.learned_s if learned else 0.0
            wait_s = WARM_UP_S - learned_s if learned_s < WARM_UP_S else min(learned_s, SAVE_PROTOTYPES_S)
            self._learned_changed, self._learned_due_at = False, now + wait_s
        if parts or (self._objects_changed and (everything or now >= self._objects_due_at)):
            labels = {track.label: self._info.names[track.label] for track in self._tracker.tracks}
            facts = self._fixtures.all, self._was_ready, self._protect_all
            parts["tracks"] = stored.pack_objects(
                stored.Objects(self.clock, self._view, self._tracker, labels, *facts)
            )
            self._objects_changed, self._objects_due_at = False, now + SAVE_TRACKS_S
        return parts

    def restore(self, part: str, data: bytes) -> None:
        if part == "prototypes":
            self._restored = stored.unpack_learned(data, self._info.fingerprint, self._imgsz)
        elif part == "tracks":
            saved = stored.unpack_objects(data)
            self.clock, self._view, self._tracker = saved.clock, saved.view, saved.tracker
            self._fixtures.all = saved.fixtures
            self._was_ready, self._protect_all = saved.was_ready, saved.protect_all
            self._judged_at = self._learned_at = self.clock.now
            self._learned_due_at = self.clock.now + WARM_UP_S
            self._tracker.relabel(saved.labels, self._info.names, self.clock.now)

    def _save_soon(self) -> None:
        self._objects_changed = self._learned_changed = True
        self._objects_due_at = self._learned_due_at = 0.0

    def _remap(self, to: Callable[[Xyxy], Xyxy]) -> None:
        for track in self._tracker.tracks:
            track.remap(to)
        for guard in self._tracker.guards:
            guard.box = to(guard.box)
        for fixture in self._fixtures.all:
            fixture.box = to(fixture.box)

    def _someone_rests(self) -> bool:
        tracks = self._tracker.tracks
        return any(t.protected and t.stationary and self.rules.suppressible[t.label] for t in tracks)

    def _see(self, look: Look, sight: Sight) -> None:
        assert look.thumbnail is not None
        old, new = self._view, look.view
        if old and old.scaled != new.scaled:
            self._remap(lambda box: new.from_shares(old.to_shares(box)))
            self._fixtures, self._scene, self._restored = Fixtures(), None, None
            self._protect_all = self._someone_rests()
        if self._scene is None:
            fits = self._restored and self._restored.background.prototypes.shape == sight.features.shape
            self._scene = Scene(look.thumbnail, sight.features, self._restored if fits else None)
            self._restored = None
            if not self._scene.ready:
                self._learned_due_at = 0.0
        else:
            self._scene.see(look.thumbnail, sight.features, look.canvas)
        self._view = look.view

    def _step(self, scene: Scene, look: Look, boxes: Boxes) -> Judgement:
        now, rules, tracker = self.clock.now, self.rules, self._tracker
        step_s = now - self._judged_at
        findings = Finding.of(boxes)
        if look.kind != "unchanged":
            scene.register(cells_under((t.box for t in tracker.tracks if t.protected), look.view.grid, CELL))
        upheaval = self._follow_scene(scene, look.view, now)
        x, y = scene.shift
        for finding in findings:
            finding.box = shifted(finding.box, -x, -y)

        weigh(findings, rules, scene, self._fixtures, tracker.tracks, now, step_s)
        self._suppressed = [f for f in findings if f.reason and rules.is_strong(f)]
        self._drop_tracks_of_background()
        reported = tracker.update(
            [f for f in findings if not f.reason], rules, scene, look.view.bounds, now, step_s
        )
        for finding, track in reported:
            self._protect(track, finding, scene, step_s)
        mark_duplicates(reported, rules, scene.foreground, step_s)
        self._suppressed += [f for f, _ in reported if f.reason and not f.carried and rules.is_strong(f)]
        self._reported = [(f, track) for f, track in reported if not f.reason]

        happenings = self._happenings(scene, look.view, step_s)
        if now - self._learned_at >= LEARN_EVERY_S:
            self._learn(
                scene, look.view, [f.box for f in findings if f.novel and rules.suppressible[f.label]]
            )
        self._objects_changed = self._learned_changed = True
        if happenings or upheaval or (tracker.tracks and look.kind != "unchanged"):
            self._objects_due_at = now
        for finding, track in self._reported:
            finding.track_id, finding.stationary = track.id, track.stationary
        shown = [finding for finding, _ in self._reported] + self._suppressed
        if scene.shift != NO_SHIFT:
            shown = [replace(finding, box=shifted(finding.box, x, y)) for finding in shown]
        return Judgement(shown, self._state(scene), scene.similarity, happenings, upheaval)

    def _glide(self, scene: Scene, now: float) -> Judgement:
        """A frame between looks: what moves is placed by its track."""
        self._at_rest = False
        x, y = scene.shift
        shown = [replace(finding, box=shifted(finding.box, x, y)) for finding in self._suppressed]
        for finding, track in self._reported:
            box = shifted(track.expected(now), x, y)
            shown.append(replace(finding, box=box, carried=finding.carried or not track.stationary))
        return Judgement(shown, self._last.state, self._last.similarity)

    def _state(self, scene: Scene) -> CameraState:
        if scene.ready:
            self._was_ready, self._protect_all = True, False
            return "ready"
        return "relearning" if self._was_ready else "warming_up"

    def _drop_tracks_of_background(self) -> None:
        for track in self._tracker.tracks:
            if track.protected or not self.rules.suppressible[track.label]:
                continue
            if any(f.reason == "background" and iou(track.box, f.box) > 0.6 for f in self._suppressed):
                track.strong_s, track.held_at = 0.0, -LOST_AT_REST_S

    def _protect(self, track: Track, finding: Finding, scene: Scene, step_s: float) -> None:
        if track.protected or finding.carried:
            return
        track.novel_s = track.novel_s + step_s if finding.novel else 0.0
        if track.has_travelled or track.novel_s >= NOVEL_S or self._protect_all:
            track.protected = True
            if track.native:
                scene.forget(track.origin)

    def _happenings(self, scene: Scene, view: View, step_s: float) -> list[Happening]:
        tracker, happenings = self._tracker, []
        for finding, track in self._reported:
            if not finding.carried:
                zones = self.rules.zones_of(track.box, view)
                for milestone, where in milestones(track, zones, tracker.tracks, self.rules):
                    happenings.append(
                        Happening(milestone, track.id, track.label, track.score, track.box, where)
                    )
        for track in tracker.retire(self.rules, scene, self.clock.now, step_s):
            if track.arrived:
                zones = self.rules.zones_of(track.box, view)
                happenings.append(Happening("left", track.id, track.label, track.score, track.box, zones))
        return happenings

    def _learn(self, scene: Scene, view: View, novel: list[Xyxy]) -> None:
        now, tracker = self.clock.now, self._tracker
        if scene.upset or scene.shift != NO_SHIFT:
            self._fixtures.look_away()
        else:
            moving = stacked(t.expected(now) for t in tracker.tracks if t.protected and not t.stationary)
            for fixture in self._fixtures.watch(scene, moving, now):
                scene.forget(fixture.box)
                self._objects_due_at = self._learned_due_at = now
                tracker.guard(fixture.box, now)
        tracker.release_guards(scene, now)
        protected = [t.expected(now) for t in tracker.tracks if t.protected] + [g.box for g in tracker.guards]
        scene.learn(cells_under(protected + novel, view.grid, CELL / 2), now - self._learned_at)
        self._learned_at = now

    def _follow_scene(self, scene: Scene, view: View, now: float) -> Upheaval | None:
        change = scene.lasting_change(now)
        if change is None:
            return None
        self._fixtures.look_away()
        self._objects_due_at = self._learned_due_at = now
        if change == "moved":
            x, y = scene.shift
            self._remap(lambda box: shifted(box, x, y))
            return scene.follow()
        was_ready = scene.ready
        still_there = [f.box for f in self._suppressed if f.reason == "background"]
        scene.switch()
        if change == "lighting":
            scene.adopt(cells_under(still_there, view.grid))
        else:
            self._protect_all = self._someone_rests()
        return Upheaval("lighting" if change == "lighting" else "new_view") if was_ready else None
