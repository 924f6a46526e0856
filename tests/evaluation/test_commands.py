import json
import re
import runpy

import cv2
import pytest
from playwright.sync_api import sync_playwright

from bem.evaluation.methods import METHODS
from bem.simulation import Poster, Scene
from tests.files.media import FRAMES, LEARNED_S, SCENE, bem, read_lines, scene_pictures, write_video
from tests.programs import need

ODD_NAME = "<b>yard & $1"
SCORED = FRAMES - 5 * LEARNED_S


@pytest.fixture(scope="module")
def footage(tmp_path_factory):
    root = tmp_path_factory.mktemp("footage")
    rows = [
        f"{index + 1},1,{x1},{y1},{x2 - x1},{y2 - y1},1,1,1\n"
        for index in range(FRAMES)
        for x1, y1, x2, y2 in (truth.box for truth in SCENE.truth(index) if truth.kind == "person")
    ]
    for name in "gate", ODD_NAME, "unlabelled":
        (root / name).mkdir()
        write_video(root / name / "video.mp4", scene_pictures())
        if name != "unlabelled":
            (root / name / "gt.txt").write_text("".join(rows))
    return root


@pytest.fixture(scope="module")
def evaluated(footage):
    outputs = "--json", footage / "results.json", "--html", footage / "report.html"
    result = bem("eval", footage, "--warm-up", LEARNED_S, *outputs)
    return result, json.loads((footage / "results.json").read_text())


@pytest.mark.usefixtures("real_small_model")
def test_every_method_is_compared(evaluated):
    printed, results = evaluated
    methods = results["total"]["methods"]
    assert list(methods) == list(METHODS)
    assert methods["none"]["found"] == 2 * SCORED
    assert methods["none"]["phantoms"] >= 2 * SCORED  # the poster, on which some models put two boxes
    for name in "regional", "default", "mog2":
        assert (methods[name]["phantoms_removed"], methods[name]["real_lost"]) == (1, 0)
    assert methods["bytetrack"]["found"] == 2 * SCORED <= methods["bytetrack"]["phantoms"]
    rows = re.findall(r"(?m)^ (\w+\*?) +\d", printed.stdout)
    assert " ".join(rows[:8]) == "none threshold shift* bytetrack* mog2* paper regional default"


@pytest.mark.usefixtures("real_small_model")
def test_tracks_are_scored_beside_bytetrack(evaluated):
    tracks = evaluated[1]["total"]["tracks"]
    assert list(tracks) == ["bytetrack", "regional", "default"]
    ours, theirs = tracks["default"], tracks["bytetrack"]
    assert (ours["identities"], ours["identities_arrived"], ours["repeated_arrivals"]) == (2, 2, 0)
    assert (ours["false_arrivals"], ours["idf1"]) == (0, 1)
    assert theirs["false_arrivals"] >= 2 and theirs["idf1"] <= 2 / 3  # it follows the poster too
    assert theirs["false_arrivals_per_hour"] == pytest.approx(
        theirs["false_arrivals"] * 3600 / (2 * FRAMES / 5)
    )


@pytest.mark.usefixtures("real_small_model")
def test_footage_without_labels_shows_what_is_hidden_in_every_class(evaluated):
    [unlabelled], labelled = evaluated[1]["unlabelled"], evaluated[1]["sequences"][0]
    person = unlabelled["by_class"]["default"]["person"]
    assert (person["reported"], person["added"], person["arrivals"], person["found"]) == (SCORED, 0, 1, None)
    assert person["hidden"] == labelled["methods"]["none"]["phantoms"]
    assert labelled["by_class"]["default"]["person"] == person | {"found": SCORED, "phantoms": 0}


def test_with_no_labels_at_all_the_advice_ranks_nothing(footage, tmp_path):
    printed = bem(
        "eval", footage / "unlabelled", "--methods", "default", "--warm-up", 0, "--html", tmp_path / "r"
    )
    assert "no labels were found" in printed.stdout and "still learning" in printed.stdout
    assert printed.stdout.splitlines()[-1].startswith("Start with default: `bem run --model ")
    assert "`--html`" in printed.stdout
    assert "cannot be ranked" in (tmp_path / "r").read_text()


def test_the_advice_names_a_method_that_the_service_can_run(footage, evaluated):
    assert re.match(
        r"Use default: `bem run --model \S+ --imgsz 256`\. It gives 0 false", evaluated[1]["advice"]
    )
    printed = bem("eval", footage / "gate", "--methods", "mog2", "--warm-up", LEARNED_S).stdout
    assert printed.splitlines()[-1].startswith("Use none: `bem run --method none --full-frames --model")


