import json
import subprocess
import sys
from itertools import islice

import cv2
import numpy as np
import pytest

from bem.media.pictures import decode
from bem.media.sources import Source
from bem_cli.bench.h264 import encode_stream
from bem_cli.bench.results import ReportedBox, agreement
from bem_cli.bench.rtsp import RtspCameras
from bem_cli.bench.workload import Clip, Workload, gather
from tests.detectors.pictures import jpeg, photo

WITHOUT = """
import sys
sys.modules.update(dict.fromkeys({!r}))
from bem_cli.bench import peer
from bem_cli.main import main
peer.FINAL_S = {}
main()
"""


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "bus").mkdir()
    for number in range(3):
        (tmp_path / "bus" / f"{number}.jpg").write_bytes(jpeg(np.roll(photo((243, 320)), 4 * number, axis=1)))
    return tmp_path / "bus"


def bench(folder, *options, without=(), peer_s=3600):
    """By default the peer sees every frame, however busy the machine is."""
    out = folder.parent / "figures.json"
    command = [sys.executable, "-c", WITHOUT.format(without, peer_s), "bench", folder, "--out", out, *options]
    done = subprocess.run([*command, "--imgsz=320", "--device=cpu"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout, json.loads(out.read_text())


def test_the_service_is_compared_with_the_peer(folder, weights):
    options = "--cameras=2", "--frames=5", "--rate=10", "--seconds=1", "--peer=torch-b1-p1", "--full-frames"
    printed, figures = bench(folder, f"--model={weights}", *options)
    assert [figures[side]["frames"] for side in ("ours", "paced", "peer")] == [10, 10, 10]
    assert figures["ratio"] == figures["ours"]["fps"] / figures["peer"]["fps"]
    assert figures["agreement"]["reported"] >= 0.8 * figures["agreement"]["peer_boxes"] >= 30
    assert set(figures["paced"]["latency_ms"]) == {"p50", "p90", "p99"}
    assert f"Ratio: {figures['ratio']:.2f}x" in printed


def test_the_detector_stage_is_timed_without_ray_or_kafka(folder, weights):
    options = "--detector-only", "--frames=4", "--peer=none"
    _, figures = bench(folder, f"--model={weights}", *options, without=("ray", "kafka"))
    assert (figures["ours"]["frames"], figures["peer"]) == (4, None)


def test_cameras_take_turns_and_play_without_a_jump():
    workload = Workload(
        [Clip("a", [b"0", b"1", b"2"], 40), Clip("b", [b"x", b"y"], 100)], cameras=2, frames=3
    )
    frames = workload.lap(0) + workload.lap(1)
    assert [frame.camera_id for frame in frames] == ["a", "b"] * 6
    assert b"".join(frame.image for frame in frames[::2]) == b"210012"
    assert [frame.ts_ms for frame in frames[1::2]] == [0, 100, 200, 300, 400, 500]


def test_still_cameras_differ_by_noise_alone(folder):
    (clip,) = gather([str(folder)], None, frames=4, still=True, max_pixels=10**6).clips
    first, *others = (decode(file, (243, 320)).astype(int) for file in clip.files)
    assert (len(set(clip.files)), clip.step_ms) == (4, 100)
    assert all(0.3 < np.abs(first - other).mean() < 4 for other in others)


def test_agreement_matches_each_box_once_and_by_label():
    near, far = (0, 0, 10, 10), (50, 50, 60, 60)
    peer = [ReportedBox("person", near), ReportedBox("person", near), ReportedBox("dog", far)]
    ours = [
        ReportedBox("person", (1, 0, 10, 10)),
        ReportedBox("dog", far, suppressed=True),
        ReportedBox("car", near),
    ]
    counts = agreement({("a", 0): ours}, {("a", 0): peer})
    assert counts == {"peer_boxes": 3, "reported": 1, "suppressed": 1, "missing": 1, "only_ours": 1}


def test_the_whole_way_from_rtsp_is_compared_with_the_peer(folder, weights):
    options = "--rtsp", "--cameras=2", "--seconds=1.5", "--peer=torch-b1-p1"
    printed, figures = bench(folder, f"--model={weights}", *options, peer_s=0.5)
    ours = figures["ours"]
    assert {"publisher", "java", "DetectorActor"} <= set(ours["cores"])
    assert ours["kafka_bytes_a_second"]["bem.frames"] > ours["camera_bytes_a_second"] > 0
    assert ours["sent"] > 0.5
    assert figures["ratio"] == figures["peer_cores"] / sum(ours["cores"].values())
    assert f"Ratio: {figures['ratio']:.2f}x" in printed


def test_an_rtsp_camera_plays_its_clip_to_and_fro():
    pictures = [np.roll(photo((640, 480)), 40 * number, axis=1) for number in range(3)]
    stream = encode_stream(Clip("bus", list(map(jpeg, pictures)), 40))
    with RtspCameras([stream], paced=False) as cameras, Source(cameras.url(0)) as source:
        frames = list(islice(source.frames(), 9))
    shown = [np.argmin([cv2.norm(frame.image, picture) for picture in pictures]) for frame in frames]
    assert shown == [0, 1, 2, 2, 1, 0, 0, 1, 2]
    assert set(np.diff([frame.ts_ms for frame in frames[1:]])) == {40}
