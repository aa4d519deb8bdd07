"""For any steps and any format, an export reads as the review, and the rest stays as it was."""

import json
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from annotator import Review
from annotator.collection import SPLITS
from annotator.errors import InputError
from annotator.formats.files import read_collection
from annotator.formats.registry import WRITERS
from tests.formats.photo_files import packet
from tests.writeback.layouts import (
    LAYOUTS,
    PICTURES,
    ROWS,
    TAGS,
    contents,
    files_in,
    lay_out,
    picture,
)

SOURCES = LAYOUTS | {
    "xmp": PICTURES | {f"{s}/{name}.xmp": packet(flat=tags) for s, name, tags, _ in ROWS},
    "fiftyone": {f"data/{n}.png": picture(n) for n in range(7)}
    | {
        "labels.json": json.dumps(
            {
                "classes": TAGS,
                "labels": {n: [*map(TAGS.index, row[2])] for n, row in enumerate(ROWS)},
            }
        )
    },
}
IN_PLACE = [
    "roboflow",
    "metadata.jsonl",
    "long files",
    "tsv",
    "jsonl",
    "label studio",
    "txt",
    "xmp",
]
IMAGE, TAG = st.integers(1, 6), st.sampled_from([*TAGS, "elk", "Owl", "bird"])
STEPS = st.lists(
    st.one_of(
        st.tuples(st.just("decide"), IMAGE, TAG, st.booleans()),
        st.tuples(st.sampled_from(["rename", "rename", "imply"]), TAG, TAG),
        st.tuples(st.just("exclude"), st.sampled_from([2, 3, 5]), st.booleans()),
        st.tuples(st.just("move"), IMAGE, st.sampled_from(SPLITS)),
        st.tuples(st.sampled_from(["undo", "export"])),
    ),
    max_size=6,
)


@contextmanager
def fresh_home():
    """Otherwise an example would continue the last one's review, as if its folder had moved."""
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setenv("ANNOTATOR_HOME", f"{folder}/home")
        yield folder


def take(review, images, kind, *arguments):
    with suppress(InputError):  # such as the rename of a tag that has gone
        if kind == "decide":
            review.decide([(images[arguments[0]], *arguments[1:])])
        elif kind in ("exclude", "move"):
            getattr(review, kind)(images[arguments[0]], arguments[1])
        elif kind != "export":
            getattr(review, kind)(*arguments)


def reviewed(source, steps, between=lambda review: None):
    review = Review(source)
    images = review.collection.images
    for step in steps:
        take(review, images, *step)
        if step == ("export",):
            between(review)
    return review


def untouched_lines(files, review):
    """The lines of text tables that name no changed image, where no column changes."""
    names = {Path(image).name for image in review.changes()["image"]}
    texts = (files[name] for name in files if name.endswith((".csv", ".tsv", ".jsonl")))
    lines = (line for text in texts for line in text.decode().splitlines() if ".png" in line)
    return {line for line in lines if not any(name in line for name in names)}


@pytest.mark.parametrize("layout", SOURCES)
@settings(max_examples=6)
@given(STEPS)
def test_a_copy(layout, steps):
    with fresh_home() as folder:
        source, out = lay_out(Path(folder, "set"), SOURCES[layout]), Path(folder, "out")
        before = files_in(source)
        review = reviewed(
            source, [one for one in steps if (one[0], layout) != ("move", "fiftyone")]
        )
        review.export("source", out)
        assert contents(Review(out).collection) == contents(review.collection)
        assert files_in(source) == before
        after, changed = files_in(out), {Path(one).stem for one in review.changes()["image"]}
        for name in before:
            if name.endswith((".png", ".txt", ".xmp")) and Path(name).name[0] not in changed:
                assert after[name] == before[name]
        if layout in ("metadata.csv", "metadata.jsonl", "long files", "tsv"):
            assert untouched_lines(before, review) <= untouched_lines(after, review)


@pytest.mark.parametrize("layout", IN_PLACE)
@settings(max_examples=10)
@given(STEPS)
def test_in_place(layout, steps):
    with fresh_home() as folder:
        source = lay_out(Path(folder, "set"), SOURCES[layout])
        if layout in ("txt", "xmp"):  # An excluded photo and its sidecar are left alone.
            steps = [one for one in steps if one[0] != "exclude"]
        review = reviewed(source, steps, lambda one: one.export("source", source, overwrite=True))
        before, wanted = files_in(source), contents(review.collection)
        changed = {Path(one).stem for one in review.changes()["image"]}
        lines = untouched_lines(before, review)
        review.export("source", source, overwrite=True)
        assert contents(read_collection(source)) == wanted == contents(review.collection)
        assert review.changes().empty
        after = files_in(source)
        for name in before:
            if name.endswith((".png", ".txt", ".xmp")) and Path(name).name[0] not in changed:
                assert after[name] == before[name]
        if layout == "tsv":
            assert lines <= untouched_lines(after, review)


@pytest.mark.parametrize("format", WRITERS)
@settings(max_examples=10)
@given(STEPS)
def test_another_format(format, steps):
    with fresh_home() as folder:
        review = reviewed(lay_out(Path(folder, "set"), SOURCES["tsv"]), steps)
        review.export(format, out := Path(folder, f"out{WRITERS[format].suffix}"))
        assert contents(read_collection(out)) == contents(review.collection)
