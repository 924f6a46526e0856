"""The bench on which the method is changed."""

import json

import cv2
from click.testing import CliRunner

import bem
from bem.simulation import Scene
from tests.method.watching import POSTER, walker
from tools import replay


def test_a_replay_gives_the_pipelines_events_and_follows_a_changed_parameter(tmp_path, weights):
    scene, folder = Scene(posters=[POSTER], figures=[walker(1, seconds=2)]), tmp_path / "frames"
    folder.mkdir()
    for index in range(45):
        cv2.imwrite(str(folder / f"{index}.jpg"), scene.picture(index))

    def run(*more):
        return CliRunner().invoke(
            replay.main, [str(folder), str(tmp_path / "kept"), "--model", str(weights), *more]
        )

    def labels(events):
        return [([box["track_id"] for box in each["detections"]], len(each["suppressed"])) for each in events]

    direct = [outcome.event.model_dump() for outcome in bem.Filter(weights).run(folder)]
    assert labels(map(json.loads, run().stdout.splitlines())) == labels(direct)
    hasty = json.loads(run("--set", "proof_s", "1").stdout.splitlines()[-1])
    assert hasty["suppressed"] and not direct[-1]["suppressed"]
    assert run("--set", "prof_s", "1").exit_code == 2
