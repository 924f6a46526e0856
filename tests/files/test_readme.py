"""The README's example for one's own detector, as it is written."""

import re
import shutil

from bem.detectors.offline import go_offline
from tests.files.media import SCENE, write_video
from tests.operate.helpers import ROOT


def test_the_example_returns_their_boxes_with_tracks_and_their_class_numbers(weights, tmp_path, monkeypatch):
    section = (ROOT / "README.md").read_text(encoding="utf-8").partition("## Keep your own detector")[2]
    example = re.search(r"```python\n(.*?)```", section, re.DOTALL)[1]
    shutil.copy(weights, tmp_path / "best.pt")
    write_video(tmp_path / "yard.mp4", [SCENE.picture(index) for index in range(3)])
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("BEM_MODELS", str(weights.parent))
    go_offline()

    exec(example, names := {})

    found, kept = names["found"], names["kept"]
    assert (names["n"], kept["class_name"][0]) == (2, "person")
    assert (kept.class_id[0], kept.tracker_id[0]) == (found.class_id[0], 1)
    assert abs(kept.xyxy[0] - found.xyxy[0]).max() < 2
