"""Who may look at the live page, and who may write through it."""

import json
from urllib.parse import quote, urlsplit

import httpx
import pytest
from playwright.sync_api import expect

from bem.methods.marks import Marks
from bem.methods.setup import pack_setup
from bem_actors.kafka.state import state_key
from bem_schemas import Layout
from tests.operate.helpers import NAMED_HOST, bem
from tests.operate.proxies import other_site, tls_proxy
from tests.operate.site import TOKEN, Site, visiting, watching
from tests.support import free_port

LEARN = {"camera_id": "gate", "action": "learn", "box": [1, 2, 30, 40]}
TRIANGLE = [(0, 0), (1, 0), (1, 1)]


@pytest.fixture(scope="module")
def site(broker):
    with Site(broker, silent_s=3600, cameras={"*": {"zones": {"from-settings": TRIANGLE}}}) as site:
        for camera_id in ("gate", "till", "yard"):
            site.frame(camera_id)
        stored = pack_setup(Layout(zones={"drawn": TRIANGLE}), Marks())
        site.producer.send(site.topics.state, stored, state_key(b"setup", "yard"), partition=0)
        site.answer_commands("gate", "till", "yard")
        site.start("--name", NAMED_HOST)
        yield site


@pytest.fixture(scope="module")
def open_address(site):
    """A second page, on another port and with no token set."""
    with watching(with_token(site, None)) as address:
        yield address


@pytest.fixture
def written(site):
    """The commands that have reached Kafka during this test."""
    before = len(site.commands())
    return lambda: site.commands()[before:]


def with_token(site, token):
    return type(site.settings)(**site.settings.model_dump(exclude_unset=True) | {"watch": {"token": token}})


def expect_gate(page):
    expect(page.locator("#camera h1")).to_have_text("gate")
    expect(page.locator("#camera img.picture")).to_be_visible()


def wait_for_answers(page):
    """An operator's page asks for the camera's setup, which must not reach Kafka during the next test."""
    for request in page.requests():
        if request.url.endswith("api/command"):
            request.response()


def test_beyond_loopback_it_needs_a_token(settings):
    done = bem(settings, "watch", "--host", "0.0.0.0", "--port", free_port())
    assert done.returncode == 1
    assert "needs a token" in done.stderr


@pytest.mark.parametrize("path", ["", "app.js", "index.html", "api/cameras", "api/picture", "api/history"])
def test_every_path_is_guarded(site, path):
    address = site.address + path
    assert httpx.get(address).status_code == 401
    assert httpx.get(address, params={"token": "wröng"}).status_code == 401
    assert "Unknown host" in site.api.get(path, headers={"host": "other.test"}).text
    assert "Unknown host" not in site.api.get(path, headers={"host": f"{NAMED_HOST}:80"}).text


@pytest.mark.parametrize("typed", [f"?token={quote(TOKEN)}#camera=gate", f"#camera=gate?token={TOKEN}"])
def test_a_token_works_as_it_is_typed_also_on_a_camera_s_address(browser, site, typed):
    with visiting(browser, site.address + typed) as page:
        expect_gate(page)
        expect(page.get_by_role("button", name="Edit layout")).to_be_visible()
        assert page.url == f"{site.address}#camera=gate"
        wait_for_answers(page)


def test_signing_in_on_another_port_keeps_the_first_and_a_read_only_page_writes_nothing(
    browser, site, written
):
    other = "другой token & #100%"
    with watching(with_token(site, other), "--read-only") as address, site.visit(browser) as page:
        expect(page.get_by_title("gate")).to_be_visible()
        page.goto(f"{address}#camera=gate")
        for token in (TOKEN, other):
            page.get_by_label("Token").fill(token)
            page.get_by_role("button", name="Sign in").click()
            expect(page.get_by_text("That is not the token.")).to_be_visible(visible=token == TOKEN)
        expect_gate(page)
        page.locator(".box.kept").last.click()
        expect(page.locator("#verdict")).to_contain_text("read-only", use_inner_text=True)
        expect(page.locator(".for-operator:visible")).to_have_count(0)
        refused = httpx.post(
            f"{address}api/command", json=LEARN, headers={"authorization": f"Bearer {quote(other)}"}
        )
        assert (refused.status_code, refused.text) == (403, "This page is read-only.")
        for camera_id, zone in (("yard", "drawn"), ("till", "from-settings")):  # nobody has asked the service
            page.goto(f"{address}#camera={camera_id}")
            expect(page.locator(".tag")).to_have_text([zone])

        page.goto(site.address)
        expect(page.get_by_title("gate").locator("img")).to_be_visible()
        page.get_by_role("button", name="Sign out").click()
        expect(page.get_by_text("This page shows video.")).to_be_visible()
    assert written() == []


