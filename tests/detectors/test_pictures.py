import io
import struct
import tracemalloc
import zlib

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageOps

from bem.errors import UnreadableFrame
from bem.media.pictures import decode, decode_parts, measure
from tests.detectors.pictures import VARIANTS, jpeg, saved

LIMIT = 50_000_000
seeded = settings(derandomize=True, deadline=None, max_examples=150, database=None)


def blobs(width, height, cells=6):
    return cv2.resize(np.random.default_rng(0).integers(0, 256, (cells, cells, 3), np.uint8), (width, height))


def distance(a, b):
    assert a.shape == b.shape
    return np.abs(a.astype(int) - b).mean()


def read(data, grey=False):
    measure(data, 1_000_000)
    return decode(data, (40, 30), grey)


def refusal(data, grey=False):
    with pytest.raises(UnreadableFrame) as caught:
        read(data, grey)
    return caught.value


PICTURE = blobs(161, 119)
FILES = {name: save(PICTURE) for name, save in VARIANTS.items()}


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("size", [(161, 119), (320, 236), (40, 30)])
def test_every_kind_of_file_gives_the_plain_picture(name, size):
    grey = cv2.cvtColor(PICTURE, cv2.COLOR_BGR2GRAY)
    colour = cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR) if "grey" in name else PICTURE
    assert measure(FILES[name], LIMIT) == (161, 119)
    assert distance(decode(FILES[name], size), cv2.resize(colour, size)) < 8
    assert distance(decode(FILES[name], size, grey=True), cv2.resize(grey, size)) < 6


@pytest.mark.parametrize("orientation", range(10))
def test_exif_orientation_is_applied_as_pillow_does(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    for kind in "JPEG", "PNG":
        data = saved(PICTURE, kind, exif=exif)
        upright = np.array(ImageOps.exif_transpose(Image.open(io.BytesIO(data))))[..., ::-1]
        assert distance(decode(data, measure(data, LIMIT)), upright) < 1


@pytest.mark.parametrize("source", [(768, 576), (360, 240), (1920, 1080)])
def test_exact_colour_is_opencvs_own_decode_and_resize(source):
    data = jpeg(blobs(*source, cells=200))
    expected = cv2.resize(cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR), (640, 400))
    assert distance(decode(data, (640, 400), exact=True), expected) < 0.01


def test_grey_averages_noise_away():
    noisy = np.random.default_rng(0).normal(128, 12, (576, 768)).astype(np.uint8)
    for image in noisy, jpeg(noisy):
        assert decode(image, (160, 120), grey=True).std() < 3


@pytest.mark.parametrize(
    ("data", "reason", "words"),
    [
        (b"", "empty", "no bytes"),
        (b'{"camera": 1}', "not_an_image", "not a JPEG or PNG"),
        (saved(PICTURE, "GIF"), "not_an_image", "GIF8"),
        (FILES["jpeg"][:30], "corrupt", "header"),
        (FILES["jpeg"][:30] + bytes(10**7), "corrupt", "header"),
        (FILES["jpeg"][:-500], "corrupt", "truncated"),
        (FILES["jpeg"][:-500] + b"\xff\xd9", "corrupt", "damaged"),
        (FILES["progressive"][:-500], "corrupt", "truncated"),
        (FILES["progressive"][:-2] + b"\xff\xda" * 200, "corrupt", "scans"),
        (FILES["png"][:-500], "corrupt", "truncated"),
        (PICTURE.astype(np.float32), "not_an_image", "float32"),
        (PICTURE[:0], "empty", "no pixels"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_frame_is_refused_with_its_cause(data, reason, words):
    for grey in False, True:
        error = refusal(data, grey)
        assert (error.reason, words in error.detail) == (reason, True)


def test_a_header_that_claims_60000_pixels_a_side_is_refused_without_allocating():
    huge_jpeg = FILES["jpeg"].replace(struct.pack(">HH", 119, 161), struct.pack(">HH", 60000, 60000))
    chunk = b"IHDR" + struct.pack(">II", 60000, 60000) + FILES["png"][24:29]
    huge_png = FILES["png"][:12] + chunk + struct.pack(">I", zlib.crc32(chunk)) + FILES["png"][33:]
    tracemalloc.start()
    errors = [refusal(huge_jpeg), refusal(huge_png)]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert all(error.reason == "too_many_pixels" and "60000x60000" in error.detail for error in errors)
    assert peak < 5_000_000


@pytest.mark.parametrize("tail", [b"\0" * 64 + b"\xff\xd9", b"\xff\xd9" + b"\0" * 64, b"\xff\xd9\r\n"])
def test_the_padding_that_cameras_add_is_accepted(tail):
    assert np.array_equal(read(FILES["jpeg"][:-2] + tail), read(FILES["jpeg"]))


@seeded
@given(st.sampled_from(sorted(FILES)), st.floats(0, 0.95), st.booleans())
def test_a_truncated_file_is_always_refused(name, share, grey):
    refusal(FILES[name][: int(len(FILES[name]) * share)], grey)


@pytest.mark.filterwarnings("ignore::UserWarning")
@settings(seeded, max_examples=600)
@given(
    st.sampled_from(sorted(FILES)),
    st.lists(st.tuples(st.integers(0, 250) | st.integers(0, 4000), st.binary(max_size=4)), max_size=4),
    st.booleans(),
)
def test_a_damaged_file_gives_a_picture_or_a_refusal(name, edits, grey):
    data = bytearray(FILES[name])
    for place, patch in edits:
        data[place : place + max(len(patch), 1)] = patch
    try:
        picture = read(bytes(data), grey)
    except UnreadableFrame as error:
        assert error.reason in ("corrupt", "not_an_image", "too_many_pixels")
    else:
        assert picture.shape == ((30, 40) if grey else (30, 40, 3))


@seeded
@given(st.data())
def test_parts_equal_the_same_parts_of_the_whole(data):
    sides = st.sampled_from([240, 360, 576, 768]) | st.integers(1, 500)
    source, size = (data.draw(st.tuples(each, each)) for each in (sides, sides | st.just(160)))
    image = jpeg(blobs(*source, cells=50))
    starts = [data.draw(st.integers(0, side - 1)) for side in size[::-1]]
    part = tuple(slice(a, data.draw(st.integers(a + 1, b))) for a, b in zip(starts, size[::-1], strict=True))
    (found,), expected = decode_parts(image, size, [part], exact=False), decode(image, size)[part]
    assert found.shape == expected.shape
    assert np.abs(found.astype(int) - expected).max() <= 1
