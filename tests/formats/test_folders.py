import os
import sys

import openpyxl
import pytest

from annotator.collection import ReadOptions
from annotator.errors import InputError
from annotator.formats.files import read_collection


def test_roboflow_split_folders(make, tmp_path, tags_by_image, held_out):
    for split, row in {"train": "1, 1, 0", "valid": "0, 1, 0", "test": "0, 0, 1"}.items():
        text = f"filename, cat, big dog, Unlabeled\na.jpg, {row}\n"
        make({f"{split}/_classes.csv": text, f"{split}/a.jpg": None, "README.roboflow.txt": "x"})
    collection = read_collection(tmp_path)
    assert tags_by_image(collection) == {
        "train/a.jpg": {"cat", "big dog"},
        "valid/a.jpg": {"big dog"},
        "test/a.jpg": set(),
    }
    assert held_out(collection) == ["valid/a.jpg", "test/a.jpg"]  # No test image has a tag.
    assert all(file.is_file() for file in collection.files)


def test_hugging_face_split_folders(make, tmp_path, held_out):
    make({"data/train/metadata.jsonl": '{"file_name": "a.jpg", "label": "cat"}'})
    make({"data/test/metadata.jsonl": '{"file_name": "a.jpg"}', "data/test/a.jpg": None})
    assert held_out(read_collection(tmp_path)) == ["data/test/a.jpg"]


def test_a_tag_file_for_each_split(make, tmp_path, held_out):
    make(
        {
            "test.csv": "id\nb\n",
            "train.csv": "id,labels\na,x\n",
            "sample_submission.csv": "id,labels",
        }
    )
    collection = read_collection(tmp_path)
    assert (collection.images, held_out(collection)) == (("a", "b"), ["b"])


def test_splits_that_number_their_images_alike(make, tmp_path, tags_by_image):
    for split in ("train", "test"):
        make({f"{split}.csv": f"image,tags\n1.jpg,in {split};\n", f"{split}/1.jpg": None})
    expected = {"train/1.jpg": {"in train"}, "test/1.jpg": {"in test"}}
    assert tags_by_image(read_collection(tmp_path)) == expected


def test_a_lone_train_file_names_no_split(make, tmp_path):
    make({"train.csv": "id,labels\na,x\n"})
    assert not read_collection(tmp_path).has_split


def test_several_tag_files_are_the_users_choice(make, tmp_path):
    make({"one.csv": "image,tags\na,x\n", "two.csv": "image,tags\na,y\n"})
    with pytest.raises(InputError, match=r"'one\.csv', 'two\.csv'"):
        read_collection(tmp_path)


def test_one_folder_a_tag(make, tmp_path, tags_by_image):
    first = make({"set/car/1.png": None, "set/train/1.png": None, "set/train/steam/2.png": None})
    make({"set/red/1.png": first.read_bytes(), "set/car/._1.png": b"x", "__MACOSX/car/1.png": b"x"})
    make({"costs.csv": "what,euros\nlens,300\n", "out.csv": "image,tag,score\na.jpg,x,1\n"})
    collection = read_collection(tmp_path)
    assert tags_by_image(collection) == {
        "set/car/1.png": {"car", "red"},
        "set/train/1.png": {"train"},
        "set/train/steam/2.png": {"train", "steam"},
    }
    assert not collection.has_split


def test_tag_folders_within_split_folders(make, tmp_path, held_out):
    make({"train/cat/1.png": None, "train/train/2.png": None, "val/cat/3.png": None})
    (tmp_path / "train/cat/loop").symlink_to(tmp_path)
    collection = read_collection(tmp_path)
    assert (collection.tags, held_out(collection)) == (("cat", "train"), ["val/cat/3.png"])


