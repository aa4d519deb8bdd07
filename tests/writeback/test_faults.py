"""Renames come from the log, and an export loses no edit, whenever that is saved."""

import errno
import shutil
import tempfile
from pathlib import Path

import pytest

from annotator import Review, open_collection
from annotator.errors import InputError
from annotator.formats.photos.photo_keywords import in_sidecar
from annotator.formats.photos.xmp_sidecars import keywords_within
from annotator.utils import leftovers
from annotator.writeback import writing
from annotator.writeback.sidecars import embedding
from tests.formats.photo_files import packet, photo


def tags(source, image):
    collection = open_collection(source)
    return set(collection.tags_of(collection.row_of[image]))


def renamed(source, *pairs):
    review = Review(source)
    for pair in pairs:
        review.rename(*pair)
    review.export("source", source, overwrite=True)
    return review


TWO = [("cat", "kitten"), ("paris", "France")]
FLAGS = "image,cat,paris,sea\na.jpg,1,1,0\nb.jpg,1,1,1\nc.jpg,0,0,1\n"


@pytest.mark.parametrize(
    ("pairs", "header"),
    [
        (TWO, "kitten,France,sea"),
        ([("cat", "x"), ("x", "kitten")], "kitten,paris,sea"),
        ([("sea", "ocean"), ("cat", "sea")], "sea,paris,ocean"),
    ],
)
def test_columns_on_the_same_images_get_their_own_new_names(pairs, header, make):
    review = renamed(source := make({"t.csv": FLAGS}), *pairs)
    assert source.read_text() == FLAGS.replace("cat,paris,sea", header)
    review.export("source", source, overwrite=True)
    assert source.read_text() == FLAGS.replace("cat,paris,sea", header)


def test_two_columns_swap_their_names(make):
    source = make({"t.csv": "image,cat,dog\na.jpg,1,0\nb.jpg,0,1\n"})
    renamed(source, ("cat", "x"), ("dog", "cat"), ("x", "dog"))
    assert source.read_text() == "image,dog,cat\na.jpg,1,0\nb.jpg,0,1\n"


def test_renames_that_are_undone_after_an_export_are_renames_too(make):
    review = renamed(source := make({"t.csv": FLAGS}), *TWO, ("kitten", "kit"))
    while review.undo():
        pass
    review.export("source", source, overwrite=True)
    assert source.read_text() == FLAGS


def test_a_table_of_boxes_takes_two_renames(make, tmp_path):
    text = "image,label,xmin,ymin\na.jpg,cat,1,2\na.jpg,paris,3,4\nb.jpg,cat,5,6\nb.jpg,paris,7,8\n"
    review = Review(make({"set/t.csv": text}))
    for pair in TWO:
        review.rename(*pair)
    review.export("source", tmp_path / "out")
    expected = text.replace("cat", "kitten").replace("paris", "France")
    assert (tmp_path / "out/t.csv").read_text() == expected


def test_keywords_on_the_same_photos_keep_their_hierarchies(make, tmp_path):
    paths = ["Animals|cat", "Places|paris"]
    sidecar = make({"p/a.jpg.xmp": packet(lightroom=paths), "p/a.jpg": photo()})
    review = renamed(tmp_path / "p", *TWO)
    assert {("Animals", "kitten"), ("Places", "France")} <= set(in_sidecar(sidecar).paths)
    review.undo()
    review.export("xmp", tmp_path / "p", overwrite=True)
    assert {("Animals", "kitten"), ("Places", "paris")} <= set(in_sidecar(sidecar).paths)


@pytest.fixture
def meanwhile(monkeypatch):
    """Runs an action when an export has worked out its files, the first `times` times."""

    def arrange(action, times=1):
        place, left = writing._place, [action] * times

        def interrupted(*arguments):
            if left:
                left.pop()()
            place(*arguments)

        monkeypatch.setattr(writing, "_place", interrupted)

    return arrange


ROWS = "image,tags\na.jpg,sea\nb.jpg,sea\n"


def test_a_row_that_is_saved_during_an_export_stays(make, meanwhile):
    review = Review(source := make({"t.csv": ROWS}))
    review.decide([("a.jpg", "sky", True)])
    meanwhile(lambda: source.write_text(ROWS.replace("b.jpg,sea", "b.jpg,bay")))
    review.export("source", source, overwrite=True)
    assert source.read_text() == "image,tags\na.jpg,sea;sky\nb.jpg,bay\n"


