"""A machine that has NVIDIA's driver, but no GPU that torch can use."""

import ctypes.util

import pytest

from bem import BemError, Filter
from bem.detectors import devices
from bem_actors.settings import Settings
from bem_cli.doctor.checks import _device
from tests.detectors.pictures import photo


@pytest.fixture(autouse=True)
def useless_driver(monkeypatch):
    monkeypatch.setattr(devices, "NVIDIA_DRIVERS", [ctypes.util.find_library("c")])
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")


def test_auto_takes_the_cpu_and_says_why(yolo, caplog):
    assert Filter(yolo, imgsz=256).update(photo()).event.detections
    assert "Using the CPU: torch cannot use cuda:0 (" in caplog.text


def test_a_gpu_that_was_asked_for_is_refused_with_the_cause(yolo):
    with pytest.raises(BemError, match=r"The device is cuda, but torch cannot use cuda:0 \(.*(driver|CUDA)"):
        Filter(yolo, device="cuda")


def test_the_doctor_tells(monkeypatch):
    monkeypatch.delenv("RAY_ADDRESS", raising=False)
    assert _device(Settings()).startswith("cpu, because torch cannot use cuda:0 (")
