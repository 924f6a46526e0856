from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

from bem.errors import SourceError
from bem.media.addresses import name_of
from bem.media.options import SourceOptions
from bem.media.pictures import decode, measure
from bem.media.read_ahead import read_ahead
from bem.media.sources import Source
from tests.files.media import SCENE, encode, scene_pictures, write_images, write_video


def read(location, fps=None, aspect=None, **limits):
    with Source(location, fps, options=SourceOptions(aspect=aspect)) as source:
        return list(source.frames(**limits))


def test_a_video_has_its_own_times_unless_a_rate_is_given(tmp_path):
    video = write_video(tmp_path / "gate: 100%d.mp4", scene_pictures(4))
    with Source(video) as source:
        assert (source.name, source.count, source.live) == ("gate: 100%d", 4, False)
        frames = list(source.frames())
    assert [(frame.seq, frame.ts_ms) for frame in frames] == [(0, 0), (1, 200), (2, 400), (3, 600)]
    assert cv2.absdiff(frames[0].image, SCENE.picture(0)).mean() < 6
    assert [frame.ts_ms for frame in read(video, fps=20)] == [0, 50, 100, 150]


def test_a_title_that_is_not_utf_8_does_no_harm(tmp_path):
    with av.open(tmp_path / "a.mkv", "w") as container:
        container.metadata["title"] = "Entree"
        stream = container.add_stream("h264", 5, width=256, height=192)
        container.mux(stream.encode(av.VideoFrame.from_ndarray(SCENE.picture(0), "bgr24")) + stream.encode())
    (tmp_path / "a.mkv").write_bytes((tmp_path / "a.mkv").read_bytes().replace(b"Entree", b"Entr\xe9e"))
    assert len(read(tmp_path / "a.mkv")) == 1


def test_rate_and_size_are_capped(tmp_path):
    frames = read(write_video(tmp_path / "a.mkv", scene_pictures(50), fps=25), max_fps=10, max_side=128)
    assert [frame.seq for frame in frames] == list(range(20))
    assert frames[0].image.shape == (96, 128, 3)


@pytest.mark.parametrize(("degrees", "corner"), [(90, (-1, 0)), (180, (-1, -1)), (-90, (0, -1))])
def test_a_video_is_turned_upright(tmp_path, degrees, corner):
    picture = np.zeros((48, 64, 3), np.uint8)
    picture[:16, :16] = 255
    with av.open(tmp_path / "phone.mp4", "w") as container:
        stream = container.add_stream("h264", 5, width=64, height=48)
        stream.set_display_rotation(degrees)  # counter-clockwise
        container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "bgr24")) + stream.encode())
    [frame] = read(tmp_path / "phone.mp4")
    assert frame.image.shape[:2] == ((48, 64) if degrees == 180 else (64, 48))
    assert frame.image[corner].min() > 200


def test_a_folder_is_read_in_natural_order_with_its_bytes_untouched(tmp_path):
    names = ["Img1.JPG", "img2.png", "IMG10.jpeg"]
    for name in [*names, "._img1.jpg", "notes.txt"]:
        (tmp_path / name).write_bytes(name.encode())
    cv2.imwrite(str(tmp_path / "img11.bmp"), SCENE.picture(0))
    (tmp_path / "x.jpg").mkdir()
    *untouched, bitmap = read(tmp_path)
    assert [frame.image.decode() for frame in untouched] == names
    assert np.array_equal(bitmap.image, SCENE.picture(0))


def test_a_name_that_says_nothing_gives_way_to_its_folder(tmp_path):
    assert name_of(str(tmp_path / "yard" / "video.mp4")) == "yard"
    assert name_of(str(write_images(tmp_path / "lobby" / "img1", []))) == "lobby"


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("gone.mp4", None, "no such file"),
        ("empty.mp4", b"", "cannot open"),
        ("gt.txt", b"1,2,3,4,5,6\n" * 500, "holds no video"),
        ("", None, "holds no images"),
    ],
)
def test_what_is_no_footage_is_refused(tmp_path, name, content, cause):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(SourceError, match=cause):
        read(tmp_path / name)


@pytest.mark.parametrize("suffix", ["avi", "asf", "h264", "ts", "mkv"])
def test_a_stream_with_b_frames_reads_the_same_in_every_container(tmp_path, suffix):
    expected, frames = (
        read(encode(tmp_path / f"a.{each}", scene_pictures(12), fps=7)) for each in ("mp4", suffix)
    )
    assert [frame.ts_ms for frame in frames] == pytest.approx([1000 * n / 7 for n in range(12)], abs=1)
    assert all(np.array_equal(a.image, b.image) for a, b in zip(frames, expected, strict=True))


def test_pixels_that_are_not_square_are_stretched_as_the_stream_or_the_user_says(tmp_path):
    whole = SCENE.picture(0)
    squeezed = cv2.resize(whole, (128, 192))
    stated = encode(tmp_path / "stated.mp4", [squeezed], pixel_aspect=Fraction(2))
    silent, folder = (
        encode(tmp_path / "silent.mp4", [squeezed]),
        write_images(tmp_path / "stills", [squeezed]),
    )
    for [frame] in read(stated), read(silent, aspect="4:3"), read(folder, aspect="4:3"):
        assert cv2.absdiff(frame.image, whole).mean() < 8
    assert read(stated, max_side=128)[0].image.shape == (96, 128, 3)
    assert read(stated, aspect="128:192")[0].image.shape == read(silent)[0].image.shape == squeezed.shape


def test_reading_ahead_keeps_order_and_errors():
    def items():
        yield from [None, *range(9)]
        raise SourceError("broke")

    seen = []
    with pytest.raises(SourceError, match="broke"):
        seen.extend(read_ahead(items()))
    assert seen == [None, *range(9)]


@pytest.mark.parametrize("size", [(3840, 2160), (1928, 1082)])
def test_a_large_frame_that_is_read_lazily_gives_the_same_pictures(tmp_path, size):
    video = encode(tmp_path / "a.mp4", [cv2.resize(SCENE.picture(0), size)])
    with Source(video) as source:
        [lazy], [whole] = [frame.image for frame in source.lazy_frames()], read(video)
    assert not isinstance(lazy, np.ndarray) and measure(lazy, 10**7) == size
    assert np.array_equal(decode(lazy, size), whole.image)
    assert np.array_equal(decode(lazy, (640, 360), exact=True), decode(whole.image, (640, 360)))
    for grey in (False, True):
        assert cv2.absdiff(decode(lazy, (640, 360), grey), decode(whole.image, (640, 360), grey)).mean() < 2
