"""The page is a plain consumer, so these tests write to the topics themselves."""

import time
from contextlib import closing

import cv2
import httpx
import numpy as np
import pytest
from playwright.sync_api import expect

from bem_actors.kafka import clients
from bem_actors.kafka.topics import ensure_topics
from bem_cli.publishing.encode import encode_jpeg
from bem_schemas import DeadLetter, Detection, FrameEvent, ObjectEvent, Suppressed
from tests.operate.helpers import Process, bem
from tests.support import BEM, environment, free_port, isolated_settings

TOKEN = "a-token-of-some-length"
ODD_ID = '<b>"north" & 門/../#?x=1</b>'
WALKER = Detection(label="<i>person</i>", score=0.7, raw_score=0.7, box=(40, 30, 120, 150), track_id=1)
POSTER = Suppressed(label="person", score=0.01, raw_score=0.8, box=(200, 60, 280, 180), reason="background")


def publish(producer, topics, camera_id, level=128, age_s=0):
    """A frame of one grey, with a red poster, and its event."""
    picture = np.full((240, 320, 3), level, np.uint8)
    picture[60:180, 200:280] = (0, 0, 255)
    key, now_ms = camera_id.encode(), int(time.time() * 1000)
    place = producer.send(topics.frames, encode_jpeg(picture), key).get()
    frame_id = f"{place.topic}/{place.partition}/{place.offset}"
    common = {"event_id": frame_id, "camera_id": camera_id, "seq": 0, "ts_ms": now_ms}
    boxes = {"detections": [WALKER] * 3, "suppressed": [POSTER]}
    event = FrameEvent(**common, **boxes, width=320, height=240, state="ready", similarity=0.97)
    producer.send(
        topics.detections, event.model_dump_json().encode(), key, timestamp_ms=now_ms - 1000 * age_s
    )
    return common


@pytest.fixture(scope="module")
def site(broker):
    settings = isolated_settings(broker, watch={"port": free_port(), "token": TOKEN})
    topics = settings.topics
    ensure_topics(settings)
    with closing(clients.producer(settings)) as producer:
        producer.send(topics.detections, b"not an event")
        for number in range(198):
            publish(producer, topics, f"camera-{number}", level=number)
        publish(producer, topics, "unplugged", age_s=600)
        common = publish(producer, topics, ODD_ID)
        arrival = ObjectEvent(**common, **WALKER.model_dump(), type="arrived", frame_id=common["event_id"])
        producer.send(topics.objects, arrival.model_dump_json().encode())
        letter = DeadLetter(**common, reason="corrupt", detail="the JPEG is truncated")
        producer.send(topics.dead_letters, letter.model_dump_json().encode()).get()
        with (
            Process([*BEM, "watch", "--name", "cameras.test"], env=environment(settings)) as watch,
            httpx.Client(
                base_url=f"http://127.0.0.1:{settings.watch.port}",
                headers={"authorization": f"Bearer {TOKEN}"},
                timeout=60,
            ) as client,
        ):
            watch.wait_for(lambda: "live page" in watch.output(), "the page")
            watch.wait_for(lambda: len(client.get("/api/cameras").json()) == 200, "the cameras")
            client.publish = lambda camera_id, level: publish(producer, topics, camera_id, level)
            yield client


def open_page(browser, site, width, height):
    page = browser.new_page(viewport={"width": width, "height": height})
    page.requested, page.errors = [], []
    page.on("request", lambda request: page.requested.append(request.url))
    page.on("pageerror", lambda error: page.errors.append(error))
    page.goto(f"{site.base_url}/?token={TOKEN}")
    expect(page.locator(".tile")).to_have_count(200)
    return page


def picture(site, **query):
    return cv2.imdecode(
        np.frombuffer(site.get("/api/picture", params=query).content, np.uint8), cv2.IMREAD_COLOR
    )


def test_beyond_loopback_it_needs_a_token(settings):
    done = bem(settings, "watch", "--host", "0.0.0.0", "--port", free_port())
    assert done.returncode == 1
    assert "needs a token" in done.stderr


