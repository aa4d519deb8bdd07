import shutil
import subprocess

import numpy as np
import pytest
from PIL import Image

from annotator.review.recognition.image_data import image_digest


def paint(file, seed):
    """The pictures of two seeds differ only in their lower half."""
    pixels = np.zeros((300, 200, 3), np.uint8)
    pixels[150:] = np.random.default_rng(seed).integers(0, 256, (150, 200, 3))
    Image.fromarray(pixels).save(file)
    return file


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif", "avif"])
def test_a_picture_is_known_by_its_image_data_and_not_its_metadata(tmp_path, require, suffix):
    require(shutil.which("exiftool"), "exiftool")
    file, other = paint(tmp_path / f"a.{suffix}", 0), paint(tmp_path / f"b.{suffix}", 1)
    digest, content = image_digest(file), file.read_bytes()
    edits = ["-XMP:Subject=cat", "-EXIF:Artist=me", "-overwrite_original", "-q"]
    subprocess.run(["exiftool", *edits, file], check=True)
    assert file.read_bytes() != content
    assert image_digest(file) == digest != image_digest(other)


@pytest.mark.filterwarnings("ignore:Corrupt EXIF")
@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif", "avif", "gif"])
def test_a_file_that_is_cut_short_still_has_a_digest(tmp_path, suffix):
    content = paint(file := tmp_path / f"a.{suffix}", 0).read_bytes()
    whole = image_digest(file)
    for size in (1, 13, 40, 150, 260, len(content) // 2):
        file.write_bytes(content[:size])
        assert image_digest(file) not in (None, whole)


def test_stored_digests_stay_valid(tmp_path):
    scan = b"\xff\xda\x00\x02" + bytes(range(256)) * 500
    (tmp_path / "a.jpg").write_bytes(b"\xff\xd8\xff\xfe\x00\x04hi" + scan)
    assert image_digest(tmp_path / "a.jpg") == "af5d529bdab3b45ceaa2c41a"
    assert image_digest(tmp_path / "absent.jpg") is None
