"""No message shows a camera's password, however its address is mistyped."""

import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from bem.media.addresses import name_of, redact
from bem_cli.main import main


@settings(derandomize=True, max_examples=500, deadline=None)
@given(
    st.text("@:/?#&=%1a", max_size=5),
    st.text("@:/?#&=%1a", max_size=5),
    st.sampled_from(["rtsp://", "http://", "rtsp:/", "rtsp//", "rtsp:", ""]),
    st.sampled_from(
        [
            "admin:{}@camera/live",
            "admin:{}@camera:554/live?channel=1",
            "camera/video?user=a&pwd={}",
            "camera:81/video?user=a&key={}",
            "camera:554/user=admin_password={}_channel=1",
        ]
    ),
)
def test_no_part_of_a_password_is_shown(before, after, scheme, rest):
    for password in f"X{before}X{after}X", f"{before}X{after}":
        address = scheme + rest.format(password)
        assert "X" not in redact(address) + name_of(address)


@pytest.mark.parametrize("command", [["publish"], ["demo"], ["filter"], ["filter", "a.mp4"], ["eval"], []])
@pytest.mark.parametrize(
    "address",
    [
        "gate=a:SECRET@host/x",
        "rtsp:/a:SECRET@host",
        "host/x?password=SECRET",
        "host/x?user=a&key=SECRET",
        "gate=host/password=SECRET",
        "gate:rtsp://a:SECRET@host",
        "admin:SECRET/stream",
    ],
)
def test_a_mistyped_address_is_refused_without_its_password(command, address, refusing):
    result = CliRunner().invoke(
        main, [*command, address], env={"BEM_BOOTSTRAP": refusing}, catch_exceptions=False
    )
    assert result.exit_code and "Error: " in result.output
    assert "SECRET" not in result.output


@pytest.mark.parametrize("location", ["clips/gate.mp4", "C:\\clips\\gate.mp4", "rtsp://[::1]:554/live"])
def test_a_location_without_a_password_is_shown_whole(location):
    assert redact(location) == location
