"""A camera's background, and how the newest picture compares with it."""

from collections.abc import Iterable
from typing import Literal

import cv2

from bem.background.alignment import NO_SHIFT, moved
from bem.background.embedding import EmbeddingMemory
from bem.background.history import History
from bem.background.scenes import KnownScene, Scenes
from bem.core.arrays import Picture
from bem.core.boxes import Xyxy, cells_under
from bem.core.correlation import detail
from bem.core.parameters import Parameters
from bem.core.results import Resemblance, SceneChange
from bem.core.view import CELL, FINE, THUMB, View
from bem.detectors.interface import Canvas, DetectorOutput

Expectation = Literal["same", "different"] | None


class Background:
    """Boxes are in the scene's coordinates, which shaking does not move: the view's, less the shift."""

    def __init__(
        self,
        view: View,
        thumbnail: Picture,
        output: DetectorOutput,
        known: list[KnownScene],
        preset: int,
        now: float,
        parameters: Parameters,
    ) -> None:
        """`output` is that of a full pass. `preset` is for the first scene, if no known one fits."""
        self.view, self._parameters, self._thumbnail = view, parameters, thumbnail
        fitting = [scene for scene in known if scene.reference.shape == thumbnail.shape]
        first = KnownScene(preset, thumbnail, History([], parameters))
        self.scenes = Scenes(fitting or [first], parameters)
        self.embedding = EmbeddingMemory(output.features, now, parameters)
        self._grey = _halved(output.grey)
        self._usual_agreement = 1.0
        """Under one with water, leaves or a crowd."""
        self._verified = not fitting
        """False until the first picture has been compared with scenes that were stored."""
        self._whole = True

    def see(self, thumbnail: Picture, output: DetectorOutput, canvas: Canvas | None) -> None:
        self._thumbnail, self._whole = thumbnail, canvas is None
        self.embedding.see(output.features, canvas)
        grey = _halved(output.grey)
        if canvas is None:
            self._grey = grey
        for tile in canvas.tiles if canvas else ():
            x, y, width, height, to_x, to_y = (value // FINE for value in tile)
            self._grey[y : y + height, x : x + width] = grey[to_y : to_y + height, to_x : to_x + width]

    def align(self, people: Iterable[Xyxy] | None, now: float) -> SceneChange | None:
        """Find the scene and the shift. `people` are in the view's coordinates; None if nothing changed."""
        scenes, change = self.scenes, None
        if people is not None:
            disturbed = self.embedding.agreement < self._parameters.disturbed * self._usual_agreement
            disturbed |= scenes.lost or scenes.shift != NO_SHIFT or not self._verified
            change = scenes.locate(self._thumbnail, ~cells_under(people, self.view.grid), disturbed, now)
            self._verified = True
        change = change or scenes.settle(self._thumbnail, now)
        if change:
            self.embedding.restart(now)
        if people is not None or change:
            self._line_up()
        history = scenes.current.history
        if (self._whole or not history.frames) and not scenes.lost:
            history.add(self._detail, now)
            scenes.current.ready |= now - history.frames[0].at >= self._parameters.proof_s
        self._whole = False
        return change

    def compare(self, box: Xyxy, before: float, now: float, expected: Expectation = None) -> Resemblance:
        """Against what was learned `before`. The key frames cost most, and are skipped if as `expected`."""
        scenes, parameters = self.scenes, self._parameters
        if scenes.preset is None:
            return Resemblance(0.0, False, False, "unknown")
        in_register = scenes.shift == NO_SHIFT and not scenes.lost
        cosine, known = self.embedding.compare(box, before) if in_register else (0.0, False)
        if expected == "same" and known and cosine > parameters.resembles:
            return Resemblance(cosine, True, False, "unknown")
        if expected == "different" and known and cosine < parameters.stands_out:
            return Resemblance(cosine, False, True, "disturbed")
        # Features change with the light, and the pattern of fine detail does not.
        correlation, stillness = scenes.current.history.compare(self._detail, box, before, now)
        if scenes.lost:
            stillness = "unknown"
        elif stillness == "changed" and not (in_register and self.embedding.is_calm_round(box)):
            stillness = "disturbed"
        if stillness == "returned" and before < now and known and cosine < parameters.stands_out:
            correlation, stillness = (
                0.0,
                "still",
            )  # the prototypes were spared, and know the place without them
        if not known and stillness in ("changed", "disturbed") and correlation < parameters.stands_out:
            cosine, known = 0.0, True  # the prototypes have only just begun again, from this very picture
        similarity = max(cosine, correlation)
        resembles = (similarity if known else correlation) > parameters.resembles
        return Resemblance(similarity, resembles, known and similarity < parameters.novel, stillness)

    def learn(self, occupied: Iterable[Xyxy], now: float, elapsed_s: float) -> None:
        # One snapshot must not outweigh all that came before it.
        scenes, elapsed_s = self.scenes, min(elapsed_s, self._parameters.follow_s)
        if scenes.lost:
            return
        scenes.learn(moved(self._thumbnail, (-scenes.shift[0], -scenes.shift[1]), THUMB), elapsed_s)
        if scenes.shift == NO_SHIFT:
            rate = elapsed_s / (elapsed_s + self._parameters.follow_s)
            self._usual_agreement += rate * (self.embedding.agreement - self._usual_agreement)
            self.embedding.learn(cells_under(occupied, self.view.grid, CELL / 2), now, elapsed_s)

    def adopt(self, box: Xyxy) -> None:
        """Take a place for background as it is now."""
        self.embedding.adopt(box)
        self.scenes.current.history.adopt(self._detail, box)

    def reset(self, now: float) -> None:
        scene = KnownScene(self.scenes.current.preset, self._thumbnail, History([], self._parameters))
        self.scenes = Scenes([scene], self._parameters)
        self.embedding.restart(now)
        self._line_up()

    def _line_up(self) -> None:
        # The edge of the padding would be the sharpest detail of all, and the same in every picture.
        left, top, right, bottom = (side // FINE for side in self.view.bounds)
        grey = self._grey
        if right - left > 2 and bottom - top > 2:
            grey[: top + 1], grey[bottom:] = grey[top + 1], grey[bottom - 1]
            grey[:, : left + 1], grey[:, right:] = grey[:, [left + 1]], grey[:, [right - 1]]
        self.picture = moved(grey, (-self.scenes.shift[0], -self.scenes.shift[1]), FINE)
        """The view in grey, at FINE view pixels to one, in the scene's coordinates."""
        self._detail = detail(self.picture)


def _halved(grey: Picture) -> Picture:
    return cv2.resize(grey, None, fx=1 / FINE, fy=1 / FINE, interpolation=cv2.INTER_AREA)
