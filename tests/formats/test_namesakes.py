"""Different pictures that a source calls by one name."""

import json

import pytest

from annotator import Review
from annotator.errors import InputError
from annotator.formats.files import read_collection
from annotator.review.opening import open_review

APART = {"a/1.jpg": {"cat"}, "b/1.jpg": {"dog"}}


def coco(*images, first=0):
    return json.dumps(
        {
            "images": [{"id": n, "file_name": "1.jpg", **one} for n, one in enumerate(images)],
            "categories": [{"id": 0, "name": "cat"}, {"id": 1, "name": "dog"}],
            "annotations": [{"image_id": n, "category_id": n + first} for n in range(len(images))],
        }
    )


def voc(name):
    return (
        f"<annotation><filename>1.jpg</filename><object><name>{name}</name></object></annotation>"
    )


SOURCES = {
    "path": {"c.json": coco({"path": "/old/a/1.jpg"}, {"path": "/old/b/1.jpg"})},
    "Windows": {"c.json": coco({"path": "C:\\old\\a\\1.jpg"}, {"path": "C:\\old\\b\\1.jpg"})},
    "URL": {"c.json": coco({"coco_url": "http://x/a/1.jpg"}, {"coco_url": "http://x/b/1.jpg"})},
    "folder column": {"t.csv": "file,folder,label\n1.jpg,a,cat\n1.jpg,b,dog\n"},
    "path column": {"t.csv": "image,path,label\n1.jpg,a/1.jpg,cat\n1.jpg,b/1.jpg,dog\n"},
    "VOC": {"Annotations/a/1.xml": voc("cat"), "Annotations/b/1.xml": voc("dog")},
}


@pytest.mark.parametrize("files", SOURCES.values(), ids=SOURCES)
def test_folders_tell_them_apart(files, make, tmp_path, tags_by_image):
    make({**files, **dict.fromkeys(APART)})
    collection = read_collection(tmp_path)
    assert tags_by_image(collection) == APART
    assert collection.files == tuple(tmp_path / name for name in APART)


def test_two_voc_sets_keep_their_own_pictures_and_splits(make, tmp_path, tags_by_image, held_out):
    for year, tag, split in (("2007", "cat", "train"), ("2012", "dog", "test")):
        make({f"{year}/Annotations/1.xml": voc(tag), f"{year}/ImageSets/Main/{split}.txt": "1"})
    make({"2007/JPEGImages/1.jpg": None, "2012/JPEGImages/1.jpg": None})
    collection = read_collection(tmp_path)
    assert tags_by_image(collection) == {
        "2007/JPEGImages/1.jpg": {"cat"},
        "2012/JPEGImages/1.jpg": {"dog"},
    }
    assert held_out(collection) == ["2012/JPEGImages/1.jpg"]


@pytest.mark.parametrize(
    "files",
    [
        {"t.csv": "image,tags,split\n1.jpg,cat,train\n1.jpg,dog,valid\n"},
        {
            "annotations/panoptic_train.json": coco({}),
            "annotations/panoptic_val.json": coco({}, first=1),
            "annotations/panoptic_val/1.png": None,
        },
    ],
)
def test_splits_tell_them_apart(files, make, tmp_path, tags_by_image, held_out):
    make({**files, "images/train/1.jpg": None, "images/val/1.jpg": None})
    collection = read_collection(tmp_path)
    assert tags_by_image(collection) == {"images/train/1.jpg": {"cat"}, "images/val/1.jpg": {"dog"}}
    assert held_out(collection) == ["images/val/1.jpg"]


@pytest.mark.parametrize(
    "files",
    [
        {"c.json": coco({}, {}), "a/1.jpg": None, "b/1.jpg": None},
        {"c.json": coco({"width": 8}, {"width": 9})},
        {"t.csv": "image,label\n1.jpg,cat\n1.jpg,dog\n", "cat/1.jpg": None, "dog/1.jpg": None},
    ],
)
def test_those_that_nothing_tells_apart_are_refused(files, make):
    with pytest.raises(InputError, match="folder before its name"):
        read_collection(make(files))


def test_coco_files_whose_splits_do_not_tell_them_apart_are_refused(make, tmp_path):
    make({"train.json": coco({}), "val.json": coco({}), **dict.fromkeys(APART)})
    with pytest.raises(InputError, match="folder before its name"):
        read_collection(tmp_path)


@pytest.mark.parametrize(
    "files",
    [
        {"c.json": coco({}, {})},
        {"t.csv": "file,folder,label\n1.jpg,pets,cat\n1.jpg,holiday,dog\n"},
        {"ann/1.xml": voc("cat"), "bob/1.xml": voc("dog")},
    ],
)
def test_one_picture_listed_twice_stays_one(files, make, tmp_path, tags_by_image):
    make({**files, "1.jpg": None})
    assert tags_by_image(read_collection(tmp_path)) == {"1.jpg": {"cat", "dog"}}


def test_other_names_stay_and_decisions_reach_their_own_row(make, tmp_path, tags_by_image):
    text = "image,tags,split\n1.jpg,cat,train\n2.jpg,cat,train\n1.jpg,dog,test\n"
    path = make({"t.csv": text, **dict.fromkeys(["train/1.jpg", "train/2.jpg", "test/1.jpg"])})
    log = open_review(path)
    assert log.source.images == ("train/1.jpg", "2.jpg", "test/1.jpg")
    assert log.source.files[1] == tmp_path / "train/2.jpg"
    log.decide([("test/1.jpg", "pug", True)])
    Review(path).export("csv", path, overwrite=True)
    assert path.read_text() == text.replace("dog", "dog;pug")
