import json

import numpy as np
import pytest

from bem.core.boxes import Boxes
from bem.errors import BemError
from bem.labels.footage import Reading, find_footage
from bem.labels.matching import Verdict, match_boxes
from bem.labels.truth import pair_classes
from tests.files.media import write_images, write_video

NAMES = ["person", "car", "truck"]
SIZE = 200, 100
BLANK = np.zeros((100, 200, 3), np.uint8)
MOT = "2,1,20,10,40,50,1,1,1\n"
YOLO = "0 0.2 0.35 0.2 0.5\n"
VOC = """<?xml version="1.0"?>
<annotation><object><name>Person</name><difficult>0</difficult>
<bndbox><xmin>20</xmin><ymin>10</ymin><xmax>60</xmax><ymax>60</ymax></bndbox></object></annotation>"""
COCO = json.dumps(
    {
        "images": [{"id": 5, "file_name": "C:\\clips\\frame1.png"}],
        "categories": [{"id": 3, "name": "person"}],
        "annotations": [{"image_id": 5, "category_id": 3, "bbox": [20, 10, 40, 50]}],
    }
)


def dataset(root, media, files, **reading):
    if media.endswith(".mp4"):
        write_video(root / media, [BLANK] * 2)
    else:
        write_images(root / media, [BLANK] * 2)
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return find_footage([root], NAMES, Reading(**reading))


def assert_one_person(footage):
    truth = footage.truth(1).fitted(SIZE, pair_classes(footage.labelled_classes(), NAMES, []))
    assert truth.xyxy.tolist() == [pytest.approx([20, 10, 60, 60])]
    assert (truth.names.tolist(), truth.scored.tolist()) == (["person"], [True])


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n") + "\r\n\r\n"])
@pytest.mark.parametrize(
    ("media", "files"),
    [
        ("video.mp4", {"gt.txt": MOT, "results.json": "{}"}),
        ("yard.mp4", {"Yard.TXT": MOT}),
        ("MOT-1/img1", {"MOT-1/gt/gt.txt": MOT, "MOT-1/seqinfo.ini": "[Sequence]\nframeRate=25\n"}),
        ("img1", {"gt/gt.txt": "2,1,20,10,40,50,1,2,1\n", "gt/labels.txt": "car\nperson\n"}),
        ("images", {"labels/frame1.txt": YOLO}),
        ("", {"frame1.txt": "1" + YOLO[1:], "classes.txt": "car\nperson\n"}),
        ("images/val", {"labels/val/frame1.txt": "1" + YOLO[1:], "data.yaml": "names: [no, person]\n"}),
        ("val/images", {"val/labels/frame1.txt": "4" + YOLO[1:], "data.yaml": "names:\n  4: person\n"}),
        ("images", {"labels/frame1.txt": "4" + YOLO[1:], "Yard.YML": "names:\n  4: person\n", "ci.yml": ""}),
        ("images", {"labels/frame1.txt": "0 0.1 0.1 0.3 0.1 0.3 0.6\n"}),
        ("images", {"labels/frame1.txt": "0 0.1 0.1 0.3 0.1 0.3 0.6 0.1 0.6\n"}),
        ("images", {"labels/frame1.txt": YOLO[:-1] + " 0.2 0.15 2 0 0 0" + " 0.25 0.55 1" * 15}),
        ("images", {"labels/frame1.txt": YOLO[:-1] + " 0.2 0.15 2 0 0 0"}),
        ("images", {"labels/frame1.txt": YOLO[:-1] + " 0.2 0.15 0 0 0.25 0.55"}),
        (
            "images",
            {"labels/frame1.txt": YOLO[:-1] + " 0.9 0.9", "data.yaml": "names: [person]\nkpt_shape: [1, 2]"},
        ),
        ("video.mp4", {"labels/frame_000.txt": "", "labels/frame_001.txt": YOLO}),
        ("JPEGImages", {"Annotations/frame1.xml": VOC}),
        ("", {"FRAME1.XML": VOC}),
        ("", {"_annotations.coco.json": COCO}),
        ("images", {"annotations/instances.json": COCO}),
    ],
)
def test_every_layout_gives_the_same_truth(tmp_path, media, files, saved):
    assert_one_person(*dataset(tmp_path, media, {name: saved(text) for name, text in files.items()}))


