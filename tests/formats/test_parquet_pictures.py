import io
import json
import shutil

import pyarrow as pa
import pytest
import yaml
from PIL import Image
from pyarrow import parquet

from annotator import Review, open_collection
from annotator.collection import ReadOptions
from annotator.errors import InputError
from annotator.features.loading import check_images
from annotator.formats.files import read_collection
from annotator.storage.cache import Cache
from annotator.storage.thumbnails import thumbnail

IMAGE = pa.struct([("bytes", pa.binary()), ("path", pa.string())])
CLASSES = {"names": ["cat", "dog"], "_type": "ClassLabel"}
CARD = """---
license: mit  # kept
configs:
- config_name: default
  data_files:
  - split: train
    path: data/train-*
  - split: test
    path: data/test-*
dataset_info:
  features:
  - name: image
    dtype: image
  - name: label
    dtype:
      class_label:
        names:
          '0': cat
          '1': dog
  - name: width
    dtype: int64
  splits:
  - name: train
    num_examples: 4
  - name: test
    num_examples: 2
---
# Pets
"""


def picture(number):
    Image.new("RGB", (8, 8), (number * 10, 0, 0)).save(stream := io.BytesIO(), "PNG")
    return stream.getvalue()


def images(numbers, paths=None):
    pairs = zip(numbers, paths or [None] * len(numbers), strict=True)
    return pa.array([{"bytes": picture(n), "path": path} for n, path in pairs], IMAGE)


def write(path, columns, features=None):
    table = pa.table(columns)
    if features:
        table = table.replace_schema_metadata(
            {"huggingface": json.dumps({"info": {"features": features}})}
        )
    path.parent.mkdir(parents=True, exist_ok=True)
    parquet.write_table(table, path, row_group_size=1)
    return path


def contents(collection):
    """Each image as its picture's number, its tags and its split."""
    numbers = {picture(number): number for number in range(10)}
    return sorted(
        (numbers[file.read_bytes()], " ".join(collection.tags_of(row)), collection.split_of(row))
        for row, file in enumerate(collection.files)
    )


@pytest.fixture(params=[None, ["1.png", "1.png"]], ids=["no paths", "one path"])
def pets(request, tmp_path):
    features = {"image": {"_type": "Image"}, "label": CLASSES, "width": {"dtype": "int64"}}
    shards = ["train-00000-of-00002", "train-00001-of-00002", "test-00000-of-00001"]
    for name, numbers in zip(shards, ([0, 1], [2, 3], [4, 0]), strict=True):
        columns = {"image": images(numbers, request.param), "label": [0, 1], "width": numbers}
        write(tmp_path / f"pets/data/{name}.parquet", columns, features)
    (tmp_path / "pets/README.md").write_text(CARD)
    return tmp_path / "pets"


def test_each_stored_picture_is_an_image_of_its_own(pets):
    before = sorted(pets.rglob("*"))
    collection = check_images(read_collection(pets))
    assert contents(collection) == [
        *((0, "cat", "train"), (0, "dog", "test"), (1, "dog", "train")),
        *((2, "cat", "train"), (3, "dog", "train"), (4, "cat", "test")),
    ]
    assert thumbnail(collection.files[0])
    assert sorted(pets.rglob("*")) == before


@pytest.mark.parametrize("loss", ["deleted", "cleared", "cut short"])
def test_losing_the_cache_loses_nothing(pets, home, loss):
    review = Review(pets)
    review.decide([(review.collection.images[1], "bird", True)])
    before, file = contents(review.collection), review.collection.files[0]
    if loss == "deleted":
        shutil.rmtree(home / "cache")
    elif loss == "cleared":
        Cache().trim(1)
        assert file.is_file()
        Cache().trim(0)
        assert not file.is_file()
    else:
        file.write_bytes(b"\x89")
    assert contents(open_collection(pets)) == before
    assert (1, "bird dog", "train") in before


def test_rows_that_give_one_picture_several_tags_are_one_image(tmp_path, tags_by_image):
    columns = {"image": images([0, 0, 1], ["a.png"] * 3), "tag": ["cat", "dog", "cow"]}
    collection = read_collection(write(tmp_path / "t.parquet", columns))
    assert tags_by_image(collection) == {"a.png": {"cat", "dog"}, "t/3/a.png": {"cow"}}


@pytest.mark.parametrize(
    ("columns", "names"),
    [
        ({"jpg": [picture(0), picture(1)]}, ("t/1", "t/2")),
        ({"img": [{"bytes": picture(0)}, {"bytes": picture(1)}]}, ("t/1", "t/2")),
        ({"img": images([0, 1]), "file": ["a.png", "b.png"]}, ("a.png", "b.png")),
        ({"mask": images([5, 6]), "image": images([0, 1])}, ("t/1", "t/2")),
    ],
)
def test_other_ways_to_store_pictures(columns, names, tmp_path):
    collection = read_collection(write(tmp_path / "t.parquet", {"label": ["a", "b"], **columns}))
    assert (collection.images, contents(collection)) == (names, [(0, "a", ""), (1, "b", "")])


