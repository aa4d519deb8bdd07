"""A review of photos, written back as sidecars or into the photos, and edited from outside."""

import shutil
import subprocess

import pytest
from PIL import Image

from annotator import Review, open_collection
from annotator.review.opening import open_review
from annotator.review.steps import Suggest


def exiftool(*arguments):
    command = ["exiftool", "-q", "-s3", *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


@pytest.fixture
def photos(tmp_path, require):
    """a.jpg holds Animals|Cat, and b.jpg holds dog and sofa."""
    require(shutil.which("exiftool"), "exiftool")
    for shade, name in enumerate("ab"):
        Image.new("RGB", (16, 16), (100 * shade, 0, 0)).save(tmp_path / f"{name}.jpg")
    first = "-HierarchicalSubject=Animals|Cat", tmp_path / "a.jpg", "-execute"
    second = "-Subject=dog", "-Subject=sofa", tmp_path / "b.jpg"
    exiftool(*first, *second, "-common_args", "-overwrite_original")
    return tmp_path


def tags(photos):
    return set(open_collection(photos).tags_of(1))


def export(photos):
    Review(photos).export("xmp", photos, overwrite=True)


def test_an_export_with_no_decisions_leaves_the_folder_as_it_is(photos, annotator):
    before = {file: file.read_bytes() for file in photos.iterdir()}
    assert annotator("export", photos, "--format", "xmp", "--out", photos, "--overwrite").code == 0
    assert {file: file.read_bytes() for file in photos.iterdir()} == before


def test_undo_takes_back_an_exported_keyword_with_its_parents(photos):
    Review(photos).decide([("b.jpg", "cat", True), ("b.jpg", "dog", False)])
    export(photos)
    assert "Animals|Cat" in exiftool("-HierarchicalSubject", photos / "b.jpg.xmp")
    assert tags(photos) == {"Animals", "Cat", "sofa"}
    Review(photos).undo()
    assert tags(photos) == {"dog", "sofa"}
    export(photos)
    assert set(open_collection(photos, original=True).tags_of(1)) == {"dog", "sofa"}


def test_a_sidecar_edited_after_an_export_wins(photos):
    Review(photos).decide([("b.jpg", "rug", True), ("b.jpg", "dog", False)])
    export(photos)
    exiftool("-overwrite_original", "-Subject-=rug", "-Subject+=dog", photos / "b.jpg.xmp")
    export(photos)
    assert tags(photos) == {"dog", "sofa"}


def test_the_parents_of_a_machine_tag_are_machine_tags(photos):
    open_review(photos).record(Suggest([("b.jpg", "Cat", True)]))
    export(photos)
    assert tags(photos) == {"dog", "sofa"}
    assert set(open_collection(photos).machine_tags["b.jpg"]) == {"Animals", "Cat"}


def test_keywords_go_into_the_photos_on_request_and_decisions_stay_with_them(photos, annotator):
    pixels, untouched = Image.open(photos / "b.jpg").tobytes(), (photos / "a.jpg").read_bytes()
    Review(photos).decide([("b.jpg", "rug", True), ("b.jpg", "dog", False)])
    assert (
        "Wrote keywords into 1 photo: 1 tag added, 1 tag removed."
        in annotator("export", photos, "--embed").err
    )
    assert set(exiftool("-Subject", photos / "b.jpg").split(", ")) == {"rug", "sofa"}
    assert Image.open(photos / "b.jpg").tobytes() == pixels
    assert (photos / "a.jpg").read_bytes() == untouched
    Review(photos).undo()
    assert tags(photos) == {"dog", "sofa"}
    assert annotator("export", "demo", "--embed").code == 2
