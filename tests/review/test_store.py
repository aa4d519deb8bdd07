import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest

from annotator import open_collection
from annotator.collection import ReadOptions
from annotator.errors import InputError
from annotator.features.alignment import check_alignment
from annotator.review.opening import open_review
from annotator.storage.cache import Cache
from annotator.storage.database import store_file
from annotator.storage.home import cache_folder
from annotator.ui.session.recent import recent_collections, remember

ROWS = [(f"{number}.jpg", ["cat", "dog"][number % 2]) for number in range(20)]
OTHER_TAGS = [(image, ["cat", "dog"][number // 10]) for number, (image, _) in enumerate(ROWS)]


def write(folder, rows=ROWS, pictures=None, name="tags.csv"):
    folder.mkdir(exist_ok=True)
    (folder / name).write_text("image,tags\n" + "".join(f"{i},{tags}\n" for i, tags in rows))
    for image, _ in rows if pictures else ():
        (folder / image).write_text(pictures + image)
    return folder / name


def reviewed(source):
    open_review(source).decide([("3.jpg", "sky", True)])
    return source


def has_decision(source):
    collection = open_collection(source)
    return "sky" in collection.tags_of(collection.row_of["3.jpg"])


def held_out(source):
    collection = open_collection(source)
    return {collection.images[row] for row in np.flatnonzero(collection.is_test)}


def test_decisions_survive_a_cleared_cache(tmp_path):
    source = reviewed(write(tmp_path))
    Cache().put("key", 1)
    shutil.rmtree(cache_folder())
    assert has_decision(source)


@pytest.mark.parametrize("pictures", [None, "picture"])
@pytest.mark.parametrize("place", ["first", "moved"])
def test_decisions_and_split_survive_a_move_and_new_or_reordered_rows(tmp_path, place, pictures):
    before = held_out(reviewed(write(tmp_path / "first", pictures=pictures)))
    added = [(f"new{number}.jpg", "bird") for number in range(400)]
    write(tmp_path / "first", added + ROWS[::-1])
    source = (tmp_path / "first").rename(tmp_path / place) / "tags.csv"
    assert has_decision(source)
    assert held_out(source) == before
    assert len(before) == 4


def test_the_same_pictures_in_the_same_place_may_be_tagged_anew(tmp_path):
    reviewed(write(tmp_path, pictures="picture"))
    assert has_decision(write(tmp_path, [(image, "other") for image, _ in ROWS]))


@pytest.mark.parametrize("place", ["first", "second"])
def test_collections_that_only_share_image_names_share_no_decisions(tmp_path, place):
    reviewed(write(tmp_path / "first"))
    shutil.rmtree(tmp_path / "first")
    assert not has_decision(write(tmp_path / place, OTHER_TAGS))
    assert has_decision(write(tmp_path / "first"))


def test_other_pictures_with_the_same_names_and_tags_are_another_collection(tmp_path):
    reviewed(write(tmp_path / "first", pictures="one"))
    shutil.rmtree(tmp_path / "first")
    assert not has_decision(write(tmp_path / "second", pictures="another"))


def test_a_copy_starts_from_the_same_review_and_goes_its_own_way(tmp_path):
    first = reviewed(write(tmp_path / "first"))
    copy = write(tmp_path / "copy")
    assert has_decision(copy)
    open_review(copy).undo()
    assert not has_decision(copy)
    assert has_decision(first)
    assert not has_decision(write(tmp_path / "first", name="variant.csv"))


def test_a_linked_tag_file_keeps_its_decisions_when_the_link_gets_a_new_target(tmp_path):
    link = tmp_path / "tags.csv"
    link.symlink_to(write(tmp_path / "objects", name="1.csv"))
    remember(reviewed(link))
    link.unlink()
    link.symlink_to(write(tmp_path / "objects", [*ROWS, ("new.jpg", "cat")], name="2.csv"))
    assert has_decision(link)
    assert recent_collections()[0].source == str(link)


def run_sql(statement):
    with closing(sqlite3.connect(store_file(), isolation_level=None)) as db:
        db.execute(statement)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda: run_sql("PRAGMA user_version = 99"), "version 99.*upgrade"),
        (lambda: run_sql("PRAGMA user_version = 0"), "damaged"),
        (lambda: store_file().write_bytes(b""), "damaged"),
        (lambda: run_sql("DELETE FROM steps"), "damaged"),
        (lambda: run_sql("UPDATE steps SET record = replace(record, 'sky', 'sly')"), "checksums"),
        (lambda: store_file().write_bytes(b"not a database" * 100), "damaged"),
        (lambda: store_file().write_bytes(store_file().read_bytes()[:5000]), "damaged"),
    ],
)
def test_a_newer_or_damaged_store_is_named_and_left_alone(tmp_path, spoil, message):
    source = reviewed(write(tmp_path))
    spoil()
    content = store_file().read_bytes()
    with pytest.raises(InputError, match=rf"reviews\.sqlite.*{message}"):
        open_collection(source)
    assert store_file().read_bytes() == content


def test_a_flipped_bit_is_refused_or_changes_nothing(tmp_path):
    source = reviewed(write(tmp_path))
    remember(source)
    content, expected = store_file().read_bytes(), (True, held_out(source), recent_collections())
    random, refusals = np.random.default_rng(0), 0
    in_use = np.flatnonzero(np.frombuffer(content, np.uint8))
    for at in random.choice(in_use, 150):
        flipped = bytes([content[at] ^ 1 << random.integers(8)])
        store_file().write_bytes(content[:at] + flipped + content[at + 1 :])
        try:
            assert (has_decision(source), held_out(source), recent_collections()) == expected
        except InputError as error:
            refusals += "reviews.sqlite" in str(error)
    assert refusals > 50


def test_a_feature_file_is_refused_after_reordering_until_it_is_rewritten(tmp_path):
    features, values = tmp_path / "features.npy", np.arange(40.0).reshape(20, 2)
    np.save(features, values)
    check_alignment(open_collection(write(tmp_path)), features)
    check_alignment(open_collection(write(tmp_path, [("renamed.jpg", "x"), *ROWS[1:]])), features)
    reordered = open_collection(write(tmp_path, ROWS[::-1]))
    with pytest.raises(InputError, match=r"features\.npy no longer lines up.*19\.jpg was image 20"):
        check_alignment(reordered, features)
    np.save(features, values[::-1])
    check_alignment(reordered, features)


def test_recent_collections_keep_their_options_newest_first(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first, second, gone = (write(tmp_path, name=f"{name}.csv") for name in "abc")
    options = ReadOptions(tag_separator="|", images=tmp_path)
    for source in (first, second, gone):
        remember(source)
    remember("a.csv", options, ["classic", "f.npy"])
    gone.unlink()
    assert recent_collections() == [
        (str(first), options, ("classic", str(tmp_path / "f.npy"))),
        (str(second), ReadOptions(), ()),
    ]
