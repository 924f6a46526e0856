"""The views of the live page. No camera falls silent here, however long a test takes."""

import re
import time
import tomllib
from itertools import combinations

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from bem_schemas import CommandAck, Layout, Mark, ObjectEvent, Setup
from tests.operate.site import POSTER, WALKER, Site, now_ms
from tests.support import wait_for

ODD_ID = '<b>"north" & 門/../#?x=1</b>'
LONG_IDS = [f"europe-north-shop-{number}-ground-floor-entrance-camera-left" for number in (17, 18)]
CAMERAS = 200
HOUR = 3600


@pytest.fixture(scope="module")
def site(broker):
    with Site(broker, silent_s=HOUR) as site:
        site.producer.send(site.topics.detections, b"not an event")
        site.suppression("camera-3", "hidden", "old", age_s=72 * HOUR, label="statue")
        site.suppression("camera-5", "hidden", "night", age_s=9 * HOUR, label="<i>sleeper</i>")
        site.suppression(
            "camera-5", "revealed", "night", age_s=8 * HOUR, label="<i>sleeper</i>", hidden_s=HOUR
        )
        at_once = now_ms(2 * HOUR)
        for number in range(60):  # more than a page, within one millisecond
            site.suppression("camera-7", "hidden", str(number), ts_ms=at_once, label=f"dummy{number}")
        site.producer.send(site.topics.objects, b'{"type": "newer", "crop": "offline"}')
        for number in range(CAMERAS - 5):
            site.frame(f"camera-{number}", site.send_picture(f"camera-{number}", level=number))
        for camera_id in (*LONG_IDS, "reception"):
            site.frame(camera_id)
        site.frame("unplugged", age_s=2 * HOUR)
        frame_id = site.frame(ODD_ID, detections=[WALKER] * 3)
        site.tell(
            ObjectEvent(**site.about(ODD_ID), **WALKER.model_dump(), type="arrived", frame_id=frame_id, seq=0)
        )
        site.answer_commands("camera-20")
        site.start()
        wait_for(lambda: site.api.get("/api/event", params={"camera": ODD_ID}).is_success, "the last camera")
        yield site


def picture(site, **query):
    content = site.api.get("/api/picture", params=query).content
    return cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_COLOR)


def newest_frame(site, camera_id):
    return site.api.get("/api/event", params={"camera": camera_id}).json()["event_id"]


def test_a_picture_is_the_very_frame_of_its_event(site):
    for number in (150, 3, 151, 77, 4, 194):
        frame = newest_frame(site, f"camera-{number}")
        whole = picture(site, frame=frame, side=160)
        assert whole.shape == (120, 160, 3)
        assert whole[:20].mean() == pytest.approx(number, abs=0.6)
    crop = picture(site, frame=frame, side=256, box="200,60,280,180")
    assert crop[30:-30, 50:-50].mean(axis=(0, 1)) == pytest.approx((0, 0, 255), abs=3)


def test_only_frames_that_exist_are_served(site):
    topic, partition, _ = newest_frame(site, "camera-1").split("/")
    state = topic.replace("frames", "state")
    for frame in (f"{topic}/{partition}/99999", f"{topic}/99/0", f"{state}/0/0", "x", f"{topic}/0/{10**30}"):
        assert site.api.get("/api/picture", params={"frame": frame, "side": 64}).status_code == 404
    query = {"frame": f"{topic}/{partition}/0", "side": 64}
    assert site.api.get("/api/picture", params=query | {"box": "nan,0,1,1"}).status_code == 400
    assert site.api.get("/api/picture", params=query).status_code == 200


