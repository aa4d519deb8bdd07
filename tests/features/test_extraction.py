import io
import os
import shutil
import subprocess

import numpy as np
import pytest
from PIL import Image, ImageCms

from annotator import open_collection
from annotator.collection import Skipped
from annotator.errors import InputError
from annotator.features import registry
from annotator.features.classic import Classic
from annotator.features.descriptor import Descriptor
from annotator.features.loading import (
    Recipe,
    check_images,
    describe_files,
    features_so_far,
    load_features,
)
from annotator.images import open_image
from annotator.review.recognition.image_data import picture_key
from annotator.storage import chunks
from annotator.storage.cache import Cache
from annotator.storage.thumbnails import thumbnail
from annotator.utils.progress import listening


def values(collection):
    return load_features(collection, ["rgb"]).features.descriptors[0].values


def directly(files):
    return Classic(["rgb"]).describe([open_image(file) for file in files], {})[0].values


def test_adding_ten_images_computes_ten(album, computed):
    values(album.add(20))
    assert len(computed) == 20
    collection = album.add(10)
    found = values(collection)
    assert len(computed) == 30
    np.testing.assert_array_equal(found, directly(collection.files))


def test_a_moved_and_reordered_collection_computes_nothing(album, computed):
    before = values(album.add(20))
    album.folder = album.folder.rename(album.folder.with_name("moved"))
    album.rows = dict(reversed(album.rows.items()))
    np.testing.assert_array_equal(values(album.read()), before[::-1])
    assert len(computed) == 20


def test_unchanged_files_are_not_read_again(album, monkeypatch):
    collection = album.add(5)
    before = values(collection)
    monkeypatch.setattr(chunks.hashlib, "sha256", lambda *_: pytest.fail("read again"))
    np.testing.assert_array_equal(values(collection), before)


def test_a_replaced_image_is_computed_again_and_a_copy_is_not(album, computed):
    collection = album.add(3)
    values(collection)
    first, second, third = collection.files
    status = first.stat()
    Image.new("RGB", (9, 9), "red").save(first)
    os.utime(first, ns=(status.st_atime_ns, status.st_mtime_ns))
    second.write_bytes(third.read_bytes())
    found = values(collection)
    assert len(computed) == 4
    np.testing.assert_array_equal(found, directly(collection.files))


def test_an_interrupted_run_resumes(album, computed):
    class Impatient:
        def advance(self, task, done, total):
            if task.startswith("Computing") and done == 2:
                raise KeyboardInterrupt

    collection = album.add(40)
    with pytest.raises(KeyboardInterrupt), listening(Impatient()):
        values(collection)
    computed.clear()
    found = values(collection)
    assert len(computed) == 8
    np.testing.assert_array_equal(found, directly(collection.files))


def test_any_damaged_cache_entry_is_rebuilt(album):
    collection = album.add(20)
    before = values(collection)
    for entry in Cache().entries():
        entry.path.write_bytes(b"damaged")
        np.testing.assert_array_equal(values(collection), before)


