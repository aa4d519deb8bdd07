"""What labelling, download and training tools write."""

import json

import pytest

from annotator.collection import ReadOptions
from annotator.errors import InputError
from annotator.formats.files import read_collection
from tests.reviewing import retagged, write_collection

CVAT = """<?xml version="1.0"?><annotations><meta><task><labels><label><name>unused</name></label>
</labels></task></meta><image name="a.jpg" subset="Train"><tag label="night"/>
<skeleton label="person"><points label="nose"/></skeleton></image>
<image name="a.jpg" subset="Test"><box label="car" xtl="1"/></image></annotations>"""


def task(image, **answers):
    result = [{"from_name": name, "value": {"choices": [one]}} for name, one in answers.items()]
    return {"data": {"image": image}, "annotations": [{"result": result}]}


@pytest.mark.parametrize("named", ["", "annotations.xml"])
def test_cvat(named, make, tmp_path, tags_by_image, held_out):
    make({"annotations.xml": CVAT, "images/Train/a.jpg": None, "images/Test/a.jpg": None})
    collection = read_collection(tmp_path / named)
    assert tags_by_image(collection) == {
        "images/Train/a.jpg": {"night", "person"},
        "images/Test/a.jpg": {"car"},
    }
    assert held_out(collection) == ["images/Test/a.jpg"]
    assert all(file.is_file() for file in collection.files)


def test_cvat_for_video_is_refused_by_name(make):
    with pytest.raises(InputError, match="CVAT for video"):
        read_collection(make({"a.xml": '<annotations><track label="car"/></annotations>'}))


@pytest.mark.parametrize(
    "document",
    [
        {"classes": ["cat", "dog"], "labels": {"a": 0, "b": [0, 1], "c": None}},
        {"classes": None, "labels": {"a": "cat", "b": ["cat", "dog"], "c": []}},
        {
            "classes": ["cat", "dog"],
            "labels": {"a": {"label": 0}, "b": [{"label": 0}, {"label": "dog"}], "c": None},
        },
    ],
)
def test_fiftyone(document, make, tmp_path, held_out):
    for split in ("train", "test"):
        make({f"{split}/labels.json": json.dumps(document), f"{split}/data/a.jpg": None})
    collection = read_collection(tmp_path)
    assert list(map(collection.tags_of, range(3))) == [["cat"], ["cat", "dog"], []]
    assert held_out(collection) == ["test/a", "test/b", "test/c"]
    assert collection.files[3] == tmp_path / "test/data/a.jpg"


def test_fiftyone_with_a_class_that_is_not_there(make):
    with pytest.raises(InputError, match="image 'a': there is no class 1"):
        read_collection(make({"labels.json": '{"classes": ["cat"], "labels": {"a": 1}}'}))


@pytest.mark.parametrize(
    ("suffix", "document"),
    [
        (".jpg.json", {"filename": "a", "tags": ["sky", "sea"]}),
        (".jpg.json", {"tag_string": "sky sea"}),
        (".jpg.json", {"tags": {"general": ["sky"], "meta": ["sea"]}}),
        (".json", {"shapes": [{"label": "sky", "points": [[1, 2]]}], "flags": {"sea": True}}),
    ],
)
def test_json_beside_each_image(suffix, document, make, tmp_path):
    for name in "ab":
        make({f"{name}.jpg": None, name + suffix: json.dumps(document)})
    assert read_collection(tmp_path).tags_of(1) == ["sea", "sky"]
    make({"a.jpg.txt": "cat"} | ({"info.json": '{"tags": ["x"]}'} if "jpg" in suffix else {}))
    assert read_collection(tmp_path).tags == ("cat",)


def test_json_without_tags_does_not_hide_the_folders(make, tmp_path):
    for name in ("cat/a.jpg", "dog/b.jpg"):
        make({name: None, f"{name}.supplemental-metadata.json": '{"filename": "a"}'})
    assert read_collection(tmp_path).tags == ("cat", "dog")


@pytest.mark.parametrize(
    "text",
    [
        "imagesource:GoogleEarth\ngsd:0.1\n10 10 20 10 20 20 10 20 ship 0",
        "Car 0.00 0 -1.58 587.01 173.33 614.12 200.12 1.65 1.67 3.64 -0.65 1.71 46.70 -1.59",
        "377,117,463,117,465,130,378,130,Genaxis Theatre",
        "684,8,273,116,0,0,0,0\n406,119,265,70,0,0,0,0",
        "Traffic light 12.5 30 200 180",
        "1\n12 30 200 180",
    ],
)
def test_boxes_in_text_files_are_refused(text, make, tmp_path):
    make({"images/a.jpg": None, "labels/a.txt": text})
    with pytest.raises(InputError, match="hold boxes"):
        read_collection(tmp_path)


def test_numbers_may_be_tags(make, tmp_path, read_csv):
    make({"a.jpg": None, "a.txt": "3, 17, 25, 40", "b.jpg": None, "b.txt": "3, 17"})
    assert len(read_collection(tmp_path).tags) == 4
    assert len(read_csv("id,attribute_ids\na,1 2 3 4\nb,1 2 3 5\n").tags) == 5


def test_boxes_in_tables_are_no_tags(read_csv):
    assert read_csv('image,bbox,crop\na,"[834, 222, 56, 36]",wheat\n').tags == ("wheat",)
    with pytest.raises(InputError, match="'labels' holds coordinates"):
        read_csv("image,labels\na,cat 10 20 30 40\nb,dog 10 20 35 40\n")


