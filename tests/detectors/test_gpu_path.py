"""The GPU's path on the CPU. Only `Recorder`, which is all CUDA calls, is replaced."""

from unittest.mock import MagicMock

import numpy as np
import pytest
import torch

from bem.detectors import gpu
from bem.detectors.interface import Canvas, InferenceRequest, Tile
from bem.detectors.load import load_detector, load_network
from bem.detectors.settings import DetectorSettings
from bem.detectors.torch_detector import TorchDetector
from bem.detectors.weights import find_weights
from bem.errors import BemError, UnreadableFrame
from tests.detectors.checks import assert_among, request_for
from tests.detectors.pictures import VARIANTS, jpeg, photo

PICTURE = photo((300, 400))


class Replayer:
    """Behaves as a graph does: it reads and writes the same tensors every time."""

    fits = 32

    def record(self, network, pictures):
        if len(pictures) > self.fits:
            raise torch.OutOfMemoryError
        outputs = network(pictures)

        def replay():
            for part, fresh in zip(outputs, network(pictures), strict=True):
                part.copy_(fresh)

        return replay, outputs


@pytest.fixture
def detector(yolo, monkeypatch):
    monkeypatch.setattr(gpu, "Recorder", Replayer)
    settings = DetectorSettings(model=yolo)
    return TorchDetector(load_network(find_weights(settings)), settings, "cpu", as_gpu=True)


def assert_agrees_with_the_cpu(yolo, requests, outputs):
    cpu = load_detector(DetectorSettings(model=yolo, precision="full", device="cpu"), 1)
    for ours, theirs in zip(outputs, cpu.detect(requests), strict=True):
        if isinstance(theirs, UnreadableFrame):
            assert ours.reason == theirs.reason
            continue
        found, expected = (np.column_stack([s.xyxy, s.scores, s.classes]) for s in (ours, theirs))
        assert_among(expected[:2], found, pixels=3, score=0.05)
        assert_among(found[:2], expected, pixels=3, score=0.05)
        assert np.abs(ours.features - theirs.features).mean() < 0.05


def mixed_requests():
    requests = [request_for(save(PICTURE), imgsz=256) for name, save in VARIANTS.items() if name != "cmyk"]
    canvas = Canvas((160, 192), (Tile(0, 64, 120, 176, 8, 0),))
    return [
        *requests,
        request_for(jpeg(PICTURE), imgsz=256, canvas=canvas),
        InferenceRequest(requests[0].image[:4000], requests[0].view, 0.25),
        request_for(jpeg(PICTURE[:, ::-1]), imgsz=256),
        request_for(PICTURE, imgsz=256),
    ]


def test_a_batch_of_all_kinds_agrees_with_the_cpu(yolo, detector):
    assert_agrees_with_the_cpu(yolo, mixed_requests(), detector.detect(mixed_requests()))


def test_a_raw_request_in_a_batch_gets_its_own_boxes_before_nms(yolo, detector):
    requests = [request_for(PICTURE[:, ::-1], imgsz=256), request_for(PICTURE, imgsz=256, raw=True)]
    plain, ours = detector.detect(requests)
    (theirs,) = load_detector(DetectorSettings(model=yolo, precision="full", device="cpu"), 1).detect(
        requests[1:]
    )
    assert plain.raw is None
    assert len(ours.raw.side_logits) == len(ours.scores) > 3 * len(plain.scores)
    assert np.array_equal(ours.raw.picture, theirs.raw.picture)
    assert np.abs(ours.raw.side_logits - theirs.raw.side_logits[0]).max(1).min() < 0.5


def test_only_plain_jpegs_are_decoded_on_the_device():
    requests = [
        request_for(VARIANTS[name](PICTURE), imgsz=256) for name in ("png", "jpeg", "rotated", "grey")
    ]
    assert gpu.paint_on_device(requests, "padded", torch.zeros(4, 256, 192, 3, dtype=torch.uint8)) == {1, 3}