def test_a_phone_shows_200_cameras_fetches_those_in_view_and_keeps_its_place(browser, site):
    with site.visit(browser, width=390, height=844) as page:
        tiles = page.locator(".tile")
        expect(tiles).to_have_count(CAMERAS)
        expect(tiles.first.locator(".box.suppressed")).to_be_visible()
        expect(page.locator(".tile[title=unplugged] .state")).to_have_text("silent 2 h")
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        expect(tiles.last.locator("img")).to_have_count(0)

        tiles.last.scroll_into_view_if_needed()
        expect(tiles.last.locator("img")).to_be_visible()
        assert len([url for url in page.requested if "picture" in url]) < 40
        for camera_id in LONG_IDS:
            name = page.get_by_title(camera_id).locator("strong")
            assert name.evaluate("name => name.scrollWidth <= name.parentElement.clientWidth")
            assert name.bounding_box()["height"] > 30  # it takes several lines, and is not cut short

        for go_back in (page.go_back, page.get_by_text("All cameras").first.click):
            tiles.last.click()
            expect(page.locator("#camera img.picture")).to_be_visible()
            assert page.evaluate("document.documentElement.scrollWidth") == 390
            go_back()
            expect(tiles.last).to_be_in_viewport()
        assert all(url.startswith(site.address) for url in page.requested)
        assert "token" not in page.url


def test_a_search_goes_by_id_and_the_address_holds_the_view(browser, site):
    with site.visit(browser) as page:
        shown = page.locator(".tile:visible strong")
        page.get_by_role("searchbox").fill("re")
        expect(shown).to_have_text(["reception"])
        page.get_by_label("Raw").check()
        page.reload()
        expect(shown).to_have_text(["reception"])
        shown.click()
        expect(page.locator("#camera .caption:visible")).to_have_text(["person 0.80", "<i>person</i> 0.70"])
        shared = page.url.partition("#")[2]
        page.get_by_text("All cameras").first.click()
        page.get_by_role("searchbox").fill("")
        page.get_by_label("State").select_option("Needs a look")
        expect(shown).to_have_text(["camera-5", "unplugged"])
    with site.visit(browser, shared) as page:
        expect(page.locator("#camera h1")).to_have_text("reception")
        expect(page.get_by_label("Raw")).to_be_checked()


def test_a_camera_view_explains_itself_and_keeps_text_as_text(browser, site):
    with site.visit(browser) as page:
        page.get_by_role("searchbox").fill('"north')
        page.locator(".tile:visible").click()
        site.frame(ODD_ID, detections=[WALKER] * 3)
        view = page.locator("#camera")
        expect(view.locator("h1")).to_have_text(ODD_ID)
        expect(view.locator("[data-field=rate]")).to_have_text("25%")
        expect(view.locator("#phantoms figure")).to_contain_text(["part of the background"])
        expect(view.locator("#events figure")).to_contain_text(["<i>person</i> #1"])
        expect(view.locator(".live .legend li:visible")).to_contain_text(["kept", "suppressed", "zone"])

        layout = Layout(
            zones={"<b>door": [(0.5, 0.5), (1, 0.5), (1, 1)]}, lines={"up": ((0.25, 1), (0.25, 0))}
        )
        mark = Mark(mark_id="1", verdict="real", region=(0, 0, 0.1, 0.1), label="<i>cat", ts_ms=0)
        setup = Setup(layout=layout, layout_source="settings", marks=[mark])
        site.tell(CommandAck(**site.about(ODD_ID), command_id="1", status="done", setup=setup))
        expect(view.locator(".tag")).to_have_text(["<b>door", "up"])
        expect(view.locator("#marks")).to_contain_text("Real: <i>cat")
        expect(page.locator("b, i")).to_have_count(0)

        captions = view.locator(".caption:visible")
        expect(captions).to_have_text([*["<i>person</i> 0.70"] * 3, "person: background"])
        stage, box = view.locator(".stage").bounding_box(), view.locator(".box.suppressed").bounding_box()
        assert (box["x"] - stage["x"]) / stage["width"] == pytest.approx(200 / 320, abs=0.005)
        assert box["height"] / stage["height"] == pytest.approx(120 / 240, abs=0.005)
        arrow = view.locator(".arrow").bounding_box()  # forward is to the right of a line that points up
        assert arrow["x"] == pytest.approx(stage["x"] + stage["width"] / 4, abs=1)
        assert arrow["width"] > arrow["height"]
        page.get_by_label("Filtered").check()
        expect(captions).to_have_text(["<i>person</i> 0.70"] * 3)

        page.context.set_offline(True)
        expect(page.locator("#warning")).to_contain_text("Not live")


