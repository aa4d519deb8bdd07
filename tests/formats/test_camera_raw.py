import io
import json
import shutil
import subprocess

import numpy as np
import pytest
from PIL import Image

from annotator import Review, open_collection
from annotator.errors import InputError
from annotator.formats.files import read_collection
from annotator.images import open_image
from annotator.review.opening import open_review
from annotator.review.recognition.image_data import image_digest
from annotator.storage.thumbnails import thumbnail
from annotator.utils import camera_raw
from tests.formats.photo_files import packet
from tests.formats.raw_files import dng


@pytest.fixture(autouse=True)
def extra(require):
    require(camera_raw.installed(), "the raw extra")


@pytest.fixture
def without_extra(monkeypatch):
    monkeypatch.setattr(camera_raw, "installed", lambda: False)


@pytest.fixture
def exiftool(require):
    require(shutil.which("exiftool"), "exiftool")
    return lambda *words: subprocess.check_output(["exiftool", "-q", *map(str, words)])


def jpeg(picture, **options):
    picture.save(stream := io.BytesIO(), "JPEG", quality=95, **options)
    return stream.getvalue()


@pytest.mark.parametrize("orientation", range(1, 9))
def test_the_preview_is_turned_as_a_jpeg_would_be(orientation, scene, make):
    exif = Image.Exif()
    exif[274] = orientation
    raw = make({"a.dng": dng(scene(0), orientation=orientation)})
    expected = open_image(make({"a.jpg": jpeg(scene(0), exif=exif)}))
    np.testing.assert_array_equal(open_image(raw), expected)
    assert Image.open(io.BytesIO(thumbnail(raw))).size == expected.size


def test_one_with_no_preview_is_developed(scene, make):
    picture = open_image(make({"a.dng": dng(scene(0), orientation=6, preview=False)}))
    expected = scene(0).reduce(2).rotate(-90, expand=True)
    greys = [np.asarray(one.convert("L")).ravel() for one in (picture, expected)]
    assert np.corrcoef(*greys)[0, 1] > 0.9


@pytest.mark.parametrize("length", [0, 3, 30_000])
def test_a_damaged_one_gets_a_reason(length, scene, make):
    with pytest.raises(InputError, match=r"empty|damaged"):
        open_image(make({"a.dng": dng(scene(0))[:length]}))


@pytest.mark.parametrize(
    ("sidecars", "of_raw", "of_jpeg"),
    [
        ({"a.xmp": "x"}, {"x"}, set()),
        ({"a.xmp": "x", "a.jpg.xmp": "y"}, {"x"}, {"y"}),
        ({"a.CR2.xmp": "x", "a.jpg.xmp": "y"}, {"x"}, {"y"}),
        ({"a.CR2.xmp": "x", "a.XMP": "y"}, {"x", "y"}, set()),
    ],
)
def test_whose_sidecar_it_is(sidecars, of_raw, of_jpeg, scene, make, tags_by_image):
    make({name: packet(flat=[tag]) for name, tag in sidecars.items()})
    folder = make({"a.CR2": dng(scene(0), xmp=packet(flat=["own"])), "a.jpg": None}).parent
    assert tags_by_image(read_collection(folder)) == {"a.CR2": {"own", *of_raw}, "a.jpg": of_jpeg}


@pytest.mark.parametrize("out", ["photos", "elsewhere"])
def test_each_gets_its_own_sidecar(out, scene, make, tmp_path, tags_by_image, exiftool):
    make({f"photos/{name}": dng(scene(0)) for name in ("a.dng", "b.dng", "b.NEF")})
    make({"photos/a.jpg": None})
    tags = {"a.dng": "one", "a.jpg": "two", "b.NEF": "three", "b.dng": "four"}
    open_review(tmp_path / "photos").decide([(image, tag, True) for image, tag in tags.items()])
    Review(tmp_path / "photos").export("xmp", tmp_path / out)
    read = json.loads(exiftool("-j", "-FileName", "-Subject", "-ext", "xmp", tmp_path / out))
    written = {"a.xmp": "one", "a.jpg.xmp": "two", "b.NEF.xmp": "three", "b.dng.xmp": "four"}
    assert {one["FileName"]: one["Subject"] for one in read} == written
    assert tags_by_image(read_collection(tmp_path / out)) == {a: {b} for a, b in tags.items()}


@pytest.mark.parametrize("is_installed", [True, False])
def test_embedding_leaves_raws_alone(is_installed, scene, make, annotator, exiftool, monkeypatch):
    monkeypatch.setattr(camera_raw, "installed", lambda: is_installed)
    content = dng(scene(0))
    table = make({"t.csv": "image,tags\na.dng,x\nb.dng,x\nc.jpg,x\n", "c.jpg": None})
    raw = make({"a.dng": content, "b.dng": content, "b.xmp": packet(flat=["y"])})
    said = annotator("export", table, "--embed").err
    assert "into 1 photo" in said and "raw files are never changed" in said
    assert raw.read_bytes() == raw.with_name("b.dng").read_bytes() == content


@pytest.mark.parametrize("preview", [True, False])
def test_its_identity_outlasts_new_keywords(preview, scene, make, exiftool):
    raw, other = (make({f"{at}.dng": dng(scene(at), preview=preview)}) for at in range(2))
    before = image_digest(raw)
    exiftool("-m", "-overwrite_original", "-XMP:Subject=cat", raw)
    assert image_digest(raw) == before != image_digest(other)
    assert read_collection(raw.parent).tags == ("cat",)


def test_a_raw_and_its_jpeg_are_no_duplicates_and_share_a_split(scene, make, annotator, tmp_path):
    for at in range(10):
        make({f"p/{at}.dng": dng(scene(at), xmp=packet(flat=["x"]))})
        make({f"p/{at}.jpg": jpeg(scene(at), xmp=packet(flat=["x"]))})
    is_test = open_collection(tmp_path / "p").is_test
    assert is_test.any() and (is_test[::2] == is_test[1::2]).all()
    shutil.copy(tmp_path / "p/3.jpg", tmp_path / "p/copy.jpg")
    found = annotator("audit", tmp_path / "p", "--features", "gist", "--json")
    assert json.loads(found.out)["duplicates"] == 1


@pytest.mark.parametrize("folder", ["", "images/"])
def test_a_name_with_no_suffix_means_the_jpeg(folder, scene, make):
    make(
        {f"{folder}{name}": dng(scene(0)) for name in ("a.CR2", "b.CR2")} | {f"{folder}a.jpg": None}
    )
    collection = read_collection(make({"t.csv": "image,tags\na,x\nb,y\n"}))
    assert [file.name for file in collection.files] == ["a.jpg", "b.CR2"]


def test_without_the_extra_the_command_is_given(without_extra, make, tmp_path):
    raw = make({"a.CR3": b"raw"})
    with pytest.raises(InputError, match=r"Left out 1 picture .* install .*\[raw\]"):
        read_collection(tmp_path)
    with pytest.raises(InputError, match=r"\[raw\]"):
        open_image(raw)
    make({"b.jpg": None})
    assert "[raw]" in " ".join(read_collection(tmp_path).notes)
