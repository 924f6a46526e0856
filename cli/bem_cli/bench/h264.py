"""A clip as a camera would send it: H.264, cut into the payloads of RTP (RFC 6184)."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

import av

from bem.media.pictures import decode, measure
from bem_cli.bench.workload import Clip

KEY_FRAME_EVERY_S = 2
BITS_A_PIXEL = 0.08
"""That is 4 Mbit/s for 1920x1080 at 25 frames a second, as cameras come."""
MOST_PAYLOAD = 1400
FRAGMENT, FIRST, LAST = 28, 0x80, 0x40


@dataclass(frozen=True)
class Stream:
    """It can be played in a loop, from any of its key frames."""

    frames: list[list[bytes]]
    key_frames: list[int]
    fps: float

    @property
    def bytes_a_second(self) -> float:
        return sum(len(payload) for frame in self.frames for payload in frame) * self.fps / len(self.frames)


def encode_stream(clip: Clip) -> Stream:
    """Forwards and then backwards, so that the loop has no jump."""
    width, height = (max(side // 2 * 2, 2) for side in measure(clip.files[0], 2**62))
    fps = 1000 / max(clip.step_ms, 1)
    encoder = av.CodecContext.create("libx264", "w")
    assert isinstance(encoder, av.VideoCodecContext)
    encoder.width, encoder.height, encoder.pix_fmt = width, height, "yuv420p"
    encoder.framerate = Fraction(fps).limit_denominator(1001)
    encoder.time_base, encoder.gop_size = 1 / encoder.framerate, max(round(KEY_FRAME_EVERY_S * fps), 1)
    encoder.bit_rate = round(BITS_A_PIXEL * width * height * fps)
    encoder.options = {"preset": "superfast", "tune": "zerolatency", "x264-params": "sliced-threads=0"}
    packets = []
    for number, file in enumerate(clip.files + clip.files[::-1]):
        frame = av.VideoFrame.from_ndarray(decode(file, (width, height)), "bgr24")
        frame.pts = number
        packets += encoder.encode(frame)
    packets += encoder.encode(None)
    key_frames = [number for number, packet in enumerate(packets) if packet.is_keyframe]
    return Stream([list(_payloads(bytes(packet))) for packet in packets], key_frames, fps)


def _payloads(frame: bytes) -> Iterator[bytes]:
    for unit in re.split(b"\0\0\0?\1", frame)[1:]:
        if len(unit) <= MOST_PAYLOAD:
            yield unit
            continue
        for start in range(1, len(unit), MOST_PAYLOAD):
            marks = FIRST * (start == 1) | LAST * (start + MOST_PAYLOAD >= len(unit))
            yield (
                bytes([unit[0] & 0xE0 | FRAGMENT, marks | unit[0] & 0x1F])
                + unit[start : start + MOST_PAYLOAD]
            )