def test_bad_files_are_skipped_and_listed(album):
    collection = album.add(7)
    files = collection.files
    files[1].unlink()
    files[3].write_text("not a picture")
    stream = io.BytesIO()
    open_image(files[4]).resize((400, 300)).save(stream, "JPEG")
    files[4].write_bytes(stream.getvalue()[: stream.tell() // 2])
    files[6].unlink()
    files[6].mkdir()
    kept, features, recipe = load_features(collection, ["rgb"])
    assert kept.images == ("0.png", "2.png", "5.png")
    assert [entry.image for entry in kept.skipped] == ["1.png", "3.png", "4.png", "6.png"]
    assert kept.skipped[0].reason == "the file is missing"
    np.testing.assert_array_equal(features.descriptors[0].values, directly(kept.files))
    assert check_images(collection).skipped == check_images(collection).skipped == kept.skipped
    assert describe_files(files, recipe)[1] == [0, 2, 5]
    assert describe_files(files[3:5], recipe)[:2] == (None, [])


def test_a_collection_without_pictures(album):
    collection = album.add(3)
    for file in collection.files:
        file.unlink()
    checked = check_images(collection)
    assert len(checked) == 3 and "None of the image files" in checked.notes[-1]
    with pytest.raises(InputError, match="--images FOLDER"):
        values(collection)


def test_new_images_are_described_like_the_collections_own(album):
    collection, features, recipe = load_features(album.add(8), ["dense-hue", "hsv"])
    assert set(features.names) == {"dense-hue", "hsv"} and recipe.learned
    Cache().trim(0)
    again, _, _ = describe_files(collection.files[5:], recipe)
    for new, own in zip(again, features[5:], strict=True):
        assert (new.name, new.distance) == (own.name, own.distance)
        np.testing.assert_array_equal(new.values, own.values)


class Learner:
    """Learns the very images that it is shown."""

    name, names, version, longest_side, sample_size = "rgb", ("rgb",), 1, 64, 12
    preview_side = None

    def learn(self, images):
        return {"seen": np.array([np.asarray(image) for image in images])}

    def describe(self, images, learned):
        return [Descriptor("rgb", np.array([[len(learned["seen"])]] * len(images)))]


@pytest.fixture
def sample(monkeypatch):
    """The names of the images from which a collection's vocabulary was learned."""
    monkeypatch.setattr(registry, "extractors", lambda names: [Learner()])

    def of(collection):
        kept, _, recipe = load_features(collection, ["rgb"])
        seen = {image.tobytes() for image in recipe.learned["seen"]}
        found = {file.name for file in kept.files if open_image(file).tobytes() in seen}
        assert len(found) == len(seen)
        return found

    return of


def test_vocabularies_come_from_tagged_training_images(album, sample):
    album.add(8)
    album.rows["0.png"] = ",train"
    (album.folder / "1.png").write_text("not a picture")
    assert sample(album.read()) == {"2.png", "4.png", "5.png", "6.png"}


def test_the_sample_is_the_same_whatever_the_order_of_rows(album, sample):
    first = sample(album.add(40))
    Cache().trim(0)
    album.rows = dict(reversed(album.rows.items()))
    assert len(first) == 12 and sample(album.read()) == first


def test_a_vocabulary_does_not_depend_on_what_was_learned_before(album, sample):
    first = sample(album.add(20))
    grown = sample(album.add(30))
    Cache().trim(0)
    assert grown == sample(album.read()) != first
    album.rows[min(grown)] = "cat,test"
    assert min(grown) not in sample(album.read())


def test_a_vocabulary_is_kept_while_its_sample_stays_the_same(album, sample, monkeypatch):
    first = sample(album.add(40))
    monkeypatch.setattr(Learner, "learn", lambda *_: pytest.fail("learned again"))
    album.add(5, "test")
    del album.rows[min(album.rows.keys() - first)]
    assert sample(album.read()) == first


def test_a_vocabulary_is_learned_again_once_the_collection_outgrows_it(album, sample):
    assert len(sample(album.add(2))) == 2
    assert len(sample(album.add(30))) == 12


def test_a_thumbnail_shows_what_the_models_see_and_follows_the_file(tmp_path):
    file = tmp_path / "clear.png"
    Image.new("RGBA", (600, 300), (0, 0, 0, 0)).save(file)
    small = Image.open(io.BytesIO(thumbnail(file, 100)))
    assert (small.size, small.getpixel((5, 5))) == ((100, 50), (255, 255, 255))
    Image.fromarray(np.full((30, 20), 32768, np.uint16)).save(file)
    grey = Image.open(io.BytesIO(thumbnail(file, 100)))
    assert (grey.size, grey.getpixel((5, 5))) == ((20, 30), (128, 128, 128))
    file.write_text("not a picture")
    assert thumbnail(file) is thumbnail(tmp_path / "absent.png") is thumbnail(None) is None


def test_features_so_far_are_those_of_the_finished_images(tmp_path):
    for number in range(6):
        Image.new("RGB", (16, 16), (40 * number, 9, 9)).save(tmp_path / f"{number}.png")
    collection = open_collection(tmp_path)
    ready = load_features(collection.without([Skipped("2.png", ""), Skipped("5.png", "")]), ["rgb"])
    so_far = features_so_far(collection, ["rgb"])
    assert so_far.collection.images == ready.collection.images
    np.testing.assert_array_equal(so_far.features, ready.features)


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif"])
def test_keywords_in_a_photo_change_nothing_but_turning_it_does(
    suffix, scene, tmp_path, computed, require
):
    require(shutil.which("exiftool"), "exiftool")
    scene(0).save(file := tmp_path / f"photo.{suffix}")
    for change, total in [("-Subject=cat", 1), ("-XPKeywords=dog", 1), ("-Orientation#=3", 2)]:
        describe_files([file], Recipe(("rgb",)))
        before = file.read_bytes()
        subprocess.run(["exiftool", "-q", "-overwrite_original", change, file], check=True)
        describe_files([file], Recipe(("rgb",)))
        assert file.read_bytes() != before and len(computed) == total


def test_one_changed_pixel_or_a_colour_profile_makes_another_picture(tmp_path):
    picture, keys = Image.effect_noise((600, 600), 40), set()
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("LAB")).tobytes()
    for value, options in [(0, {}), (255, {}), (255, {"icc_profile": profile})]:
        picture.putpixel((0, 150), value)
        picture.save(tmp_path / "a.tif", **options)
        keys.add(picture_key(tmp_path / "a.tif"))
    assert len(keys) == 3
