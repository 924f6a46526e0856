"""The ready-made scene: a poster on a wall, and people who walk past it."""

import numpy as np

from bem.simulation.cutouts import LOOKS
from bem.simulation.scene import Figure, Poster, Scene

FIRST_WALKER_S = 3.0


def demo_scene(seed: int, size: tuple[int, int] = (640, 480), fps: float = 10, seconds: float = 120) -> Scene:
    """The poster is there from the start. Walkers enter for `seconds`, then all over again, without end."""
    random = np.random.default_rng([seed, 3])
    width, height = size
    poster = Poster(random.uniform(0.2, 0.8) * width, 0.45 * height, round(0.34 * height), look=seed + 1)
    figures: list[Figure] = []
    enters = FIRST_WALKER_S
    while enters < seconds:
        floor = random.uniform(0.78, 0.96) * height
        tall = round(0.48 * floor)
        start, stop = random.permutation([-0.3 * tall, width + 0.3 * tall]).tolist()
        half = abs(stop - start) / (random.uniform(0.55, 0.8) * tall) / 2
        pause = 4.0 if len(figures) % 3 == 1 else 0.0
        leaves = enters + 2 * half + pause
        path = [
            (enters, start, floor),
            (enters + half, width / 2, floor),
            (enters + half + pause, width / 2, floor),
            (leaves, stop, floor),
        ]
        figures.append(Figure(path, tall, look=(seed + 2 + len(figures)) % LOOKS, end=leaves))
        enters += random.uniform(3.5, 7)
    period = max([enters, *(figure.path[-1][0] for figure in figures)])
    return Scene(seed, size, fps, figures=figures, posters=[poster], period=period)
