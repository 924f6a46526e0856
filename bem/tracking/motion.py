"""Where a box is, and where it is going."""

from math import sqrt

from bem.core.boxes import Xyxy
from bem.core.parameters import Parameters
from bem.tracking.kalman import Kalman


class Motion:
    """Filters a box's centre and sides. All noise is in proportion to its size."""

    def __init__(self, box: Xyxy, parameters: Parameters) -> None:
        self._parameters, self.box = parameters, box
        self.cut = False
        """Whether the border of the picture cuts the box."""
        size = self.size
        # A new object may have any pace up to a run, which is a few sizes a second.
        speeds = 3 * size, 3 * size, parameters.growth * size, parameters.growth * size
        self.filters = [
            Kalman(value, (parameters.box_noise * size) ** 2, speed * speed)
            for value, speed in zip(_centre_and_sides(box), speeds, strict=True)
        ]
        """For x, y, width and height."""

    @property
    def size(self) -> float:
        return sqrt(max((self.box[2] - self.box[0]) * (self.box[3] - self.box[1]), 1))

    @property
    def spread(self) -> float:
        """The deviation of the centre, in pixels."""
        return sqrt(self.filters[0].variance)

    @property
    def velocity(self) -> tuple[float, float]:
        return self.filters[0].velocity, self.filters[1].velocity

    def follow(self, x: float, y: float, seconds: float) -> None:
        """Take in how far the box's contents have moved, which holds better than its old pace does."""
        for centre, distance in zip(self.filters, (x, y), strict=False):
            centre.update_velocity(distance / seconds, self._parameters.flow_noise * self.size)

    def predict(self, seconds: float) -> None:
        x, y, width, height = self.filters
        size = self.size
        acceleration = self._parameters.acceleration * size
        # A box that slides over the border grows or shrinks twice as fast as its centre moves.
        growth = 2 * acceleration if self.cut else self._parameters.growth * size
        for each, noise in (x, acceleration), (y, acceleration), (width, growth), (height, growth):
            each.predict(seconds, noise)
        left, top, right, bottom = self.box
        dx, dy = x.velocity * seconds, y.velocity * seconds
        wider = max(width.velocity * seconds, (left - right) / 2) / 2
        taller = max(height.velocity * seconds, (top - bottom) / 2) / 2
        self.box = left + dx - wider, top + dy - taller, right + dx + wider, bottom + dy + taller

    def update(self, box: Xyxy, cut: bool, crowded: bool) -> None:
        """Take in the detector's box. A `crowded` one touches another of its class."""
        parameters, measured, self.cut = self._parameters, _centre_and_sides(box), cut
        deviation = parameters.box_noise * self.size
        edges = list(box)
        for near, far in (0, 2), (1, 3):
            centre, side = self.filters[near], self.filters[far]
            covered = crowded and not cut and measured[far] < side.value
            centre.update(measured[near], deviation)
            side.update(measured[far], deviation * (parameters.covered_noise if covered else 1))
            most = 0 if cut else parameters.most_smoothing * measured[far]
            for edge, place in (near, centre.value - side.value / 2), (far, centre.value + side.value / 2):
                edges[edge] = min(max(place, box[edge] - most), box[edge] + most)
        self.box = edges[0], edges[1], edges[2], edges[3]


def _centre_and_sides(box: Xyxy) -> tuple[float, float, float, float]:
    return (box[0] + box[2]) / 2, (box[1] + box[3]) / 2, box[2] - box[0], box[3] - box[1]