def test_captions_keep_off_each_other_in_a_crowd(browser, site):
    random = np.random.default_rng(0)
    corners = random.uniform((0, 0), (290, 160), (40, 2)).tolist()
    crowd = [WALKER.model_copy(update={"box": (x, y, x + 30, y + 80), "track_id": None}) for x, y in corners]
    site.frame("camera-9", detections=crowd)
    with site.visit(browser, "camera=camera-9") as page:
        expect(page.locator("#camera .box.kept")).to_have_count(40)
        shown = [caption.bounding_box() for caption in page.locator("#camera .caption:visible").all()]
    assert len(shown) > 20
    for a, b in combinations(shown, 2):
        axes = ("x", "width"), ("y", "height")
        assert max(max(a[at] - b[at] - b[size], b[at] - a[at] - a[size]) for at, size in axes) > -0.5


def test_being_suppressed_holds_only_what_is_background_now(browser, site):
    def suppressed(label, **changes):
        return POSTER.model_copy(update={"label": label} | changes)

    lasting = [suppressed("poster", hidden_id="a"), suppressed("statue", hidden_id="b")]
    others = [suppressed(reason, reason=reason) for reason in ("duplicate", "ignored", "size")]
    site.frame("camera-11", ts_ms=now_ms(-10), suppressed=[*lasting, suppressed("coat"), *others])
    with site.visit(browser, "camera=camera-11") as page:
        listed = page.locator("#phantoms [data-field=what]")
        expect(listed).to_have_text(["poster 0.80", "statue 0.80", "coat 0.80"])
        site.frame("camera-11", ts_ms=now_ms(-120), suppressed=[lasting[1], *others])
        expect(listed).to_have_text(["statue 0.80"])
        page.get_by_label("Both").check()
        page.locator("#camera .box.suppressed").last.click()
        expect(page.locator("#verdict")).to_contain_text("min_size")
        expect(page.locator("#verdict .primary")).to_be_hidden()


def test_a_layout_is_drawn_changed_printed_and_dropped(browser, site):
    with site.visit(browser, "camera=camera-20") as page:

        def press(*names):
            for name in names:
                page.get_by_role("button", name=name, exact=True).click()

        def on_picture(x, y):
            stage = page.locator("#camera .stage").bounding_box()
            return stage["x"] + x * stage["width"], stage["y"] + y * stage["height"]

        def draw(kind, *points):
            press(f"Add {kind}")
            for point in points:
                page.mouse.click(*on_picture(*point))

        def drag(start, end):
            page.mouse.move(*on_picture(*start))
            page.mouse.down()
            page.mouse.move(*on_picture(*end))
            page.mouse.up()

        press("Edit layout")
        draw("zone", (0.1, 0.5), (0.5, 0.5), (0.5, 0.9), (0.1, 0.5))
        drag((0.3, 0.7), (0.1, 0.9))  # the dot between two corners becomes a corner
        page.get_by_label("Name").fill('the "door"')
        page.get_by_label("Loitering after").fill("30")
        draw("line", (0.7, 0.9), (0.7, 0.5))
        press("Flip")
        draw("zone", (0.2, 0.2))  # never finished
        draw("ignore mask", (0.6, 0.1), (0.8, 0.1), (0.8, 0.3))
        press("Finish shape")
        drag((0.77, 0.13), (0.87, 0.13))
        press("Save layout")
        expect(page.locator("#setup")).to_contain_text("replaces that of the settings")
        printed = tomllib.loads(page.locator("#setup pre").text_content())["cameras"]["camera-20"]
        assert Layout(**printed) == Layout(**site.commands()[-1]["layout"])
        assert Layout(**printed) == Layout(
            zones={
                'the "door"': {"points": [(0.1, 0.5), (0.5, 0.5), (0.5, 0.9), (0.1, 0.9)], "loiter_s": 30}
            },
            lines={"line-1": ((0.7, 0.5), (0.7, 0.9))},
            ignore=[[(0.7, 0.1), (0.9, 0.1), (0.9, 0.3)]],
        )
        page.once("dialog", lambda dialog: dialog.accept())
        press("Back to the settings")
        expect(page.locator("#camera polygon")).to_have_count(0)