def test_the_option_picks_the_column_of_pictures(tmp_path):
    path = write(tmp_path / "t.parquet", {"image": images([0]), "mask": images([5]), "tag": ["a"]})
    assert contents(read_collection(path, ReadOptions(image_column="mask"))) == [(5, "a", "")]


@pytest.mark.parametrize(
    ("value", "feature"),
    [
        ([1], [CLASSES]),
        ({"id": [0], "kind": [1]}, {"id": {"feature": {}}, "kind": {"feature": CLASSES}}),
        ({"id": [0], "kind": [1]}, {"feature": {"id": {}, "kind": CLASSES}, "_type": "Sequence"}),
        ([{"id": 0, "kind": 1}], [{"id": {}, "kind": CLASSES}]),
    ],
)
def test_nested_class_names(value, feature, tmp_path):
    columns = {"image": images([0]), "objects": [value]}
    path = write(tmp_path / "t.parquet", columns, {"objects": feature})
    assert read_collection(path).tags == ("dog",)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("README.md", CARD),
        ("README.md", CARD.replace("\n", "\r\n")),
        ("dataset_infos.json", json.dumps({"a--b": {"features": {"image": {}, "label": CLASSES}}})),
        ("dataset_info.json", json.dumps({"features": {"image": {}, "label": CLASSES}})),
    ],
)
def test_class_names_beside_the_data(name, text, tmp_path):
    write(tmp_path / "data/train-0.parquet", {"image": images([0]), "label": [1], "width": [8]})
    (tmp_path / name).write_bytes(text.encode())
    assert read_collection(tmp_path).tags == ("dog",)


def test_a_copy_keeps_its_pictures_and_fields_and_its_card_follows(pets, tmp_path, said):
    review, out = Review(pets), tmp_path / "out"
    names = review.collection.images
    review.decide([(names[1], "bird", True), (names[4], "cat", False)])
    review.rename("dog", "hound")
    review.exclude(names[3])
    review.move(names[5], "train")
    review.move(names[2], "validation")
    review.export("source", out)
    assert contents(read_collection(out)) == contents(review.collection)
    rows = {file.name: parquet.read_table(file).to_pylist() for file in out.glob("data/*")}
    assert {name: [(r["width"], r["label"]) for r in some] for name, some in rows.items()} == {
        "train-00000-of-00002.parquet": [(0, [0]), (1, [1, 2])],
        "train-00001-of-00002.parquet": [(0, [1])],
        "validation-00000-of-00001.parquet": [(2, [0])],
        "test-00000-of-00001.parquet": [(4, [])],
    }
    assert {row["image"]["path"] for some in rows.values() for row in some} <= {None, "1.png"}
    text = (out / "README.md").read_text()
    card = yaml.safe_load(text.split("---")[1])
    info, names = card["dataset_info"], {"0": "cat", "1": "hound", "2": "bird"}
    assert info["features"][1] == {"name": "label", "sequence": {"class_label": {"names": names}}}
    sizes = {one["name"]: one["num_examples"] for one in info["splits"]}
    assert sizes == {"train": 3, "test": 1, "validation": 1}
    assert {"split": "validation", "path": "data/validation-*"} in card["configs"][0]["data_files"]
    assert "# kept" in text and text.endswith("---\n# Pets\n")
    assert any("now holds lists" in note for note in said)


def test_one_changed_label_rewrites_one_shard(pets, tmp_path):
    review, out = Review(pets), tmp_path / "out"
    review.decide([(review.collection.images[0], tag, tag == "dog") for tag in ("cat", "dog")])
    review.export("source", out)
    files = [file.relative_to(pets) for file in pets.rglob("*.*")]
    [changed] = [one for one in files if (pets / one).read_bytes() != (out / one).read_bytes()]
    old, new = (parquet.read_table(folder / changed) for folder in (pets, out))
    assert new.equals(old.set_column(1, "label", [[1, 1]]), check_metadata=True)


def test_tags_of_boxes_can_be_renamed_but_not_changed(tmp_path):
    objects = [{"bbox": [[0, 0, 4, 4]], "category": [number]} for number in (0, 0, 1)]
    features = {"objects": {"category": {"feature": CLASSES}}}
    path = write(tmp_path / "t.parquet", {"image": images([0, 1, 2]), "objects": objects}, features)
    review = Review(path)
    review.rename("cat", "lion")
    review.export("source", out := tmp_path / "new.parquet")
    assert read_collection(out).tags == ("dog", "lion")
    assert parquet.read_table(out)["objects"].to_pylist() == objects
    review.decide([("t/1", "dog", True)])
    with pytest.raises(InputError, match=r"boxes.*--format changes"):
        review.export("source", tmp_path / "out")
    assert not (tmp_path / "out").exists()
