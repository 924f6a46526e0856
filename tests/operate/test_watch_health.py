"""The live page says what is wrong, and whose fault it is."""

import re
from itertools import count

import psutil
import pytest
from playwright.sync_api import expect

from bem.errors import UnreadableFrame
from bem.media.pictures import read_header
from bem_cli.commands.watch import BACKLOG
from bem_schemas import CommandAck
from tests.operate.site import Site, now_ms

HOUR = 3600
GREY = re.compile(r"grayscale\(1\)")


@pytest.fixture(scope="module")
def site(broker):
    """The page starts long after these cameras were last heard, and behind more messages than it reads.

    The frames are JSON messages on a topic of the user's own, so that is where the page must find pictures.
    """
    with Site(broker, silent_s=4, frames_topic="their-video", frames_json={"picture": "jpeg"}) as site:
        site.refuse("dead", age_s=6 * HOUR)
        site.alarm("dead", "offline", age_s=5 * HOUR, frame_id=site.frame("dead", age_s=5 * HOUR))
        for kind, hours in (("offline", 4), ("online", 3)):
            site.alarm("mended", kind, age_s=hours * HOUR)
        site.alarm("retired", "offline", age_s=2 * HOUR)
        site.tell(CommandAck(**site.about("retired"), command_id="forget", status="done"), now_ms(HOUR))
        site.tell(CommandAck(**site.about("misspelt"), command_id="reset", status="refused"), now_ms(HOUR))
        for _ in range(BACKLOG):
            for topic in (site.topics.detections, site.topics.objects):
                site.producer.send(topic, b"{}", b"filler")
        site.frame("unplugged", age_s=600)
        site.refuse("unplugged", age_s=599)
        for age_s in (3 * HOUR, 2 * HOUR, HOUR):
            site.frame("timelapse", age_s=age_s)
        site.start()
        yield site


@pytest.fixture
def page(browser, site):
    with site.visit(browser, width=1900, height=1900) as page:
        yield page


def tile(page, camera_id):
    return page.get_by_title(camera_id, exact=True)


def expect_state(page, camera_id, pattern):
    expect(tile(page, camera_id).locator(".state")).to_have_text(re.compile(f"^{pattern}$"))


def test_cameras_that_fell_silent_before_the_start_are_listed_as_that(page):
    expect_state(page, "dead", "offline 5 h")
    expect_state(page, "unplugged", r"silent 1\d min")
    expect_state(page, "mended", "silent")
    expect_state(page, "timelapse", "ready")  # an hour is its usual gap
    for camera_id in ("dead", "unplugged"):
        expect(tile(page, camera_id).locator("img")).to_have_css("filter", GREY)
        expect(tile(page, camera_id)).not_to_contain_text("fps")
    expect(page.locator("[data-field=recalling]")).to_be_hidden()
    expect(page.locator("[title=retired], [title=misspelt]")).to_have_count(0)


def test_the_service_says_when_a_camera_freezes_dies_and_returns(page, site):
    with site.repeating(lambda: site.frame("gate")):
        expect_state(page, "gate", "ready")
        expect(tile(page, "gate")).to_contain_text("fps")
        site.alarm("gate", "frozen")
        expect_state(page, "gate", r"frozen \d+ .*")
    site.alarm("gate", "offline")
    expect_state(page, "gate", r"offline \d+ .*")
    expect(tile(page, "gate")).not_to_contain_text("fps")
    site.alarm("gate", "online")
    with site.repeating(lambda: site.frame("gate")):
        expect_state(page, "gate", "ready")
        expect(tile(page, "gate").locator("img")).to_have_css("filter", "none")


def test_junk_is_called_unreadable_with_its_time_and_cause(page, site):
    with pytest.raises(UnreadableFrame) as refusal:
        read_header(b"<html>Please log in</html>")
    steps = count()

    def send():
        site.refuse("junk", refusal.value.detail)
        site.frame("flaky")
        for _ in range(19):
            site.refuse("flaky")
        site.refuse("sound") if next(steps) == 0 else site.frame("sound")

    site.frame("junk", age_s=120)
    with site.repeating(send):
        expect_state(page, "junk", "unreadable")
        expect_state(page, "flaky", "unreadable")
        expect_state(page, "sound", "ready")
        expect(tile(page, "flaky")).to_contain_text(re.compile(r"9\d% of frames refused"))
        expect(tile(page, "junk").locator("img")).to_have_css("filter", GREY)
        tile(page, "junk").click()
        told = r"In the last minute, \d+ of \d+ frames? were refused. "
        told += r'Last refusal, .*\d\d:\d\d:\d\d: .* starts with "<html>'
        expect(page.locator("#camera [data-field=refused]")).to_have_text(re.compile(told))


def test_old_pictures_are_not_shown_as_now(page, site):
    """The clock of `queued` counts from 0, so only Kafka can tell that its frames have waited."""
    waiting = [site.send_picture("queued", partition=0) for _ in range(3)]
    with site.repeating(
        lambda: site.frame("delayed", site.send_picture("delayed", partition=1), ts_ms=now_ms(300))
    ):
        expect_state(page, "delayed", "late 5 min")
        expect(tile(page, "delayed").locator("img")).to_have_css("filter", GREY)
    with site.repeating(lambda: site.frame("queued", waiting[0], ts_ms=0)):
        expect_state(page, "queued", r"behind \d+ .*")
        expect(tile(page, "queued").locator("img")).to_have_css("filter", GREY)
        expect(page.locator("#warning")).to_contain_text("The service is behind")
    with site.repeating(lambda: site.frame("queued", waiting[-1], ts_ms=0)):
        expect_state(page, "queued", "ready")
        expect(page.locator("#warning")).to_be_hidden()


def test_an_outage_is_blamed_on_kafka_and_pictures_return_after_it(browser, broker, site):
    site.frame("yard")
    kafka = psutil.Process(broker.process.pid)
    with site.visit(browser, "find=no-camera") as page:
        expect(tile(page, "yard")).to_be_attached()
        kafka.suspend()
        try:
            expect(page.locator("#warning")).to_contain_text("Kafka has not answered")
            page.get_by_role("searchbox").fill("yard")
            expect(tile(page, "yard")).to_contain_text("No picture")
            expect_state(page, "yard", "unknown")
            expect(page.locator(".tile[data-tone=trouble]")).to_have_count(0)
        finally:
            kafka.resume()
        expect(tile(page, "yard").locator("img")).to_have_attribute("src", re.compile("their-video"))
        expect(page.locator("#warning")).to_be_hidden()
