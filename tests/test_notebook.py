import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import annotator
from annotator import Collection, InputError, Review
from annotator.audit import Audit
from annotator.audit.images.groups import DuplicateGroup
from annotator.utils.resources import DEMO

LISTS = [["sky", "sea"], ["sky"], []]
FLAGS = [[1, 1], [1, 0], [0, 0]]
NAMES = ["sky", "sea"]


@pytest.mark.parametrize(
    "make",
    [
        lambda: Collection.from_arrays(LISTS),
        lambda: Collection.from_arrays(["sky; sea", "['sky']", None]),
        lambda: Collection.from_arrays([[0, 1], [0], []], names=NAMES),
        lambda: Collection.from_arrays(FLAGS, names=NAMES),
        lambda: Collection.from_arrays(np.array(FLAGS, bool), names=NAMES),
        lambda: Collection.from_arrays(sparse.csr_matrix(FLAGS), names=NAMES),
        lambda: Collection.from_frame(pd.DataFrame({"labels": map(np.array, LISTS)})),
        lambda: Collection.from_frame(pd.DataFrame({"tags": ["sky;sea", "SKY", pd.NA]})),
        lambda: Collection.from_frame(pd.DataFrame(FLAGS, columns=NAMES)),
        lambda: Collection.from_frame(pd.DataFrame(FLAGS, columns=NAMES).assign(n=7), tags=NAMES),
    ],
)
def test_every_form_of_tags_gives_the_same_collection(make):
    assert make().to_frame().to_dict("list") == {
        "image": ["0", "1", "2"],
        "tags": [["sea", "sky"], ["sky"], []],
    }


def test_a_frame_comes_back_with_its_splits_files_and_features(tmp_path):
    columns = {"image": ["a", "b", "c"], "tags": LISTS, "split": ["train", "Valid", "test"]}
    frame = pd.DataFrame(columns | {"file": ["a.png", None, "c.png"], "v": list(np.eye(3) - 1)})
    collection = Collection.from_frame(frame, features="v", folder=tmp_path)
    assert collection.files == (tmp_path / "a.png", None, tmp_path / "c.png")
    assert collection.is_test.tolist() == [False, False, True]
    again = Collection.from_frame(collection.to_frame())
    assert again.files == collection.files
    assert again.to_frame()["split"].tolist() == ["train", "validation", "test"]
    review = Review(collection)
    review.exclude("a")
    (kept,) = annotator.load_features(review.collection).features
    np.testing.assert_array_equal(kept.values, np.eye(3)[1:] - 1)


@pytest.mark.parametrize(
    ("tags", "options", "message"),
    [
        (LISTS, {"images": "aab"}, "Several rows name the image 'a'"),
        (LISTS, {"split": ["train", "test"]}, "`split` has 2 rows, and `tags` has 3"),
        (LISTS, {"split": ["train", "test", "later"]}, "not 'later'"),
        (LISTS, {"features": np.ones((2, 4))}, "`features` has 2 rows"),
        (np.array([[1, 0.5]]), {"names": NAMES}, "Row 1 has 0.5 for “sea”"),
        (np.array([[1, 0, 1]]), {"names": NAMES}, "3 columns"),
        ([0, 2], {"names": NAMES}, "from 0 to 1, not '2'"),
        ([[], []], {}, "None of the 2 images has a tag"),
    ],
)
def test_arrays_that_do_not_fit_are_refused(tags, options, message):
    with pytest.raises(InputError, match=message):
        Collection.from_arrays(tags, **options)


def test_a_review_in_memory_decides_undoes_and_stores_nothing(home, tmp_path):
    collection = Collection.from_arrays(["cat", "cat", "dog"], split=["train", "test", "test"])
    review = Review(collection)
    swap = pd.DataFrame({"image": ["2"], "tag": ["dog"], "kind": ["wrong"], "swap": ["fox"]})
    assert review.accept(swap)
    assert review.decide(pd.DataFrame({"image": [0, 1], "tag": "pet", "present": ["yes", "no"]}))
    assert review.mend_leaks([DuplicateGroup(("0", "1"), ("train", "test"), (), None)])
    assert not review.accept(swap)
    assert review.collection.to_frame()["tags"].tolist() == [["cat", "pet"], ["cat"], ["fox"]]
    assert review.undo(1) == "“fox”, not “dog”, on 2"
    assert review.changes().to_numpy().tolist() == [
        ["0", "pet", "added"],
        ["1", "", "moved to train"],
    ]
    assert review.reject(swap)
    assert review.collection.verdicts["dog"] == {"2": True}
    review.export("csv", tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().splitlines()[1] == "0,cat;pet,train"
    assert not list(home.rglob("*.sqlite"))
    assert collection.tags == ("cat", "dog")


def test_public_objects_print_in_a_few_lines():
    described = annotator.load_features(annotator.open_collection("demo"), ["dinov2"])
    collection, features, recipe = described
    model = annotator.learn(described, "frequency")
    audit = Audit(collection, features)
    for one in (described, *described, *features, model, audit, Review("demo"), recipe):
        assert len(repr(one)) < 900
        assert "object at 0x" not in repr(one)
    assert "1,922 images: 1,558 train, 364 test" in repr(collection)
    assert collection._repr_html_().count("<img") == 6


def test_findings_are_shown_as_text():
    collection = Collection.from_arrays(["<b>x</b>"], images=['"><i>'])
    table = pd.DataFrame({"image": collection.images, "reason": "<hr>" * 10**5})
    for page in (collection._repr_html_(), annotator.show(table, collection)._repr_html_()):
        assert "&lt;b&gt;x" in page
        assert not re.search("<i>|<hr>|<b>x", page)
        assert len(page) < 10_000


def test_the_page_on_cleaning_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = pd.read_csv(DEMO)
    table = table[table["image"].str.contains("/(?:buildings|computer|mammals)/")]
    for name in (*table["image"], "features/dinov2.npz"):
        Path("part", name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(DEMO.parent / name, Path("part", name))
    # The demo's own copies all differ in their tags. This one is plain, and so is dropped.
    twice = table["image"].isin(
        [f"images/{one}/home6.webp" for one in ("buildings/homes", "computer")]
    )
    table.loc[twice, "tags"] = table.loc[twice, "tags"].iloc[0]
    table.to_csv("part/tags.csv", index=False)
    page, names = (Path(__file__).parents[1] / "docs/cleaning.md").read_text("utf-8"), {}
    for code in re.findall(r"```python\n(.*?)```", page, re.S):
        exec(code.replace('"demo"', '"part"'), names)
    assert 100_000 < (tmp_path / "report.html").stat().st_size < 10_000_000
    assert "<img" in names["audit"]._repr_html_()
    assert "Your model gives" in names["wrong"]["reason"][0]
    clean, before = annotator.open_collection(tmp_path / "clean"), names["collection"]
    assert len(clean) == len(names["review"].collection) < len(before)
    assert all(file.is_file() for file in clean.files)
    image, tag = names["missing"].loc[0, ["image", "tag"]]
    assert tag in clean.tags_of(clean.row_of[image])
    assert any(group.is_leak for group in names["groups"])
    for group in names["groups"]:
        rows = [clean.row_of[image] for image in group.images if image in clean.row_of]
        assert len(set(map(clean.split_of, rows))) == 1
    assert len(names["result"]) == len(names["frame"]) - 1