def test_with_no_token_set_anyone_looks_and_only_the_printed_address_writes(browser, open_address, written):
    plain, _, token = open_address.partition("?token=")
    assert len(token) >= 32
    with visiting(browser, f"{plain}#camera=gate") as page:
        expect_gate(page)
        expect(page.locator("#setup").get_by_text("Sign in to make changes")).to_be_visible()
        for headers in ({}, {"authorization": "Bearer"}, {"authorization": f"Bearer {TOKEN}"}):
            assert httpx.post(f"{plain}api/command", json=LEARN, headers=headers).status_code == 403
        rebound = {"host": "other.test", "authorization": f"Bearer {token}"}
        assert httpx.post(f"{plain}api/command", json=LEARN, headers=rebound).status_code == 400
        assert written() == []

        page.goto(f"{open_address}#camera=gate")
        page.get_by_role("button", name="Edit layout").click()
        expect(page.get_by_role("button", name="Add zone")).to_be_visible()
        wait_for_answers(page)
        assert {command["action"] for command in written()} == {"describe"}


def test_another_site_cannot_write_through_a_browser_that_is_signed_in(browser, site, open_address, written):
    attempt = """async ([page, body]) => {
        for (const options of [{mode: "no-cors"}, {headers: {"content-type": "application/json"}}]) {
            await fetch(`${page}api/command`, {method: "POST", credentials: "include", body, ...options})
                .catch(() => null);
        }
        const frame = Object.assign(document.createElement("iframe"), {src: `${page}#camera=gate`});
        await new Promise((loaded) => (document.body.appendChild(frame).onload = loaded));
    }"""
    cookies = []
    with other_site(cookies) as port, site.visit(browser) as page:
        expect(page.get_by_role("button", name="Sign out")).to_be_visible()
        page.goto(open_address)
        expect(page.get_by_role("button", name="Sign out")).to_be_visible()
        for host in ("127.0.0.1", NAMED_HOST):
            page.goto(f"http://{host}:{port}/")
            for address in (site.address, open_address.partition("?")[0]):
                page.evaluate(attempt, [address, json.dumps(LEARN)])
            assert [frame.url for frame in page.frames[1:]] == ["chrome-error://chromewebdata/"] * 2

    cookie = cookies[0]  # a server on another port is handed it
    assert httpx.get(f"{site.address}api/cameras", headers={"cookie": cookie}).is_success
    headers = {"cookie": cookie, "authorization": f"Bearer {cookie.partition('=')[2]}"}
    assert httpx.post(f"{site.address}api/command", json=LEARN, headers=headers).status_code == 403
    assert (
        site.api.post("api/command", json=LEARN, headers={"sec-fetch-site": "same-site"}).status_code == 403
    )
    assert written() == []


def test_a_bad_command_is_refused_with_its_cause(site, written):
    in_pixels = {"action": "set_layout", "layout": {"zones": {"door": [[0, 0], [640, 0], [640, 480]]}}}
    for changes, status, cause in (
        ({"action": "forget"}, 400, "action"),
        ({"box": [5, 5, 1, 1]}, 400, "x1 < x2"),
        (in_pixels, 400, "not pixels"),
        ({"mark_id": "x" * 70_000}, 413, "at most"),
        ({"camera_id": "gaet"}, 503, "no frame from a camera 'gaet'"),
    ):
        response = site.api.post("api/command", json=LEARN | changes)
        assert response.status_code == status
        assert cause in response.text
    assert site.api.post("api/command", content=b"\xff{").status_code == 400
    assert written() == []


def test_a_named_host_behind_a_tls_proxy_can_look_and_write(browser, site, written, tmp_path):
    with tls_proxy(tmp_path, NAMED_HOST, urlsplit(site.address).port, prefix="/bem") as port:
        address = f"https://{NAMED_HOST}:{port}/bem/"
        with visiting(browser, f"{address}#camera=gate", ignore_https_errors=True) as page:
            page.get_by_label("Token").fill(TOKEN)
            page.get_by_role("button", name="Sign in").click()
            expect_gate(page)
            page.get_by_role("button", name="<i>person</i> 0.70").click()
            page.get_by_role("button", name="This is not real").click()
            expect(page.locator("#verdict")).to_contain_text("It moved.")
            page.get_by_role("button", name="Hide it all the same").click()
            expect(page.locator("#verdict")).to_be_hidden()
            assert [cookie["secure"] for cookie in page.context.cookies()] == [True]
            assert all(url.startswith(address) for url in page.requested)
    learned = [(c["track_id"], c["confirmed"]) for c in written() if c["action"] == "learn"]
    assert learned == [(1, False), (1, True)]