def test_labels_for_another_resolution_are_warned_of(evaluated, tmp_path):
    write_video(tmp_path / "video.mp4", scene_pictures(2))
    (tmp_path / "gt.txt").write_text("1,1,230,20,50,100\n2,1,900,500,90,300\n")
    printed = bem("eval", tmp_path, "--methods", "none", "--warm-up", 0).stdout
    assert "1 labelled boxes lie outside the 256x192 frame, such as 900,500,990,800 in frame 1" in printed
    assert "outside" not in evaluated[0].stdout


def test_cameras_do_not_share_a_memory(evaluated):
    first, second = evaluated[1]["sequences"]
    assert first["methods"] == second["methods"]


def test_the_sweep_tends_to_the_detector_as_the_penalty_vanishes(evaluated):
    paper = evaluated[1]["total"]["paper"]
    sweep = {(point["alpha"], point["gamma"]): point["p_auc"] for point in paper["sweep"]}
    assert sweep[0.1, 1] == pytest.approx(paper["detector"]["p_auc"], abs=0.002)
    assert sweep[1, 0.001] > paper["control"]["p_auc"] > paper["detector"]["p_auc"]


@pytest.mark.parametrize(
    ("row", "options"),
    [
        ("none", ["--method", "none", "--full-frames"]),
        ("paper", ["--method", "paper"]),
        ("default", []),
    ],
)
def test_a_row_is_what_filter_and_the_reference_scorer_give(
    shared, footage, evaluated, tmp_path, monkeypatch, row, options
):
    if row == "paper":  # it shares the pass of `none`, which is in 32 bits
        monkeypatch.setenv("BEM_PRECISION", "full")
    bem("filter", footage / "gate" / "video.mp4", "--out", tmp_path / "events", *options)
    score = runpy.run_path(str(shared / "score.py"))["score"]
    score.__globals__["WARM_UP_S"] = LEARNED_S
    expected = score(footage / "gate", read_lines(tmp_path / "events"))
    assert {name: evaluated[1]["sequences"][0]["methods"][row][name] for name in expected} == expected


def test_the_report_fits_a_phone_stands_alone_and_keeps_names_as_text(footage, evaluated):
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=need("chromium")).new_page(
            viewport={"width": 360, "height": 700}
        )
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto((footage / "report.html").as_uri())
        assert set(page.locator("section h2").all_inner_texts()) == {"total", ODD_NAME, "gate", "unlabelled"}
        assert page.locator("body > p").first.inner_text().startswith("Use default: bem run")
        poster = page.locator("section", has_text="No labels").locator("details[open] figcaption").first
        assert poster.inner_text().startswith("person, ") and "times" in poster.inner_text()
        visible = "html, .wide:has(> .figures)"
        assert page.locator(visible).evaluate_all("all => all.every(e => e.scrollWidth <= e.clientWidth)")
        assert page.locator("figure img").count() >= 6
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert len([url for url in requests if not url.startswith("data:")]) == 1


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--methods", "magic"], "no method 'magic'"),
        (["--methods", "none", "--warm-up", "60"], "lower --warm-up"),
        (["--class", "unicorn"], "no class 'unicorn'"),
    ],
)
def test_mistakes_get_one_line(footage, options, cause):
    assert cause in bem("eval", footage / "gate", *options, fails=True).stderr


def test_labels_are_never_overwritten(footage):
    assert (
        "it is an input"
        in bem("eval", footage / "gate", "--json", footage / "gate/gt.txt", fails=True).stderr
    )


@pytest.mark.usefixtures("real_small_model")
def test_probe_follows_an_object_and_tells_where_it_dips(tmp_path):
    picture = tmp_path / "poster.png"
    cv2.imwrite(str(picture), Scene(size=(256, 192), posters=[Poster(232, 130, height=70)]).picture(0))
    options = [picture, "--class", "person", "--json", tmp_path / "probe.json"]
    assert "under" not in bem("probe", *options, "--conf", 0.02).stdout
    [poster] = json.loads((tmp_path / "probe.json").read_text())["objects"]
    assert all(scores[16] == pytest.approx(poster["score"], abs=1e-3) for scores in poster["scores"].values())
    assert poster["scores"]["shift right"][-1] is None  # it has left the picture

    printed = bem("probe", *options, "--conf", poster["score"] - 0.001, "--out", tmp_path / "plot.png").stdout
    assert "at shift right" in printed
    assert cv2.imread(str(tmp_path / "plot.png")).std() > 10
    assert "no frame 1" in bem("probe", picture, "--frame", 1, fails=True).stderr