@pytest.mark.parametrize("path", ["/", "/app.js", "/api/cameras", "/api/picture"])
def test_every_path_is_guarded(site, path):
    assert site.get(path, headers={"authorization": ""}).status_code == 401
    assert site.get(path, headers={"authorization": ""}, params={"token": "wröng"}).status_code == 401
    assert "Unknown host" in site.get(path, headers={"host": "other.test"}).text
    assert "Unknown host" not in site.get(path, headers={"host": "cameras.test:80"}).text


def test_a_picture_is_the_very_frame_of_its_event(site):
    for number in (150, 3, 151, 77, 4, 197):
        frame = site.get("/api/event", params={"camera": f"camera-{number}"}).json()["event_id"]
        whole = picture(site, frame=frame, side=160)
        assert whole.shape == (120, 160, 3)
        assert whole[:20].mean() == pytest.approx(number, abs=0.6)
    crop = picture(site, frame=frame, side=256, box="200,60,280,180")
    assert crop[30:-30, 50:-50].mean(axis=(0, 1)) == pytest.approx((0, 0, 255), abs=3)


def test_only_frames_that_exist_are_served(site):
    topic, partition, _ = site.get("/api/event", params={"camera": "camera-1"}).json()["event_id"].split("/")
    state = topic.replace("frames", "state")
    for frame in (f"{topic}/{partition}/99999", f"{topic}/99/0", f"{state}/0/0", "x", f"{topic}/0/{10**30}"):
        assert site.get("/api/picture", params={"frame": frame, "side": 64}).status_code == 404
    query = {"frame": f"{topic}/{partition}/0", "side": 64}
    assert site.get("/api/picture", params=query | {"box": "nan,0,1,1"}).status_code == 400
    assert site.get("/api/picture", params=query).status_code == 200


def test_a_phone_shows_200_cameras_and_fetches_only_those_in_view(browser, site):
    page = open_page(browser, site, 390, 844)
    expect(page.locator(".tile").first.locator(".box.suppressed")).to_be_visible()
    expect(page.locator(".tile[title=unplugged] .state")).to_contain_text("silent 1")
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    expect(page.locator(".tile").last.locator("img")).to_have_count(0)

    page.locator(".tile").last.scroll_into_view_if_needed()
    expect(page.locator(".tile").last.locator("img")).to_be_visible()
    assert len([url for url in page.requested if "picture" in url]) < 40
    assert all(url.startswith(str(site.base_url)) for url in page.requested)
    assert TOKEN not in page.url
    assert not page.errors
    page.close()


def test_a_camera_view_explains_itself_and_keeps_text_as_text(browser, site):
    page = open_page(browser, site, 1280, 800)
    site.publish(ODD_ID, level=60)
    page.get_by_role("searchbox").fill("north")
    page.locator(".tile:visible").click()

    view = page.locator("#camera")
    expect(view.locator("h1")).to_have_text(ODD_ID)
    expect(view.locator("[data-field=rate]")).to_have_text("25%")
    expect(view.locator("#phantoms figure")).to_contain_text(["part of the background2 times"])
    expect(view.locator("#arrivals figure")).to_contain_text(["<i>person</i> #1"])
    expect(view).to_contain_text("the JPEG is truncated")
    expect(page.locator("b, i")).to_have_count(0)

    captions = view.locator(".caption:visible")
    expect(captions).to_have_text(["person: background", *["<i>person</i> 0.70"] * 3])
    stage, box = view.locator(".stage").bounding_box(), view.locator(".box.suppressed").bounding_box()
    assert (box["x"] - stage["x"]) / stage["width"] == pytest.approx(200 / 320, abs=0.005)
    assert box["height"] / stage["height"] == pytest.approx(120 / 240, abs=0.005)
    page.get_by_label("Filtered").check()
    expect(captions).to_have_text(["<i>person</i> 0.70"] * 3)
    page.get_by_label("Raw").check()
    expect(captions).to_have_text(["person 0.80", *["<i>person</i> 0.70"] * 3])

    page.context.set_offline(True)
    expect(page.get_by_role("alert")).to_contain_text("Not live")
    assert not page.errors
    page.close()
