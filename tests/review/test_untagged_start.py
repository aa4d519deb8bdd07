import shutil

import pytest

from annotator import open_collection
from annotator.collection import ReadOptions
from annotator.features.loading import default_specs
from annotator.review.opening import open_review
from annotator.review.steps import Move, Suggest
from annotator.ui.session import sources
from annotator.writeback import exporting
from annotator.writeback.exporting import ExportOptions


@pytest.fixture
def fill(scene):
    def make(folder, count=6, seed=0):
        folder.mkdir(parents=True, exist_ok=True)
        for at in range(count):
            scene(seed + at).resize((32, 24)).save(folder / f"{at}.jpg")
        return folder

    return make


def write_list(file, tagged, count=100):
    rows = (f"{at}.jpg,{'ab'[at % 2] if at < tagged else ''}\n" for at in range(count))
    file.write_text("image,tags\n" + "".join(rows))
    return file


def held_out(collection):
    return {
        image for image, test in zip(collection.images, collection.is_test, strict=True) if test
    }


@pytest.mark.parametrize("export", ["xmp", "txt", "csv"])
def test_siglip_and_the_review_outlast_an_export_and_a_move(export, fill, tmp_path):
    folder = fill(tmp_path / "photos")
    assert default_specs(open_collection(folder)) == ["siglip2"]
    log = open_review(folder)
    log.decide([("0.jpg", "cat", True), ("1.jpg", "cat", False)])
    log.record(Suggest([("2.jpg", "cat", True)]))
    exporting.export(
        log, export, folder / "tags.csv" if export == "csv" else folder, ExportOptions()
    )
    # A folder is read as it was reviewed, and a mark keeps a machine tag from counting.
    counts = {"csv": [], "txt": [], "xmp": [1]}[export]
    assert open_collection(folder, original=True).tag_counts.tolist() == counts
    assert default_specs(sources.preview(str(folder), ReadOptions(), 0).result()) == ["siglip2"]
    moved = shutil.copytree(folder, tmp_path / "disk" / "archive")
    shutil.rmtree(folder)
    collection = open_collection(moved)
    assert list(sources.feature_choices(collection, ())) == ["siglip2", "dinov2", "classic"]
    assert collection.verdicts == {"cat": {"0.jpg": True, "1.jpg": False}}
    assert list(collection.machine_tags) == ["2.jpg"]
    assert not collection.is_fully_tagged.any()


def test_a_tagged_collection_keeps_its_default_when_its_tags_are_removed(tmp_path):
    file = write_list(tmp_path / "tags.csv", 1)
    open_review(file).decide([("0.jpg", "a", False)])
    assert default_specs(open_collection(file)) == ["siglip2"]


def test_the_review_goes_to_the_same_pictures_and_not_to_namesakes(fill, tmp_path):
    folder = fill(tmp_path / "photos")
    open_review(folder).decide([("0.jpg", "cat", True)])
    moved = shutil.copytree(folder, tmp_path / "elsewhere")
    shutil.rmtree(folder)
    assert open_collection(fill(tmp_path / "other" / "photos", seed=50)).tags == ()
    (moved / "0.jpg").rename(moved / "tom.jpg")
    assert open_collection(moved).verdicts == {"cat": {"tom.jpg": True}}


def test_the_split_grows_with_the_tags(tmp_path):
    file, before = tmp_path / "tags.csv", set()
    for tagged, tested in [(0, 0), (4, 0), (10, 2), (12, 2), (50, 10), (100, 20)]:
        collection = open_collection(write_list(file, tagged))
        now = held_out(collection)
        assert (len(now), collection.has_split) == (tested, tested > 0)
        assert before <= now == held_out(open_collection(file))
        assert collection.is_tagged[collection.is_test].all()
        before = now


def test_taught_tags_make_no_split_but_a_move_does(tmp_path):
    log = open_review(file := write_list(tmp_path / "tags.csv", 0))
    log.decide([(f"{at}.jpg", "cat", True) for at in range(30)])
    assert not open_collection(file).has_split
    log.record(Move([("3.jpg", "test")]))
    assert open_collection(file).split_of(3) == "test"
