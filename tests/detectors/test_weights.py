import http.server
import os
import threading

import pytest
import torch

from bem.detectors import weights
from bem.detectors.load import load_detector
from bem.detectors.settings import DetectorSettings
from bem.detectors.weights import WeightsUnavailable, find_weights
from bem.errors import BemError


@pytest.fixture(autouse=True)
def release(tmp_path, monkeypatch):
    """An empty cache, and a release on loopback that has yolo11s.pt and half of yolo11m.pt."""
    asked = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            length = {"/yolo11s.pt": 7, "/yolo11m.pt": 14}.get(self.path)
            self.send_response(200 if length else 404)
            self.send_header("Content-Length", str(length or 7))
            self.end_headers()
            self.wfile.write(b"weights")

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("BEM_MODELS", raising=False)
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        monkeypatch.setattr(weights, "RELEASE", f"http://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield asked
        server.shutdown()


def test_a_name_is_looked_up_in_the_models_folder_first(tmp_path, monkeypatch, release):
    (tmp_path / "yolo11s.pt").touch()
    monkeypatch.setenv("BEM_MODELS", str(tmp_path))
    for name in "yolo11s.pt", "yolo11s":
        assert find_weights(DetectorSettings(model=name)) == tmp_path / "yolo11s.pt"
    assert release == []


def test_a_name_is_downloaded_once(release):
    for _ in range(2):
        assert find_weights(DetectorSettings(model="yolo11s.pt")).read_bytes() == b"weights"
    assert release == ["/yolo11s.pt"]


@pytest.mark.parametrize("name", ["yolo11m.pt", "yolo11x.pt", "runs/best.pt", "best.pt"])
def test_weights_that_cannot_be_had_say_how_to_supply_them(tmp_path, name):
    with pytest.raises(WeightsUnavailable, match=f"{name}.*BEM_MODELS"):
        find_weights(DetectorSettings(model=name))
    assert not list(tmp_path.rglob("*.pt"))


@pytest.mark.parametrize("backend", ["auto", "torch"])
def test_code_in_a_checkpoint_is_not_run(tmp_path, backend):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save({"model": MakesAFolder()}, tmp_path / "best.pt")
    with pytest.raises(BemError, match=r"Cannot load the model .*best\.pt.*types outside"):
        load_detector(DetectorSettings(model=str(tmp_path / "best.pt"), backend=backend, device="cpu"))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(("device", "words"), [("gpu", "not one of"), ("cuda:99", "CUDA GPUs")])
def test_a_wrong_device_is_named(device, words):
    with pytest.raises(BemError, match=words):
        load_detector(DetectorSettings(model="yolo11s.pt", device=device))