@pytest.mark.parametrize(
    "text",
    [
        "frame,id,x,y,w,h\n2,1,20,10,40,50\n",
        "2;1;20;10;40;50;1;1;1\n;;;;;;;;\n",
        "2\t1\t20\t10\t40\t50\t1\n",
        "2  1 20 10 40 50 1 1 1",
        '"2", "1", "20.0", "1e1", "40", "50",\n',
        "2,1,20,10,40,50,1,9.0,0.1,0\n",
        MOT + "2,2,0,0,99,99,0,9,1\n",
    ],
)
def test_mot_as_people_save_it(tmp_path, text):
    assert_one_person(*dataset(tmp_path, "video.mp4", {"gt.txt": text}))


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"labels/frame1.txt": "0 .1 .1 .3 .1 .3 .6\n0 .1 .1 .3 .1 .3 .6 .2"}, "line 2: the row is no box"),
        ({"gt.txt": MOT + "2,1,20\n"}, "gt.txt, line 2: expected the numbers"),
        ({"gt.txt": "2;1;20,5;10;40;50\n"}, "decimal points"),
        ({"gt.txt": "frame,id,x1,y1,x2,y2\n" + MOT}, "names corners"),
        ({"gt.txt": "0,1,20,10,40,50\n"}, "numbers frames from 1"),
        ({"gt.txt": "1,1,20,10,-40,50\n"}, "negative size"),
        ({"gt.txt": "1,1,nan,10,40,50\n"}, "expected the numbers"),
        ({"gt.txt": MOT.encode("utf-16")}, "not UTF-8"),
        ({"labels/frame1.txt": "0 40 35 40 50\n"}, "from 0 to 1"),
        ({"labels/frame1.txt": "9" + YOLO[1:]}, "class 9"),
        ({"labels/frame1.txt": YOLO, "data.yaml": ""}, "data.yaml: names: Field required"),
        ({"labels/frame1.txt": YOLO, "a.yaml": "names: [a]", "b.yaml": "names: [b]"}, "2 YAML files"),
        ({"gt.txt": MOT, "SeqInfo.INI": "[Sequence]\nframeRate=fast"}, "cannot read frameRate"),
        ({"labels/other.txt": YOLO}, "is named after an image"),
        ({"labels/frame1.xml": VOC[:-5]}, "frame1.xml"),
        ({"a.json": COCO.replace("bbox", "box")}, "annotations.0.bbox"),
        ({"a.json": COCO.replace('"image_id": 5', '"image_id": 6')}, "not listed"),
        ({"a.json": COCO, "b.json": COCO}, "choose one with --labels"),
    ],
)
def test_bad_labels_are_refused_with_the_cause(tmp_path, files, cause):
    with pytest.raises(BemError, match=cause):
        dataset(tmp_path, "images", files)


def test_labels_are_stretched_with_a_squeezed_picture(tmp_path):
    [footage] = dataset(tmp_path, "video.mp4", {"gt.txt": "2,1,10,10,20,50"}, aspect="4:1")
    assert_one_person(footage)


def test_frame_numbers_that_could_start_at_0_or_1_are_not_guessed(tmp_path):
    with pytest.raises(BemError, match="--first-frame"):
        dataset(tmp_path, "video.mp4", {"labels/video_2.txt": YOLO})
    assert_one_person(*dataset(tmp_path, "video.mp4", {}, first_frame=1))


def test_what_need_not_be_found_is_not_scored(tmp_path):
    [mot] = dataset(
        tmp_path, "a.mp4", {"a.txt": "1,1,0,0,9,9,0,1,1\n1,2,0,0,9,9,1,1,0.2\n1,3,0,0,9,9,1,1,-1"}
    )
    assert mot.truth(0).scored.tolist() == [False, False, True]
    [voc] = dataset(tmp_path / "voc", "", {"frame1.xml": VOC.replace("<difficult>0", "<difficult>1")})
    assert (voc.truth(0), voc.truth(1).scored.tolist()) == (None, [False])


def verdict_on_a_person(footage, classes):
    person = Boxes(np.array([[20.0, 10, 60, 60]]), np.array([0.9]), np.array(["person"]))
    return match_boxes(person, footage.truth(1).fitted(SIZE, classes), classes).verdicts[0]


@pytest.mark.parametrize(
    ("sequence", "excused"), [("MOT17-02", {2, 7, 8, 12}), ("MOT20-01", {2, 6, 7, 8, 12})]
)
def test_a_person_is_excused_on_the_classes_that_the_mot_benchmark_excuses(tmp_path, sequence, excused):
    def is_excused(kind):
        labels = {f"{sequence}/gt/gt.txt": f"2,1,20,10,40,50,0,{kind},1"}
        [footage] = dataset(tmp_path / str(kind), f"{sequence}/img1", labels)
        return verdict_on_a_person(footage, {"person": "person"}) == Verdict.IGNORED

    assert set(filter(is_excused, range(2, 14))) == excused


@pytest.mark.parametrize(
    ("name", "verdict"),
    [("car", Verdict.NEAR_MISS), ("people", Verdict.IGNORED), ("DontCare", Verdict.IGNORED)],
)
def test_a_label_that_is_not_scored_excuses_its_own_class_only(tmp_path, name, verdict):
    [footage] = dataset(tmp_path, "", {"frame1.xml": VOC.replace("Person", name)})
    assert verdict_on_a_person(footage, {"person": "pedestrian"}) == verdict


def test_llvip_is_split_into_its_cameras(tmp_path):
    (tmp_path / "Annotations").mkdir()
    for camera in "19", "20":
        write_images(tmp_path / "visible" / "test", [BLANK] * 2, camera + "{:04}.jpg")
        (tmp_path / "Annotations" / f"{camera}0001.xml").write_text(VOC)
    found = find_footage([tmp_path / "visible" / "test"], NAMES, Reading())
    assert [(footage.name, footage.count) for footage in found] == [("test-19", 2), ("test-20", 2)]
    for footage in found:
        assert_one_person(footage)


def test_classes_are_paired_by_name_by_alias_or_as_told():
    assert pair_classes({"vehicle", "kiosk"}, NAMES, []) == {"car": "vehicle", "truck": "vehicle"}
    assert pair_classes({"pedestrian", "car"}, NAMES, ["person"]) == {"person": "pedestrian"}
    assert pair_classes({"van"}, NAMES, ["Van=car, truck"]) == {"car": "van", "truck": "van"}
    with pytest.raises(BemError, match="--class van=person"):
        pair_classes({"van"}, NAMES, [])
    with pytest.raises(BemError, match="no class 'lorry'"):
        pair_classes({"van"}, NAMES, ["van=lorry"])
