"""Which boxes are background."""

from scipy.special import expit, logit

from bem.core.boxes import cells_under, overlaps, stacked
from bem.core.results import Candidate
from bem.memory.fixtures import Fixture, Fixtures
from bem.memory.pixels import NO_SHIFT
from bem.memory.scene import Resemblance, Scene
from bem.methods.rules import Rules
from bem.tracks.track import Track

BACKGROUND = 0.9
BEYOND_DOUBT = 0.96
"""The similarity that it takes to hide a box that a protected track may have a claim to."""
FIXTURE = 0.8
MOSTLY_INTACT = 0.7
NOVEL = 0.75
STRANGE = 0.6
"""A box as unlike its place as this is new even if all round it has changed too: no light does that."""


def weigh(
    candidates: list[Candidate],
    rules: Rules,
    scene: Scene,
    fixtures: Fixtures,
    tracks: list[Track],
    now: float,
    step_s: float,
) -> None:
    """Give the candidates that are background their reason and their lower score."""
    xyxy = stacked(candidate.box for candidate in candidates)
    living = stacked(track.box for track in tracks if track.protected)
    claims = overlaps(xyxy, living)[0].max(1, initial=0).tolist()
    for candidate, fixture, claim in zip(candidates, fixtures.at(xyxy), claims, strict=True):
        seen = scene.resemblance(candidate.box)
        strange = seen.similarity < STRANGE and fixture is None and not scene.upset
        novel = (strange or (seen.similarity < NOVEL and seen.lit_as_before)) and seen.history_s >= 0.5
        candidate.similarity = seen.similarity
        candidate.on_known_ground = seen.known and scene.ready
        passed = fixture is not None and (seen.intact > 0.3 or (fixture.hidden_s > 0 and claim > 0))
        candidate.novel = novel and not passed
        if not rules.suppressible[candidate.label]:
            continue
        if fixture is None and claim < 0.5 and seen.similarity >= FIXTURE and rules.is_strong(candidate):
            fixture = fixtures.add(candidate.box, now)
        if fixture and fixture.seen_at < now:
            fixture.seen_at = now
        if (
            fixture
            and fixture.hidden_s
            and not seen.known
            and not scene.upset
            and scene.shown_before(candidate.box)
        ):
            scene.adopt(cells_under([candidate.box], scene.foreground.shape))
            seen = scene.resemblance(candidate.box)
        if _is_background(seen, fixture, claim, scene, now) or _shows_through(seen, candidate, fixtures, now):
            candidate.reason = "background"
            start = logit(min(candidate.raw_score, rules.thresholds[candidate.label]))
            candidate.score = float(expit(start - 4 * seen.similarity**8))
            if fixture:
                fixture.hidden_s += step_s


def _is_background(
    seen: Resemblance, fixture: Fixture | None, claim: float, scene: Scene, now: float
) -> bool:
    established = fixture is not None and fixture.hidden_s > 0
    if not (scene.ready or established) or (fixture and fixture.in_doubt(now)):
        return False
    if not seen.known:
        # Nothing is learned under a protected track, so whatever was learned here is older than its claim.
        return claim >= 0.5 and seen.history_s >= 0.5 and seen.similarity >= BEYOND_DOUBT
    if not established:
        return seen.similarity >= (BEYOND_DOUBT if claim >= 0.5 else BACKGROUND)
    if seen.similarity >= BACKGROUND:
        return True
    disturbed = not seen.lit_as_before or scene.shift != NO_SHIFT
    if disturbed and seen.similarity >= FIXTURE and claim < 0.5:
        return True
    # Someone is passing in front of it, and most of it still shows.
    return 0 < claim < 0.5 and seen.intact >= 0.5


def _shows_through(seen: Resemblance, candidate: Candidate, fixtures: Fixtures, now: float) -> bool:
    """A passer-by, or their shadow, spoils a fixture's likeness and makes the detector cut it up anew."""
    return seen.known and seen.intact >= MOSTLY_INTACT and fixtures.just_passed(candidate.box, now)
