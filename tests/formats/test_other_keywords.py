"""Keywords in PNG text and in Windows' EXIF field, and those that programs keep for themselves."""

import struct
import zlib

import pytest
from PIL import ExifTags, Image

from annotator.formats.files import read_collection
from annotator.writeback.sidecars import embedding
from tests.formats.photo_files import packet, photo
from tests.reviewing import embed, retagged, write_collection

FLAT = ["boat", "changed", "darktable", "format", "jpg", "geotagged", "geo:lat=1.5"]
DARKTABLE = packet(flat=FLAT, lightroom=["boat", "darktable|changed", "darktable|format|jpg"])


def png(kind, text):
    """With a chunk after the pixels."""
    body, data = kind + text, photo("PNG")
    chunk = struct.pack(">I", len(text)) + body + struct.pack(">I", zlib.crc32(body))
    return data[:-12] + chunk + data[-12:]


def profile(kind, block):
    text = f"\n{kind}\n{len(block):8}\n{block.hex()}\n".encode()
    return png(b"zTXt", f"Raw profile type {kind}\0\0".encode() + zlib.compress(text))


def windows(text, format="JPEG", **options):
    exif = Image.Exif()
    exif[ExifTags.Base.XPKeywords] = f"{text}\0".encode("utf-16-le")
    return photo(format, exif=exif, **options)


PHOTOS = {
    "late.png": png(b"iTXt", b"XML:com.adobe.xmp\0\0\0\0\0" + packet(flat=["cat", "猫"])),
    "magick.png": profile("xmp", packet(flat=["cat", "猫"])),
    "iptc.png": profile(
        "iptc", b"\x1c\1Z\0\3\x1b%G\x1c\2\x19\0\3cat\x1c\2\x19\0\3" + "猫".encode()
    ),
    "windows.jpg": windows("cat; 猫"),
    "windows.png": windows("cat;猫", "PNG"),
    "windows.tif": windows("cat;猫", "TIFF"),
    "both.jpg": windows("cat/猫", xmp=packet(lightroom=["cat|猫"])),
}


@pytest.mark.parametrize("name", PHOTOS)
def test_keywords_within(name, make, tmp_path):
    make({name: PHOTOS[name]})
    assert read_collection(tmp_path).tags == ("cat", "猫")


@pytest.mark.parametrize(
    "files",
    [
        {"a.jpg": None, "a.jpg.xmp": DARKTABLE},
        {"a.jpg": photo(xmp=DARKTABLE, iptc=[((2, 25), one.encode()) for one in FLAT])},
        {"a.jpg": photo(iptc=[((2, 25), one.encode()) for one in FLAT])},
        {"a.jpg": photo(xmp=packet(flat=["boat", "darktable|format|nef"]))},
        {"a.jpg": photo(xmp=packet(digikam=["boat", "_Digikam_Internal_Tags_/Pick Label None"]))},
    ],
)
def test_bookkeeping_is_no_tag(files, make, tmp_path):
    make(files)
    collection = read_collection(tmp_path)
    assert collection.tags == ("boat",)
    assert any("keep for themselves" in note for note in collection.notes)


def test_bookkeeping_survives_exports_of_tags_that_share_its_words(make, tmp_path):
    sidecar = make({"a.jpg.xmp": DARKTABLE, "a.jpg": None})
    for tags in (["format", "sea"], ["sky"]):
        edited = retagged(read_collection(tmp_path), [tags])
        write_collection(edited, "xmp", tmp_path, overwrite=True)
        assert read_collection(tmp_path).tags_of(0) == tags
        for kept in ("darktable|changed", "darktable|format|jpg", "changed", "geo:lat=1.5"):
            assert sidecar.read_text().count(f">{kept}<") == 1


@pytest.mark.skipif(not embedding.is_available(), reason="needs exiftool")
def test_writing_into_photos_keeps_bookkeeping_and_reaches_windows_keywords(make, tmp_path):
    file = make({"a.jpg": photo(iptc=[((2, 25), b"boat"), ((2, 25), b"geotagged")])})
    make({"b.jpg": windows("boat;dog")})
    assert embed(retagged(read_collection(tmp_path), [["sea"], ["dog"]])) == 2
    assert read_collection(tmp_path).tags == ("dog", "sea")
    assert b"geotagged" in file.read_bytes()