def test_verdicts_are_given_with_a_click_listed_and_undone(browser, site):
    still, hidden = (
        WALKER.model_copy(update={"stationary": True}),
        POSTER.model_copy(update={"hidden_id": "h"}),
    )
    site.frame("camera-20", detections=[still], suppressed=[hidden])
    with site.visit(browser, "camera=camera-20") as page:
        for caption, answer in (("0.70, still", "This is not real"), ("background", "never hide it")):
            page.get_by_role("button", name=caption).click()
            page.get_by_role("button", name=answer).click()
        marks = page.locator("#marks strong")
        expect(marks).to_have_text(["7. Not real", "8. Real"])
        page.get_by_role("button", name="Undo").first.click()
        expect(marks).to_have_text(["8. Real"])
    sent = [
        (c["action"], c["track_id"], c["hidden_id"]) for c in site.commands() if c["action"] != "describe"
    ]
    assert sent[-3:] == [("learn", 1, None), ("protect", None, "h"), ("unmark", None, None)]


def test_the_morning_after_lists_what_was_hidden_and_flags_what_was_alive(browser, site):
    """All of it was published before the page started."""
    with site.visit(browser, timezone_id="UTC") as page:
        expect(page.get_by_title("camera-5", exact=True)).to_contain_text("1 hidden, then alive")
        page.get_by_text("1 hidden thing turned out to be alive").click()
        revealed, hidden = page.locator("#revealed figure"), page.locator("#hidden [data-field=what]")
        expect(revealed).to_contain_text(
            [re.compile(r"Alive after 60 min hidden<i>sleeper</i> 0.80camera-5")]
        )
        expect(revealed.locator("img")).to_have_js_property("naturalWidth", 32)
        dummies = [f"dummy{number} 0.80" for number in reversed(range(60))]
        expect(hidden).to_have_text(dummies[:48])
        page.get_by_role("button", name="Show more").click()
        expect(hidden).to_have_text([*dummies, "<i>sleeper</i> 0.80"])
        expect(page.locator("#hidden .alive")).to_contain_text(["Later seen to be alive<i>sleeper"])

        page.get_by_label("Time").select_option("All that Kafka holds")
        page.get_by_label("Camera", exact=True).select_option("camera-3")
        page.reload()
        expect(hidden).to_have_text(["statue 0.80"])
        expect(page.locator("#revealed .note")).to_contain_text("Nothing")

        page.get_by_label("Camera", exact=True).select_option("All cameras")
        page.get_by_label("Time").select_option("Between…")
        for name, hours in (("From", 10), ("To", 8.5)):
            moment = time.strftime("%Y-%m-%dT%H:%M", time.gmtime(time.time() - hours * HOUR))
            page.get_by_label(name, exact=True).fill(moment)
        expect(hidden).to_have_text(["<i>sleeper</i> 0.80"])
        expect(page.locator("#revealed .note")).to_contain_text("Nothing")
    for query in ({}, {"before": "x"}, {"before": 5, "since": -1}, {"before": 10**30}, {"before": "1,2,3,4"}):
        assert site.api.get("/api/history", params=query).status_code == 400
