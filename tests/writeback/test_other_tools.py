"""The tools that own a layout load our copies of it. `pip install ".[peers]"` brings them."""

import json

import pytest

from annotator import Review
from tests.writeback.layouts import LAYOUTS, as_lines, lay_out, picture

PICTURES = {f"{name}.png": picture(at) for at, name in enumerate("abc")}


def corrected(tmp_path, files, tag="elk"):
    """A copy in which the first image has one more tag, and that image's tags."""
    review = Review(lay_out(tmp_path / "set", files))
    review.decide([(review.collection.images[0], tag, True)])
    review.export("source", tmp_path / "out")
    return tmp_path / "out", review.collection.tags_of(0)


@pytest.mark.parametrize("labels", [[0, 1, 1], ["cat", "dog", "dog"]])
def test_datasets_loads_a_column_that_became_lists(labels, tmp_path):
    datasets = pytest.importorskip("datasets")
    rows = [{"file_name": name, "label": one} for name, one in zip(PICTURES, labels, strict=True)]
    files = PICTURES | {"metadata.jsonl": as_lines(rows)}
    files = {f"{split}/{name}": one for split in ("train", "test") for name, one in files.items()}
    out, _ = corrected(tmp_path, files, str(labels[1]))
    loaded = datasets.load_dataset("imagefolder", data_dir=out, cache_dir=tmp_path / "hf")
    assert list(loaded["train"]["label"]) == [labels[:2], labels[1:2], labels[2:]]


@pytest.mark.parametrize(
    ("layout", "builder"), [("metadata.jsonl", "imagefolder"), ("shards", "parquet")]
)
def test_datasets_loads_a_copy(layout, builder, tmp_path):
    datasets = pytest.importorskip("datasets")
    out, tags = corrected(tmp_path, LAYOUTS[layout])
    folder = out / "data" if builder == "parquet" else out
    loaded = datasets.load_dataset(builder, data_dir=folder, cache_dir=tmp_path / "hf")
    assert sorted(loaded["train"]["labels"][0]) == tags


def test_datasets_numbers_the_class_folders_as_before(tmp_path):
    datasets = pytest.importorskip("datasets")
    names = ["train/ant/a", "train/bee/b", "train/fly/c", "val/bee/d", "val/fly/e"]
    review = Review(
        lay_out(tmp_path / "set", {f"{one}.png": picture(n) for n, one in enumerate(names)})
    )
    review.decide([("val/bee/d.png", "bee", False), ("val/bee/d.png", "fly", True)])
    review.export("source", out := tmp_path / "out")
    loaded = datasets.load_dataset("imagefolder", data_dir=out, cache_dir=tmp_path / "hf")
    assert list(loaded["validation"]["label"]) == [2, 2]


def test_fiftyone_loads_a_copy(tmp_path):
    fiftyone = pytest.importorskip("fiftyone")
    labels = {"classes": ["cat", "dog"], "labels": {"a": 0, "b": 1, "c": None}}
    files = {f"data/{name}": one for name, one in PICTURES.items()}
    out, tags = corrected(tmp_path, files | {"labels.json": json.dumps(labels)})
    try:
        loaded = fiftyone.Dataset.from_dir(
            str(out), fiftyone.types.FiftyOneImageClassificationDataset
        )
    except fiftyone.core.config.FiftyOneConfigError:
        pytest.skip("FiftyOne has no MongoDB here; set FIFTYONE_DATABASE_URI")
    assert loaded.values("ground_truth.classifications.label") == [tags, ["dog"], None]


CONFIG = """<View><Image name="image" value="$image"/>
<Taxonomy name="kind" toName="image">
  <Choice value="Animal"><Choice value="Cat"/><Choice value="Dog"/></Choice><Choice value="Plant"/>
</Taxonomy>
<Choices name="mood" toName="image" choice="multiple"><Choice value="calm"/><Choice value="wild"/>
</Choices></View>"""


def test_label_studio_accepts_the_answers_of_a_copy(tmp_path):
    interface = pytest.importorskip("label_studio_sdk.label_interface").LabelInterface(CONFIG)

    def task(image, paths, choices):
        result = [
            {
                "from_name": "kind",
                "to_name": "image",
                "type": "taxonomy",
                "value": {"taxonomy": paths},
            },
            {
                "from_name": "mood",
                "to_name": "image",
                "type": "choices",
                "value": {"choices": choices},
            },
        ]
        return {"data": {"image": image}, "annotations": [{"result": result}]}

    tasks = [task("a.png", [["Plant"]], ["calm"]), task("b.png", [["Animal", "Cat"]], ["wild"])]
    review = Review(lay_out(tmp_path, {"t.json": json.dumps(tasks)}) / "t.json")
    review.decide([("a.png", "Cat", True), ("a.png", "wild", True)])
    review.export("source", out := tmp_path / "out.json")
    [first, second] = (one["annotations"][0]["result"] for one in json.loads(out.read_text()))
    assert all(map(interface.validate_region, first + second))
    assert [one["value"] for one in first] == [
        {"taxonomy": [["Plant"], ["Animal", "Cat"]]},
        {"choices": ["calm", "wild"]},
    ]


def test_cvats_importer_loads_a_copy(tmp_path):
    datumaro = pytest.importorskip("datumaro")
    labels = "<label><name>cat</name><attributes></attributes></label>"
    images = "".join(
        f'<image id="{n}" name="{name}" width="8" height="8"><tag label="cat"></tag></image>'
        for n, name in enumerate(PICTURES)
    )
    text = (
        f"<annotations><version>1.1</version><meta><task><mode>annotation</mode><labels>{labels}</labels></task></meta>{images}</annotations>"
        f"<annotations><version>1.1</version><meta><task><mode>annotation</mode><labels>{labels}</labels></task></meta>{images}</annotations>"
    )
    files = {f"images/{name}": one for name, one in PICTURES.items()} | {"annotations.xml": text}
    out, tags = corrected(tmp_path, files)
    loaded = datumaro.Dataset.import_from(str(out), "cvat")
    names = loaded.categories()[datumaro.AnnotationType.label]
    assert [[names[one.label].name for one in item.annotations] for item in loaded] == [
        tags,
        ["cat"],
        ["cat"],
    ]