@pytest.mark.parametrize(
    "files",
    [
        {
            "t.json": json.dumps(
                [task("a", light="good", focus="bad", pet="cat"), task("b", light="bad")]
            )
        },
        {
            "t.csv": "annotation_id,annotator,focus,image,light,pet\n"
            "1,1,bad,a,good,cat\n2,1,,b,bad,\n"
        },
    ],
)
def test_label_studio_questions_with_answers_alike_stay_apart(files, make, tags_by_image):
    path = make(files)
    collection = read_collection(path)
    assert tags_by_image(collection) == {
        "a": {"light: good", "focus: bad", "cat"},
        "b": {"light: bad"},
    }
    assert read_collection(path, ReadOptions(tags_column="light")).tags == ("bad", "good")


def test_label_studio_columns_that_are_left_out_name_the_option(read_csv):
    collection = read_csv("annotation_id,annotator,choice,image,weather\n1,1,cat,a.jpg,rain\n")
    assert any("--tags-column 'choice,weather'" in note for note in collection.notes)
    flags = read_csv("annotation_id,annotator,blurry,id,image,outdoor\n1,1,Yes,1,a.jpg,Yes\n")
    assert flags.tags == ("blurry", "outdoor")


def test_label_studio_upload_names(make, tmp_path):
    tasks = [task("/data/upload/3/0a1b2c3d-my_cat_1.jpg", pet="cat")]
    path = make({"t.json": json.dumps(tasks), "images/my cat (1).jpg": None})
    assert read_collection(path).files == (tmp_path / "images/my cat (1).jpg",)


@pytest.mark.parametrize("table", ["t.csv", "labels/t.csv"])
def test_exported_label_studio_urls_lead_to_the_files(table, make, tmp_path):
    path = make({table: "image,tags\na b,cat\n", "train-jpg/a b.jpg": None})
    write_collection(read_collection(path), "label-studio", tmp_path / "out.json")
    [exported] = json.loads((tmp_path / "out.json").read_text())
    assert exported["data"]["url"] == "/data/local-files/?d=train-jpg/a%20b.jpg"


@pytest.mark.parametrize("marker", [" ||| ", ", |||", ";;;", " BREAK ", ", BREAK, "])
def test_caption_markers_are_no_part_of_a_tag_and_stay(marker, make, tmp_path):
    file = make({"a.txt": f"zxq, 1girl{marker}blue sky, SPRING BREAK", "a.jpg": None})
    collection = read_collection(tmp_path)
    assert collection.tags == ("1girl", "blue sky", "SPRING BREAK", "zxq")
    edited = retagged(collection, [["zxq", "blue sky", "sea"]])
    write_collection(edited, "txt", tmp_path, overwrite=True)
    assert file.read_text() == f"zxq{marker}blue sky, sea"


def test_answers_are_written_back_to_their_own_questions(make):
    tasks = [task("a", blurry="Yes", outdoor="No"), task("b", blurry="No")]
    path = make({"t.json": json.dumps(tasks)})
    tags = [["blurry: No", "outdoor: No"], ["blurry: No", "outdoor: Yes"]]
    write_collection(retagged(read_collection(path), tags), "source", path, overwrite=True)
    wanted = [task("a", blurry="No", outdoor="No"), task("b", blurry="No", outdoor="Yes")]
    assert json.loads(path.read_text()) == wanted


def test_joined_questions_are_not_written_into_a_table(read_csv):
    read = read_csv("annotation_id,annotator,focus,image,light\n1,1,bad,a,bad\n")
    with pytest.raises(InputError, match="one question at a time"):
        write_collection(retagged(read, [["dog"]]), "source", read.source, overwrite=True)


def test_open_images_is_written_back_with_its_ids(make, tmp_path):
    text = "ImageID,LabelName,Confidence\na,/m/01,{}\nb,/m/02,\nb,/m/01,1\n"
    make({"set/t.csv": text.format(""), "set/class-descriptions.csv": "/m/01,Cat\n/m/02,Dog\n"})
    edited = retagged(read_collection(tmp_path / "set"), [["Dog"], ["Cat", "Dog"]])
    write_collection(edited, "source", tmp_path / "out")
    assert (tmp_path / "out/t.csv").read_text() == text.format("0\na,/m/02,1")


def test_a_weight_is_no_part_of_a_tag_and_stays(make, tmp_path):
    file = make({"a.txt": "(sky:1.2), (sea:0.8), (16:9)", "a.jpg": None})
    collection = read_collection(tmp_path)
    assert collection.tags == ("(16:9)", "sea", "sky")
    write_collection(retagged(collection, [["sky", "(16:9)"]]), "txt", tmp_path, overwrite=True)
    assert file.read_text() == "(sky:1.2), (16:9)"


def test_fiftyone_samples(make, tmp_path, tags_by_image, held_out):
    truth = {"_cls": "Detections", "detections": [{"label": "cat", "tags": ["small"]}]}
    guess = {"_cls": "Classification", "label": "dog"}
    samples = [
        {"filepath": "a.jpg", "tags": ["train"], "ground_truth": truth, "guess": guess},
        {"filepath": "b.jpg", "tags": ["test"], "ground_truth": None},
    ]
    make({"samples.json": json.dumps({"samples": samples}), "metadata.json": '{"tags": []}'})
    collection = read_collection(tmp_path)
    assert tags_by_image(collection) == {"a.jpg": {"cat"}, "b.jpg": set()}
    assert held_out(collection) == ["b.jpg"]
    assert read_collection(tmp_path, ReadOptions(tags_column="guess")).tags == ("dog",)