@pytest.mark.parametrize("text", ["blue sky, sea\n", "\ufeffblue sky\r\nsea\r\n", "blue sky;sea"])
def test_text_sidecars(text, make, tmp_path, tags_by_image):
    make({"a.jpg": None, "a.txt": text, "b.png": None, "b.png.txt": "sea", "c.jpg": None})
    make({"README.txt": "Hello", "gone.txt": "x", "d.jpg": None, "d.txt": b"caf\xe9"})
    collection = read_collection(tmp_path)
    assert tags_by_image(collection) == {
        "a.jpg": {"blue sky", "sea"},
        "b.png": {"sea"},
        "c.jpg": set(),
    }
    assert [one.image for one in collection.skipped] == ["gone.txt", "d.jpg"]


def test_yolo_boxes_are_not_taken_for_tags(make, tmp_path):
    make({"images/a.jpg": None, "labels/a.txt": "0 0.5 0.5 0.25 0.1\n"})
    with pytest.raises(InputError, match="YOLO"):
        read_collection(tmp_path)


@pytest.mark.parametrize(
    ("name", "file"),
    [
        ("pics\\a.jpg", "pics/a.jpg"),
        ("pics/a.JPG", "pics/a.jpg"),
        ("train_0", "train-jpg/train_0.jpg"),
        ("C:\\Users\\me\\pics\\a.jpg", "pics/a.jpg"),
        ("été/café.jpg", "e\u0301te\u0301/cafe\u0301.jpg"),
        ("cafe\u0301.jpg", "café.jpg"),
    ],
)
def test_names_find_their_files(name, file, make, read_csv):
    expected = make({file: None})
    collection = read_csv(f"image,tags\n{name},x\n")
    assert collection.images == (name,)
    assert collection.files[0].samefile(expected)


def test_a_missing_image_is_not_replaced_by_a_namesake(make, read_csv, tmp_path):
    make({"a/1.jpg": None, "old/3.jpg": None})
    collection = read_csv("image,tags\na/1.jpg,x\na/2.jpg,x\na/3.jpg,x\n")
    assert collection.files[2] == tmp_path / "a/3.jpg"


def test_images_elsewhere(make, tmp_path):
    path = make({"here/t.csv": "image,tags\n1000/1001,x\n", "there/1001.jpeg": None})
    collection = read_collection(path, ReadOptions(images=tmp_path / "there"))
    assert collection.files == (tmp_path / "there/1001.jpeg",)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux allows such a name")
def test_a_file_name_that_is_not_unicode(make, tmp_path):
    make({os.fsdecode(b"cat/caf\xe9.png"): None, "dog/b.png": None})
    collection = read_collection(tmp_path)
    assert collection.images[0].encode() == b"cat/caf\\udce9.png"
    assert collection.files[0].is_file()


def test_nothing_to_read(make, tmp_path):
    with pytest.raises(InputError, match="no such file"):
        read_collection(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="found no tags"):
        read_collection(tmp_path)
    with pytest.raises(InputError, match="Name the folder"):
        read_collection(make({"a.jpg": None}))
    with pytest.raises(InputError, match="Choose from csv"):
        read_collection(tmp_path, ReadOptions(input_format="yaml"))


def test_a_roboflow_segmentation_folder_is_refused_by_name(make, tmp_path):
    for split in ("train", "valid"):
        make(
            {f"{split}/_classes.csv": "Pixel Value, Class\n0, background\n", f"{split}/a.png": None}
        )
    with pytest.raises(InputError, match="Roboflow segmentation"):
        read_collection(tmp_path)


def test_a_table_in_another_language_beside_its_images(make, tmp_path):
    make({"lista.csv": "plik,słowa\na,kot;pies\n", "a.png": None})
    assert read_collection(tmp_path).files == (tmp_path / "a.png",)


def test_a_workbook_counts_only_if_it_speaks_of_images(make, tmp_path):
    make({"cat/a.png": None, "dog/b.png": None})
    for rows, expected in [(["what", "lens"], "folders"), (["what", "cat/a.png"], "xlsx")]:
        book = openpyxl.Workbook()
        for cell in rows:
            book.active.append([cell, "word"])
        book.save(tmp_path / "book.xlsx")
        assert read_collection(tmp_path).format == expected
