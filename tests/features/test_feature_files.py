import io
import zipfile
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from annotator.collection import Skipped
from annotator.errors import InputError
from annotator.features.files import read_features
from annotator.features.loading import default_specs, describe_files, load_features
from annotator.utils import limits

VALUES = np.random.default_rng(0).normal(size=(6, 5)).astype(np.float32)
NAMES = [f"{number}.png" for number in range(6)]


def saved(array, save=np.save):
    stream = io.BytesIO()
    save(stream, array)
    return stream.getvalue()


def lying_header():
    stream = io.BytesIO()
    header = {"descr": "<f4", "fortran_order": False, "shape": (10**9, 10**5)}
    np.lib.format.write_array_header_1_0(stream, header)
    return stream.getvalue() + VALUES.tobytes()


def test_rows_follow_first_appearance_and_need_no_pictures(album, tmp_path):
    collection = album.add(6)
    for file in collection.files:
        file.unlink()
    np.save(tmp_path / "mine.npy", VALUES)
    fewer = collection.without([Skipped("2.png", "unwanted")])
    [descriptor] = load_features(fewer, [str(tmp_path / "mine.npy")]).features
    assert (descriptor.name, descriptor.distance) == ("mine", "l2")
    np.testing.assert_array_equal(descriptor.values, VALUES[[0, 1, 3, 4, 5]])


def test_npz_is_matched_by_name_and_images_without_a_row_are_listed(album, tmp_path):
    names = ["./5.png", "4.png", "other.png", "2.png", "1.png", "0.png"]
    np.savez(tmp_path / "mine.npz", paths=names, x=VALUES)
    collection, features, _ = load_features(album.add(6), [str(tmp_path / "mine.npz")])
    assert [entry.image for entry in collection.skipped] == ["3.png"]
    np.testing.assert_array_equal(features.descriptors[0].values, VALUES[[5, 4, 3, 1, 0]])


def test_npy_is_refused_once_the_rows_are_reordered(album, tmp_path):
    np.save(tmp_path / "mine.npy", VALUES)
    load_features(album.add(6), [str(tmp_path / "mine.npy")])
    album.rows = dict(reversed(album.rows.items()))
    with pytest.raises(InputError, match="no longer lines up"):
        load_features(album.read(), [str(tmp_path / "mine.npy")])


@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (saved(VALUES[:5]), "has 5 rows.* lists 6"),
        (saved(VALUES)[:-9], "cut off"),
        (lying_header(), "cut off"),
        (saved(np.where(np.arange(6)[:, None] == 3, np.nan, VALUES)), "row 4 holds NaN"),
        (saved(VALUES.astype(object)), "Python objects"),
        (saved(VALUES[:, 0]), "one row an image"),
        (saved(VALUES.astype(complex)), "complex128"),
        (b"image,feature\n", "cannot be read"),
        (b"", "cannot be read"),
    ],
    ids=range(9),
)
def test_a_bad_file_is_refused_by_name(album, tmp_path, content, cause, zipped):
    path = tmp_path / ("bad.npz" if zipped else "bad.npy")
    if zipped:
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("features.npy", content)
    else:
        path.write_bytes(content)
    with pytest.raises(InputError, match=f"{path.name}.*{cause}"):
        load_features(album.add(6), [str(path)])


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (NAMES[:5], "differ in length"),
        ([*NAMES[:5], "0.png"], "0.png has more than one row"),
        ([f"elsewhere/{name}" for name in NAMES], "0.png: it has no row in"),
    ],
)
def test_bad_names_in_a_npz(album, tmp_path, names, cause):
    np.savez(tmp_path / "mine.npz", names=names, features=VALUES)
    with pytest.raises(InputError, match=cause):
        load_features(album.add(6), [str(tmp_path / "mine.npz")])


@given(st.booleans(), st.integers(0, 10**6), st.binary(min_size=1, max_size=4))
def test_damage_anywhere_gives_features_or_a_message(tmp_path_factory, zipped, place, damage):
    content = saved(VALUES, np.savez_compressed if zipped else np.save)
    place %= len(content)
    path = tmp_path_factory.getbasetemp() / ("damaged.npz" if zipped else "damaged.npy")
    path.write_bytes(content[:place] + damage + content[place + len(damage) :])
    with suppress(InputError):
        assert np.isfinite(read_features(path, "x").descriptors[0].values).all()
    path.write_bytes(content)
    np.testing.assert_allclose(read_features(path, "x").descriptors[0].values, VALUES)


@pytest.mark.parametrize("save", [np.save, np.savez_compressed])
def test_a_file_is_read_up_to_the_limit_of_its_unpacked_size(save, tmp_path, monkeypatch):
    path = tmp_path / ("mine.npy" if save is np.save else "mine.npz")
    path.write_bytes(saved(VALUES, save))
    monkeypatch.setattr(limits, "VECTOR_FILE_BYTES", len(saved(VALUES)))
    np.testing.assert_allclose(read_features(path, "x").descriptors[0].values, VALUES)
    monkeypatch.setattr(limits, "VECTOR_FILE_BYTES", len(saved(VALUES)) - 1)
    with pytest.raises(InputError, match="past the limit"):
        read_features(path, "x")


@pytest.mark.parametrize(
    ("spec", "cause"),
    [("dino", "No features are called dino.*dinov2"), ("absent.npy", "absent.npy: No such file")],
)
def test_unknown_features(album, spec, cause):
    with pytest.raises(InputError, match=cause):
        load_features(album.add(2), [spec])


def test_tagprop_descriptors_get_their_papers_distances(album):
    counts = np.arange(1, 31, dtype=np.uint16).reshape(6, 5)
    own = dict.fromkeys(["Gist", "RgbV3H1", "Lab", "DenseHue", "HarrisSift"], counts)
    features = load_features(replace(album.add(6), features=own)).features
    assert [one.distance for one in features] == ["l2", "l1", "l1", "chi2", "chi2"]
    np.testing.assert_array_equal(features.descriptors[0].values, counts)
    np.testing.assert_allclose(features.descriptors[1].values[0], np.arange(1, 6) / 15)


def test_a_file_is_not_taken_for_an_encoder_by_its_name(album, without_torch):
    assert default_specs(album.add(6)) == ["siglip2"]
    (album.folder / "features").mkdir()
    np.savez(album.folder / "features" / "dinov2.npz", names=NAMES, features=VALUES)
    collection, _, recipe = load_features(album.read())
    with pytest.raises(InputError, match=r"dinov2\.npz were made elsewhere"):
        describe_files(collection.files, recipe)


@pytest.mark.parametrize("size", [1e6, 1e25])
def test_a_far_row_is_named_once(album, tmp_path, size):
    collection, specs = album.add(6), [str(tmp_path / "mine.npy")]
    np.save(specs[0], VALUES)
    assert load_features(collection, specs).collection.notes == collection.notes
    np.save(specs[0], np.where(np.arange(6)[:, None] == 4, size, VALUES))
    noted = load_features(load_features(collection, specs).collection, specs).collection
    [note] = noted.notes[len(collection.notes) :]
    assert note.startswith("In mine, the features of 4.png lie far from all the others.")
