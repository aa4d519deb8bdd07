import io
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageCms

from annotator.errors import InputError
from annotator.images import find_images, open_image

# PICTURE, plain and turned, saved once: the HEIF encoder is GPL, and so is not installed.
HEIC = Path(__file__).with_name("heic")

ACROSS, DOWN = np.meshgrid(np.linspace(0, 255, 96), np.linspace(0, 255, 64))
PICTURE = Image.fromarray(np.dstack([ACROSS, DOWN, 255 - ACROSS]).astype(np.uint8))
GREY = np.asarray(PICTURE.convert("L"))


def saved(image, format, **options):
    stream = io.BytesIO()
    image.save(stream, format, **options)
    return stream


def turned(format):
    exif = Image.Exif()
    exif[0x0112] = 6
    return saved(PICTURE.transpose(Image.Transpose.ROTATE_90), format, exif=exif.tobytes())


def difference(image, reference):
    assert (image.mode, image.size) == ("RGB", reference.size)
    return np.abs(np.asarray(image, float) - np.asarray(reference.convert("RGB"))).mean()


SAME_PICTURE = {
    **{f"rotated {one}": lambda one=one: turned(one) for one in ("JPEG", "PNG", "TIFF", "WEBP")},
    "CMYK": lambda: saved(PICTURE.convert("CMYK"), "JPEG"),
    "palette": lambda: saved(PICTURE.quantize(), "PNG"),
    "animated": lambda: saved(PICTURE, "GIF", save_all=True, append_images=[PICTURE.rotate(180)]),
    "HEIC": lambda: HEIC / "plain.heic",
    "rotated HEIC": lambda: HEIC / "turned.heic",
    "damaged profile": lambda: saved(PICTURE, "JPEG", icc_profile=b"nonsense"),
    "damaged EXIF": lambda: saved(PICTURE, "JPEG", exif=b"Exif\0\0nonsense"),
    "zeros after the end": lambda: io.BytesIO(saved(PICTURE, "JPEG").getvalue() + bytes(99)),
}


@pytest.mark.parametrize("file", SAME_PICTURE.values(), ids=SAME_PICTURE)
def test_every_encoding_looks_the_same(file):
    assert difference(open_image(file()), PICTURE) < 5
    assert difference(open_image(file(), 24), PICTURE.resize((24, 16))) < 5


def test_lab_tiff():
    lab = ImageCms.profileToProfile(
        PICTURE, *map(ImageCms.createProfile, ("sRGB", "LAB")), outputMode="LAB"
    )
    assert difference(open_image(saved(lab, "TIFF")), PICTURE) < 5


@pytest.mark.parametrize(
    ("values", "format"),
    [
        (GREY.astype("<u2") * 257, "PNG"),
        ((GREY.astype("u2") * 257).astype(">u2"), "TIFF"),
        (GREY.astype("i4") * 257, "TIFF"),
        (GREY.astype("f4") / 255, "TIFF"),
    ],
)
def test_deep_grey_equals_eight_bit_grey(values, format):
    assert (
        difference(open_image(saved(Image.fromarray(values), format)), Image.fromarray(GREY)) == 0
    )


@pytest.mark.parametrize(
    ("mode", "options"), [("RGBA", {}), ("LA", {}), ("P", {"transparency": 0})]
)
def test_transparency_shows_the_background(mode, options):
    file = saved(Image.new(mode, (9, 9)), "PNG", **options)
    assert open_image(file, 4).getpixel((0, 0)) == (255, 255, 255)
    assert open_image(file, background=(1, 2, 3)).getpixel((0, 0)) == (1, 2, 3)


@pytest.mark.parametrize("padding", [0, 50_000])
@pytest.mark.parametrize("progressive", [False, True])
@pytest.mark.parametrize("side", [None, 8])
def test_a_half_written_jpeg_is_caught(padding, progressive, side):
    whole = saved(PICTURE, "JPEG", quality=100, progressive=progressive).getvalue()
    half = whole[: len(whole) * 2 // 3] + bytes(padding)
    Image.open(io.BytesIO(half)).verify()
    with pytest.raises(InputError, match="damaged"):
        open_image(io.BytesIO(half), side)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [16_000, 100_000])
def test_too_many_pixels_are_refused_from_the_header(side):
    png = bytearray(saved(PICTURE, "PNG").getvalue())
    png[16:24] = struct.pack(">II", side, side)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    with pytest.raises(InputError, match="250,000,000 pixels"):
        open_image(io.BytesIO(png))


def test_a_hundred_megapixels_are_accepted():
    assert open_image(saved(Image.new("L", (12_500, 8_000)), "JPEG"), 250).size == (250, 160)


@pytest.mark.parametrize(("content", "reason"), [(b"", "empty"), (b"<html>", "not an image")])
def test_reasons(content, reason, make, tmp_path):
    with pytest.raises(InputError, match=reason):
        open_image(make({"a.jpg": content}))
    with pytest.raises(InputError, match="missing"):
        open_image(tmp_path / "b.jpg")


def test_find_images(make, tmp_path):
    make(dict.fromkeys(["b.JPG", "d/a.heic", ".cache/c.jpg", "._b.JPG", "notes.txt"], b"x"))
    expected = [tmp_path / "b.JPG", tmp_path / "d/a.heic"]
    assert find_images([tmp_path, tmp_path / "b.JPG"]) == expected


@pytest.mark.parametrize(
    ("least", "size"), [(None, (384, 512)), (96, (96, 128)), (97, (192, 256)), (193, (384, 512))]
)
def test_the_smallest_heic_thumbnail_that_will_do_stands_in_upright(least, size):
    picture = open_image(HEIC / "thumbnails.heic", preview_side=least)
    assert picture.size == size
    corners = [picture.getpixel((x, 5)) for x in (5, picture.width - 5)]
    np.testing.assert_allclose(corners, [(255, 0, 0), (0, 0, 255)], atol=20)


def test_a_heic_of_several_pictures_and_no_thumbnail_gives_its_first():
    picture = open_image(HEIC / "burst.heic", 64, preview_side=32)
    assert picture.size == (64, 48)
    np.testing.assert_allclose(picture.getpixel((5, 5)), (0, 0, 255), atol=20)
