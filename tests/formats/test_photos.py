from xml.etree import ElementTree

import pytest
from PIL import PngImagePlugin

from annotator.errors import InputError
from annotator.formats.files import read_collection
from tests.formats.photo_files import FIELDS, NAMESPACES, packet, photo
from tests.reviewing import result, retagged, write_collection


def written(path):
    root = ElementTree.parse(path).getroot()
    assert root.find(".//*[@xmp:Rating='4']/xmp:Label", NAMESPACES).text == "Red"
    items = {key: root.iterfind(f".//{name}/*/rdf:li", NAMESPACES) for key, name in FIELDS.items()}
    return {key: {item.text for item in found} for key, found in items.items()}


def test_keywords_from_every_place(make, tmp_path, tags_by_image):
    png = PngImagePlugin.PngInfo()
    png.add_itxt("XML:com.adobe.xmp", packet(flat=["png"]).decode())
    long = "x" * 70
    make(
        {
            "a.jpg": photo(
                xmp=packet(flat=["sky", long]), iptc=[((2, 25), b"sea"), ((2, 25), b"x" * 64)]
            ),
            "b.jpg": photo(iptc=[((1, 90), b"\x1b%G"), ((2, 25), "日本".encode())]),
            "c.jpg": photo(iptc=[((2, 25), b"caf\xe9")]),
            "d.JPG": photo(xmp=packet(flat=["inner"])),
            "d.xmp": packet(
                flat=["Cat", "AC/DC"], lightroom=["Animals|Cat"], digikam=["Bands/AC/DC"]
            ),
            "2024/e.jpg": photo(),
            "2024/e.jpg.xmp": packet(flat=["holiday"], digikam=["Places/Paris"]),
            "f.png": photo("PNG", pnginfo=png),
            "g.webp": photo("WEBP", xmp=packet(flat=["webp"])),
            "h.tif": photo("TIFF", tiffinfo={700: packet(flat=["tiff"])}),
            "i.jpg": photo(),
            "broken.jpg": b"not a picture",
            "raw.xmp": packet(flat=["raw"]),
        }
    )
    collection = read_collection(tmp_path)
    assert tags_by_image(collection) == {
        "a.jpg": {"sky", "sea", long},
        "b.jpg": {"日本"},
        "c.jpg": {"café"},
        "d.JPG": {"inner", "Animals", "Cat", "Bands", "AC/DC"},
        "2024/e.jpg": {"holiday", "Places", "Paris"},
        "f.png": {"png"},
        "g.webp": {"webp"},
        "h.tif": {"tiff"},
        "i.jpg": set(),
    }
    assert {one.image for one in collection.skipped} == {"broken.jpg", "raw.xmp"}


@pytest.mark.parametrize(
    ("folders", "expected"), [(("2019", "2020"), "photos"), (("cat", "dog"), "folders")]
)
def test_a_few_keywords_count_in_an_archive_but_not_in_class_folders(
    folders, expected, make, tmp_path
):
    make({f"{folder}/{n}.jpg": photo() for folder in folders for n in range(5)})
    make({f"{folders[0]}/x.jpg": photo(xmp=packet(flat=["sky"]))})
    assert read_collection(tmp_path).format == expected


def test_export_updates_a_sidecar_and_keeps_the_rest(make, tmp_path, tags_by_image):
    original = photo(xmp=packet(flat=["wrong"], digikam=["Things/Old/new"]))
    sidecar = make({"a.xmp": packet(flat=["old"], lightroom=["Animals|Cat"]), "a.jpg": original})
    make({"untagged.jpg": photo()})
    fixed = retagged(read_collection(tmp_path), [["Animals", "Cat", "Things", "new", "flat"], []])
    with pytest.raises(InputError, match="--overwrite"):
        write_collection(fixed, "xmp", tmp_path)
    write_collection(fixed, "xmp", tmp_path, overwrite=True)
    assert written(sidecar) == {
        "flat": {"Animals", "Cat", "Things", "new", "flat"},
        "lightroom": {"Animals|Cat", "Things|new", "flat"},
        "digikam": {"Animals/Cat", "Things/new", "flat"},
    }
    assert tags_by_image(read_collection(tmp_path)) == tags_by_image(result(fixed))
    assert (tmp_path / "a.jpg").read_bytes() == original
    assert list(tmp_path.glob("*.xmp")) == [sidecar]


def test_export_keeps_keywords_that_the_collection_never_knew(make, read_csv, tmp_path):
    sidecar = make({"a.jpg.xmp": packet(flat=["holiday", "dog"]), "a.jpg": photo()})
    write_collection(
        read_csv("image,tags\na.jpg,cat\nb.jpg,dog\n"), "xmp", tmp_path, overwrite=True
    )
    assert written(sidecar)["flat"] == {"holiday", "cat"}
    write_collection(read_csv("image,tags\na.jpg,feline\n"), "xmp", tmp_path, overwrite=True)
    assert written(sidecar)["flat"] == {"holiday", "feline"}


def test_export_elsewhere_starts_from_the_photos_own_sidecar(make, tmp_path):
    sidecar = make({"in/a.xmp": packet(flat=["cat"]), "in/a.jpg": photo()})
    write_collection(read_collection(tmp_path / "in"), "xmp", tmp_path / "out")
    assert written(tmp_path / "out/a.jpg.xmp")["flat"] == {"cat"}
    assert sidecar.read_bytes() == packet(flat=["cat"])


def test_a_damaged_sidecar_is_never_overwritten(make, read_csv, tmp_path):
    sidecar = make({"b.jpg.xmp": "<x:xmpmeta"})
    with pytest.raises(InputError, match=r"b\.jpg\.xmp: not valid XML"):
        write_collection(
            read_csv("image,tags\na.jpg,x\nb.jpg,x\n"), "xmp", tmp_path, overwrite=True
        )
    assert list(tmp_path.glob("*.xmp")) == [sidecar]


def test_real_photos(shared_data, tags_by_image):
    assert tags_by_image(read_collection(shared_data / "formats/keywords")) == {
        "BlueSquare.jpg": {"XMP", "Blue Square", "test file", "Photoshop", ".jpg"},
        "no_exif.jpg": {"tag"},
    }
