import json

import pytest

from annotator.collection import ReadOptions
from annotator.errors import InputError
from annotator.formats.files import read_collection


def coco(*annotations, names=("1.jpg", "2.jpg")):
    return json.dumps(
        {
            "images": [{"id": n, "file_name": name} for n, name in enumerate(names)],
            "categories": [{"id": 0, "name": "cat"}, {"id": 7, "name": "teddy bear"}],
            "annotations": [{"image_id": a, "category_id": b, "bbox": []} for a, b in annotations],
        }
    )


def voc(filename, *names):
    part = "<part><name>hand</name></part>"
    objects = "".join(f"<object>{part}<name>{name}</name></object>" for name in names)
    return f"<annotation><filename>{filename}</filename>{objects}</annotation>"


def answer(*choices, **more):
    return {"result": [{"from_name": "pet", "value": {"choices": choices}}], **more}


def test_coco_finds_its_images_in_a_sibling_folder(make, tmp_path, tags_by_image):
    path = make(
        {
            "annotations/instances_val2017.json": coco((0, 0), (0, 7), (0, 7), (9, 0)),
            **{f"{split}2017/{n}.jpg": None for split in ("train", "val") for n in (1, 2)},
        }
    )
    collection = read_collection(path)
    assert tags_by_image(collection) == {"1.jpg": {"cat", "teddy bear"}, "2.jpg": set()}
    assert collection.files[0] == tmp_path / "val2017/1.jpg"
    assert collection.format == "coco"
    assert collection.skipped[0].reason == "no image has the id '9'"


def test_a_coco_folder_gives_both_splits(make, tmp_path, held_out):
    files = {f"annotations/instances_{one}2017.json": coco((0, 0)) for one in ("train", "val")}
    files |= {f"images/{split}2017/{n}.jpg": None for split in ("train", "val") for n in (1, 2)}
    make({**files, "annotations/captions_val2017.json": '{"images": [], "annotations": []}'})
    collection = read_collection(tmp_path)
    assert held_out(collection) == ["images/val2017/1.jpg", "images/val2017/2.jpg"]
    assert len(collection) == 4
    assert all(file.is_file() for file in collection.files)


def test_coco_with_an_unknown_category(make):
    with pytest.raises(InputError, match="annotation 2: no category has id '3'"):
        read_collection(make({"c.json": coco((0, 0), (1, 3))}))


@pytest.mark.parametrize("named", ["", "VOC2007", "VOC2007/Annotations"])
def test_voc_devkit(named, make, tmp_path, tags_by_image, held_out):
    files = {
        "Annotations/a.xml": voc("a.jpg", "person", "dog", "dog"),
        "Annotations/b.xml": voc("b.jpg", "dog"),
        "Annotations/c.xml": "<annotation><object>",
        "ImageSets/Main/trainval.txt": "a\nb\n",
        "ImageSets/Main/val.txt": "b\n",
        "JPEGImages/a.jpg": None,
        "JPEGImages/b.jpg": None,
        "SegmentationClass/a.png": None,
    }
    make({f"VOC2007/{name}": content for name, content in files.items()})
    collection = read_collection(tmp_path / named)
    assert tags_by_image(collection) == {"a.jpg": {"person", "dog"}, "b.jpg": {"dog"}}
    assert held_out(collection) == ["b.jpg"]
    assert collection.files[0] == tmp_path / "VOC2007/JPEGImages/a.jpg"
    assert "not valid XML" in collection.skipped[0].reason


def test_voc_beside_renamed_images(make, tmp_path, tags_by_image, held_out):
    make({f"{one}/a.xml": voc("old.jpg", one) for one in ("train", "test")})
    make({"train/a.png": None, "test/a.png": None})
    collection = read_collection(tmp_path)
    assert tags_by_image(collection) == {"train/a.png": {"train"}, "test/a.png": {"test"}}
    assert held_out(collection) == ["test/a.png"]


def test_label_studio_tasks(make, tmp_path):
    box = {"result": [{"from_name": "box", "value": {"x": 1, "rectanglelabels": ["car"]}}]}
    tasks = [
        ("/data/upload/3/0a1b2c3d-a.jpg", [answer("cat", "dog"), answer("x", was_cancelled=True)]),
        ("/data/local-files/?d=set/pics/b%20b.jpg", [box]),
        ("https://example.org/c.jpg?token=1", [answer("x", was_cancelled=True)]),
        ("s3://bucket/d.jpg", [answer("x"), answer("cat", ground_truth=True)]),
    ]
    document = [
        {"data": {"photo": name}, "annotations": answers, "predictions": [answer("guess")]}
        for name, answers in tasks
    ]
    pictures = ["pics/a.jpg", "pics/b b.jpg", "pics/c.jpg", "pics/d.jpg"]
    path = make({"export.json": json.dumps(document), **dict.fromkeys(pictures)})
    collection = read_collection(path)
    assert list(map(collection.tags_of, range(4))) == [["cat", "dog"], ["car"], [], ["cat"]]
    assert collection.files == tuple(tmp_path / one for one in pictures)
    assert "Ignored 2 cancelled annotations." in collection.notes
    assert read_collection(path, ReadOptions(tags_column="box")).tags == ("car",)


def test_a_real_label_studio_export(shared_data):
    path = shared_data / "formats/label_studio/csv_test_history.json"
    assert read_collection(path).tags == ("Positive",)