def test_a_file_that_keeps_changing_is_left_to_its_writer(make, meanwhile):
    review = Review(source := make({"t.csv": ROWS}))
    review.decide([("a.jpg", "sky", True)])
    meanwhile(lambda: source.write_text(source.read_text() + "c.jpg,new\n"), times=3)
    with pytest.raises(InputError, match="being changed by another program"):
        review.export("source", source, overwrite=True)
    assert source.read_text() == ROWS + "c.jpg,new\n" * 3


def test_a_sidecar_that_is_saved_during_an_export_stays(make, meanwhile, tmp_path):
    sidecar = make({"p/a.jpg.xmp": packet(flat=["sea"]), "p/a.jpg": photo()})
    review = Review(tmp_path / "p")
    review.decide([("a.jpg", "sky", True)])
    meanwhile(lambda: sidecar.write_bytes(packet(flat=["sea", "boat"])))
    review.export("xmp", tmp_path / "p", overwrite=True)
    assert set(in_sidecar(sidecar).tags) == {"sea", "boat", "sky"}


def test_a_decision_that_is_made_during_an_export_stands(make, meanwhile):
    review = Review(source := make({"t.csv": ROWS}))
    review.decide([("a.jpg", "sky", True)])
    meanwhile(lambda: Review(source).decide([("a.jpg", "sky", False), ("b.jpg", "bay", True)]))
    review.export("source", source, overwrite=True)
    assert (tags(source, "a.jpg"), tags(source, "b.jpg")) == ({"sea"}, {"sea", "bay"})


def test_a_hand_edit_that_looks_like_an_earlier_step_is_taken_over(make):
    review = Review(source := make({"t.csv": ROWS}))
    review.decide([("a.jpg", "sky", True)])
    review.rename("sky", "cat")
    source.write_text(ROWS.replace("a.jpg,sea", "a.jpg,sea;sky"))
    assert tags(source, "a.jpg") == {"sea", "sky", "cat"}
    review.export("source", source, overwrite=True)
    assert "a.jpg,sea;sky;cat\n" in source.read_text()


def test_an_earlier_export_that_is_copied_over_the_source_is_no_edit(make, tmp_path, said):
    review = Review(source := make({"t.csv": ROWS}))
    review.decide([("a.jpg", "sky", True)])
    review.export("csv", tmp_path / "out.csv")
    review.rename("sky", "cat")
    shutil.copy(tmp_path / "out.csv", source)
    assert tags(source, "a.jpg") == {"sea", "cat"}
    assert "lacks some decisions on 1 image" in said[-1]


@pytest.fixture
def photos(make, tmp_path, require):
    require(embedding.is_available(), "exiftool")
    make({"p/a.jpg": photo(xmp=packet(flat=["sea"])), "p/a.jpg.xmp": packet(flat=["sea"])})
    Review(tmp_path / "p").decide([("a.jpg", "sky", True)])
    return tmp_path / "p"


def test_an_interrupted_embedding_is_finished_and_tidied(photos, annotator, monkeypatch, tmp_path):
    before = (photos / "a.jpg.xmp").read_bytes()
    assert annotator("export", photos, "--embed").code == 0
    (photos / "a.jpg.xmp").write_bytes(before)
    monkeypatch.setattr(tempfile, "tempdir", str(scratch := tmp_path / "scratch"))
    with monkeypatch.context() as patch:
        patch.setattr("os.getpid", lambda: 2**22 + 1)
        leftovers.temporary_for(photos / "a.jpg").touch()
        leftovers.temporary_for(scratch / "scratch").mkdir(parents=True)
    assert annotator("export", photos, "--embed").code == 0
    assert set(in_sidecar(photos / "a.jpg.xmp").tags) == {"sea", "sky"}
    assert sorted(one.name for one in photos.iterdir()) == ["a.jpg", "a.jpg.xmp"]
    assert not list(scratch.iterdir())


@pytest.mark.parametrize("full", ["scratch", "photos"])
def test_embedding_on_a_full_disk_fails_and_is_finished_later(full, photos, annotator, monkeypatch):
    def copy(source, target):
        if Path(target).is_relative_to(photos) == (full == "photos"):
            raise OSError(errno.ENOSPC, "No space left on device")
        Path(target).write_bytes(Path(source).read_bytes())

    with monkeypatch.context() as patch:
        patch.setattr(shutil, "copyfile", copy)
        outcome = annotator("export", photos, "--embed")
    assert outcome.code == 2 and "a.jpg" in outcome.err and "space" in outcome.err
    assert annotator("export", photos, "--embed").code == 0
    assert ("sky",) in keywords_within(photos / "a.jpg")
