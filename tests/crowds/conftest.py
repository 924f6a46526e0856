from functools import cache

import pytest

from bem.simulation import Figure, Scene
from tests.files.media import bem, write_video

FRAMES = 30


def write_camera(folder, seed):
    """Three people who cross each other's way."""
    ways = (20, 230), (235, 30), (90, 170)
    figures = [
        Figure([(0, start, 150 + 15 * n), (6, end, 150 + 15 * n)], height=100 + 15 * n, look=seed + n)
        for n, (start, end) in enumerate(ways)
    ]
    scene = Scene(seed=seed, size=(256, 192), fps=5, figures=figures)
    folder.mkdir()
    write_video(folder / "video.mp4", map(scene.picture, range(FRAMES)))
    labels = ((index, truth.index, truth.box) for index in range(FRAMES) for truth in scene.truth(index))
    rows = (f"{index + 1},{n},{x1},{y1},{x2 - x1},{y2 - y1}\n" for index, n, (x1, y1, x2, y2) in labels)
    (folder / "gt.txt").write_text("".join(rows))


@pytest.fixture(scope="session")
def footage(weights, tmp_path_factory):
    root = tmp_path_factory.mktemp("crowds")
    for seed, name in enumerate(("north", "south")):
        write_camera(root / name, seed)
    return root


@pytest.fixture(scope="session")
def trained(footage):
    """The file that `bem train` makes of one camera, and what it printed."""

    @cache
    def train(kind):
        out = footage / f"{kind}.safetensors"
        more = ["--descriptor", "fast"] if kind == "gossipnet" else []
        return out, bem("train", footage / "north", "--out", out, "--kind", kind, "--steps", 250, *more)

    return train