def test_jpegs_that_the_device_refuses_are_decoded_on_the_cpu(yolo, detector, monkeypatch):
    def refuse(*_):
        raise RuntimeError("unsupported JPEG")

    monkeypatch.setattr(gpu, "decode_jpeg", refuse)
    requests = mixed_requests()[:2]
    assert_agrees_with_the_cpu(yolo, requests, detector.detect(requests))


def test_running_out_of_memory_makes_batches_smaller(yolo, detector, monkeypatch):
    monkeypatch.setattr(Replayer, "fits", 2)
    assert_agrees_with_the_cpu(yolo, mixed_requests(), detector.detect(mixed_requests()))
    assert detector.batch_size == 2


def test_no_memory_for_one_frame_is_an_error_and_no_frames_fault(detector, monkeypatch):
    monkeypatch.setattr(Replayer, "fits", 0)
    with pytest.raises(BemError, match="too little free memory") as caught:
        detector.detect(mixed_requests()[:3])
    assert not isinstance(caught.value, UnreadableFrame)


def test_the_device_is_drained_before_it_decodes(detector, monkeypatch):
    calls, decode = [], gpu.decode_jpeg
    monkeypatch.setattr(torch.cpu, "synchronize", lambda _: calls.append("drain"))
    monkeypatch.setattr(gpu, "decode_jpeg", lambda *arguments: calls.append("decode") or decode(*arguments))
    detector.detect([request_for(jpeg(PICTURE), imgsz=size) for size in (128, 256)])
    assert calls == ["drain", "decode"] * 2


def test_graphs_are_few_and_an_unused_one_gives_way(yolo, detector, monkeypatch):
    captured, record = [], Replayer.record
    monkeypatch.setattr(Replayer, "record", lambda *a: captured.append(a[2].shape[1]) or record(*a))
    monkeypatch.setattr(gpu, "MOST_GRAPHS", 2)
    monkeypatch.setattr(gpu, "EVICTABLE_AFTER_CALLS", 3)
    for size in 128, 192, 256, 192:
        requests = [request_for(PICTURE, imgsz=size)]
        assert_agrees_with_the_cpu(yolo, requests, detector.detect(requests))
    assert captured == [128, 192]
    detector.detect([request_for(PICTURE, imgsz=256)])
    assert captured == [128, 192, 256]
    assert [shape[1] for shape in detector._forward._graphs] == [192, 256]


def test_all_graphs_are_captured_on_one_stream(monkeypatch):
    cuda = MagicMock(Stream=MagicMock)
    monkeypatch.setattr(torch, "cuda", cuda)
    recorder = gpu.Recorder()
    for _ in range(2):
        recorder.record(lambda _: None, None)
    first, second = (call.args[2] for call in cuda.graph.call_args_list)
    assert first is second


def test_full_precision_turns_tf32_off_for_its_own_passes_only(yolo, monkeypatch):
    monkeypatch.setattr(gpu, "Recorder", Replayer)
    settings, during = DetectorSettings(model=yolo, precision="full"), set()
    network = load_network(find_weights(settings))
    network.register_forward_hook(lambda *_: during.add(torch.backends.cudnn.conv.fp32_precision))
    TorchDetector(network, settings, "cpu", as_gpu=True).detect([request_for(PICTURE, imgsz=128)])
    assert (during, torch.backends.cudnn.conv.fp32_precision) == ({"ieee"}, "tf32")


def test_a_capturable_pass_never_reads_a_value_back(yolo):
    """Meta tensors hold no values, so anything that would break a CUDA graph's capture raises."""
    network = load_network(find_weights(DetectorSettings(model=yolo))).to("meta")
    network.halve(torch.float16)
    outputs = network(torch.zeros(2, 96, 128, 3, dtype=torch.uint8, device="meta"))
    assert (outputs.xyxy.shape, outputs.xyxy.dtype) == ((2, 252, 4), torch.float32)
