"""A split that the source gives is kept, and no picture is left out unmentioned."""

import json

import pytest

from annotator.collection import ReadOptions
from annotator.errors import InputError
from annotator.formats.files import read_collection
from tests.reviewing import retagged, write_collection


def table(*names):
    return "image,tags\n" + "".join(f"{name},cat\n" for name in names)


def says(collection, words):
    return any(words in note for note in collection.notes)


@pytest.mark.parametrize(
    "names",
    [
        ("train/a.jpg", "test/b.jpg"),
        ("train_1.jpg", "test_1.jpg"),
        ("D:\\sets\\pets\\Train\\a.jpg", "D:\\sets\\pets\\Valid\\b.jpg"),
        ("seg_train/cat/a.jpg", "seg_test/cat/b.jpg"),
        ("train/a.jpg", "test/b.jpg", "extra/c.jpg"),
        ("/data/local-files/?d=train/a.jpg", "/data/local-files/?d=test/b.jpg"),
    ],
)
def test_folders_in_the_names(names, read_csv, held_out):
    assert held_out(read_csv(table(*names))) == [names[1]]
    assert not read_csv(table(*names), split_column="none").has_split


@pytest.mark.parametrize(
    "folders",
    [("train", "car"), ("steam train", "blood test"), ("Training", "Test", "Sea", "Alps", "Rome")],
)
def test_folders_that_are_no_split(folders, read_csv):
    assert not read_csv(table(*(f"{one}/a.jpg" for one in folders))).has_split


def test_folders_that_the_pictures_are_found_in(make, held_out):
    path = make({"t.csv": table("a.jpg", "b.jpg"), "train/a.jpg": None, "test/b.jpg": None})
    collection = read_collection(path)
    assert held_out(collection) == ["b.jpg"]
    write_collection(retagged(collection, [["cat"], ["dog"]]), "csv", path, overwrite=True)
    assert path.read_text() == "image,tags\na.jpg,cat\nb.jpg,dog\n"


@pytest.mark.parametrize(
    "files",
    [
        {"meta/train.txt": "cat/a\n", "meta/test.txt": "dog/b\n"},
        {"train_list.txt": "set/cat/a.jpg 0\r\n", "val_list.txt": "set/dog/b.jpg 1\r\n"},
        {"train.txt": "a.jpg", "test.txt": "b.jpg", "t.csv": table("cat/a.jpg", "dog/b.jpg")},
        {"tags.csv": table("cat/a.jpg", "dog/b.jpg"), "splits.csv": "id,set\na,train\nb,test"},
        {
            "tags.csv": table("cat/a.jpg", "dog/b.jpg"),
            "train.csv": "a.jpg,0",
            "test.csv": "b.jpg,1",
        },
        {"splits/train.txt": "a", "splits/test.txt": "b", "cat/a.txt": "x", "dog/b.txt": "y"},
    ],
)
def test_lists_beside_the_tags(files, make, tmp_path, held_out):
    make({**files, "cat/a.jpg": None, "dog/b.jpg": None})
    assert held_out(read_collection(tmp_path)) == ["dog/b.jpg"]


def test_a_train_file_takes_no_split_from_a_test_file_that_numbers_alike(make):
    path = make({"train.csv": table("1.jpg", "2.jpg"), "test.csv": table("1.jpg")})
    assert not read_collection(path).has_split
    assert not read_collection(make({"mine.csv": path.read_text()})).has_split


def test_tag_folders_beside_a_folder_with_no_split(make, tmp_path, held_out):
    make(dict.fromkeys(["train/cat/a.jpg", "test/dog/b.jpg", "unlabeled/c.jpg"]))
    collection = read_collection(tmp_path)
    assert (collection.tags, held_out(collection)) == (("cat", "dog"), ["test/dog/b.jpg"])


def test_splits_within_json(make, held_out):
    rows = {split: [{"image": split, "tags": ["cat"]}] for split in ("train", "test")}
    assert held_out(read_collection(make({"t.json": json.dumps(rows)}))) == ["test"]
    images = [{"id": n, "file_name": one, "split": one} for n, one in enumerate(rows)]
    labels = [{"image_id": 0, "category_id": 1}]
    coco = {"images": images, "categories": [{"id": 1, "name": "cat"}], "annotations": labels}
    assert held_out(read_collection(make({"c.json": json.dumps(coco)}))) == ["test"]


def test_a_split_that_is_not_read_is_pointed_out(make, read_csv, tmp_path):
    unsure = read_csv("image,tags,stage\na,x,train\nb,x,test\nc,x,later\n")
    assert says(unsure, "--split-column 'stage'")
    path = make({"s/pets_train.csv": table("a"), "s/pets_test.csv": table("b")})
    assert says(read_collection(path), "Left out 'pets_test.csv'")
    make({"d/train/tags.jsonl": '{"image": "a", "tags": "x"}', "d/test/more/t.csv": table("b")})
    assert says(read_collection(tmp_path / "d"), "Left out 'test/more/t.csv'")


def test_pictures_that_the_tags_do_not_mention_are_counted(make, tmp_path):
    make({"train/metadata.csv": table("a.jpg"), "train/a.jpg": None, "test/b.jpg": None})
    assert says(read_collection(tmp_path), "1 picture that the tags do not mention: 'test/b.jpg'")


def test_pictures_of_other_kinds_are_counted(make, tmp_path, monkeypatch):
    monkeypatch.setattr("annotator.utils.camera_raw.installed", lambda: False)
    make(dict.fromkeys(["cat/r.DNG", "cat/s.dng", "dog/x.jxl", "dog/b.CR2"], b"raw"))
    with pytest.raises(InputError, match="Left out 4 pictures"):
        read_collection(tmp_path)
    make({"cat/a.jpg": None, "dog/b.jpg": None})
    assert says(read_collection(tmp_path), "3 pictures of a kind that is not read: 2 .dng, 1 .jxl")


def test_voc_lists_every_image_that_it_leaves_out(make, tmp_path):
    make({"Annotations/a.xml": "<annotation><object><name>cat</name></object></annotation>"})
    make({"ImageSets/Main/Train.txt": "a\n", "ImageSets/Main/Test.txt": "b\nd\n"})
    make({f"JPEGImages/{name}.jpg": None for name in "abc"})
    collection = read_collection(tmp_path)
    assert (collection.images, collection.has_split) == (("a.jpg",), True)
    assert [one.image for one in collection.skipped] == ["b.jpg", "d", "JPEGImages/c.jpg"]


def test_copies_that_drives_and_catalogues_keep_are_no_images(make, tmp_path):
    folders = """#snapshot #Recycle @Recycle @Recently-Snapshot @eaDir @__thumb ~snapshot @sharesnap
        $Recycle.Bin RECYCLER lost+found @GMT-2024.01.01""".split()  # noqa: SIM905
    folders += ["System Volume Information", "Catalog Previews.lrdata", "Network Recycle Bin"]
    kept = ["#sunset", "@home", "recycle", "recycled", "snapshot"]
    make({f"{folder}/{n}.jpg": None for n, folder in enumerate(folders + kept)})
    assert list(read_collection(tmp_path, ReadOptions(input_format="folders")).tags) == kept
