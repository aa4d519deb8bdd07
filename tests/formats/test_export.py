import csv
import errno
import io
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from annotator.errors import InputError
from annotator.formats import WRITERS, csv_text, read_collection, write_collection
from annotator.formats.builder import clean_tag
from annotator.utils import atomic

AWKWARD = ["=1+1", "'=x", "-", "a;b", "a, b", "a|b", "AC/DC", "blue sky", '"quoted"', "'tis", "007"]
AWKWARD += ["NA", "[1]", "()", "<b>&", "two\nlines", "tags", "image", "split", "x.jpg", "日本", "1"]
TAG = st.sampled_from(AWKWARD) | st.text("ab ;,|'\"[]{}=/#\\é", min_size=1, max_size=5).map(
    clean_tag
)


@pytest.fixture
def collection(make):
    text = "image,tags,split\npics/a.jpg,x,train\npics\\a.png,x,test\n-c.jpg,x,train\n"
    pictures = dict.fromkeys(["in/pics/a.jpg", "in/pics/a.png", "in/-c.jpg"])
    return read_collection(make({"in/tags.csv": text, **pictures}))


def check_round_trip(collection, format, folder):
    write_collection(collection, format, out := folder / f"out{WRITERS[format].suffix}")
    again = read_collection(out)
    assert (again.images, again.tags) == (collection.images, collection.tags)
    np.testing.assert_array_equal(again.labels.toarray(), collection.labels.toarray())
    assert (again.has_split, list(again.is_test)) == (
        collection.has_split,
        list(collection.is_test),
    )
    assert [file.resolve() for file in again.files] == list(collection.files)


@pytest.mark.parametrize("format", WRITERS)
def test_each_awkward_tag_survives_alone(format, collection, tmp_path_factory):
    for tag in AWKWARD:
        alone = collection.with_tags([[tag], [tag], []])
        check_round_trip(alone, format, tmp_path_factory.mktemp("out"))


@pytest.mark.parametrize("format", WRITERS)
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sets(TAG.filter(bool), max_size=3), min_size=3, max_size=3).filter(any))
def test_export_then_import_changes_nothing(format, collection, tmp_path_factory, tag_lists):
    check_round_trip(collection.with_tags(tag_lists), format, tmp_path_factory.mktemp("out"))


@pytest.mark.parametrize("format", WRITERS)
def test_words_that_recombine_and_no_split(format, collection, tmp_path):
    names = collection.with_tags([["blue sky"], ["blue"], ["sky blue sea"]])
    check_round_trip(replace(names, has_split=False, is_test=np.zeros(3, bool)), format, tmp_path)


def test_the_native_form_beside_its_images(collection, tmp_path):
    write_collection(
        collection.with_tags([["b", "a"], ["=1+1"], []]), "csv", out := tmp_path / "in/o.csv"
    )
    expected = "image,tags,split\npics/a.jpg,a;b,train\npics\\a.png,'=1+1,test\n'-c.jpg,,train\n"
    assert out.read_text() == expected


def test_text_sidecars_beside_their_images(collection, tmp_path):
    write_collection(collection.with_tags([["b", "a"], ["c"], ["d"]]), "txt", tmp_path / "in")
    found = {one.name: one.read_text() for one in tmp_path.rglob("*.txt")}
    assert found == {"a.jpg.txt": "a, b\n", "a.png.txt": "c\n", "-c.txt": "d\n"}


def test_sidecars_stay_within_the_folder(read_csv, tmp_path):
    collection = read_csv("image,tags\n../a.jpg,x\nC:\\b.jpg,y\n/no/where/a.jpg,z\n")
    write_collection(collection, "txt", tmp_path / "out")
    assert {one.parent for one in tmp_path.rglob("*.txt")} == {tmp_path / "out"}
    assert read_collection(tmp_path / "out").images == collection.images


def test_label_studio_predictions(collection, tmp_path):
    write_collection(collection, "label-studio", out := tmp_path / "in/o.json")
    task = json.loads(out.read_text())[0]
    assert task["data"]["url"] == "/data/local-files/?d=pics/a.jpg"
    assert task["predictions"][0]["result"] == [
        {"from_name": "choice", "to_name": "image", "type": "choices", "value": {"choices": ["x"]}}
    ]


def test_only_text_is_guarded_against_spreadsheets():
    text = csv_text(["@a", "b"], [["=1+1", -0.5], ["a\r=b", "+x"]])
    rows = list(csv.reader(io.StringIO(text, newline="")))
    assert rows == [["'@a", "b"], ["'=1+1", "-0.5"], ["a\r=b", "'+x"]]


def test_nothing_is_overwritten_unasked(collection):
    before = collection.source.read_bytes()
    with pytest.raises(InputError, match="--overwrite"):
        write_collection(collection, "jsonl", collection.source)
    assert collection.source.read_bytes() == before


@pytest.mark.parametrize(
    ("code", "message"), [(errno.ENOSPC, "disk is full"), (errno.EROFS, "read-only")]
)
def test_a_failed_export_leaves_nothing(code, message, collection, tmp_path, monkeypatch):
    write_bytes, calls = Path.write_bytes, []

    def fail_on_the_third(path, content):
        calls.append(write_bytes(path, content))
        if len(calls) == 3:
            raise OSError(code, "failed")

    monkeypatch.setattr(Path, "write_bytes", fail_on_the_third)
    with pytest.raises(InputError, match=message):
        write_collection(collection, "xmp", tmp_path / "new/out")
    assert not (tmp_path / "new").exists()


def test_an_interrupted_write_keeps_the_earlier_file(make, tmp_path):
    path = make({"a.csv": "old"})
    with pytest.raises(KeyboardInterrupt), atomic.replacing(path) as temporary:
        temporary.write_text("ne")
        raise KeyboardInterrupt
    assert [one.read_text() for one in tmp_path.iterdir()] == ["old"]
