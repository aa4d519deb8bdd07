import shutil
import subprocess
from pathlib import Path
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image

from annotator import Review
from annotator.collection import ReadOptions
from annotator.errors import InputError
from annotator.formats.files import read_collection
from annotator.formats.photos import exiftool
from annotator.formats.photos.photo_keywords import in_sidecar
from annotator.formats.photos.xmp_sidecars import keywords_within
from annotator.review.steps import Move
from annotator.utils.progress import listening
from annotator.writeback.sidecars import embedding
from tests.formats.photo_files import FIELDS, NAMESPACES, packet, photo
from tests.reviewing import after, decided, embed, renamed, retagged, write_collection

HERE = Path(__file__).parents[1] / "formats"
VERSION_1 = (HERE / "xmp/version-1.xmp").read_bytes()  # written by release 35174e2, with `cat`
MIRRORS = """
<m:LastKeywordXMP xmlns:m="http://ns.microsoft.com/photo/1.0"><rdf:Bag>
 <rdf:li>Pets/dog</rdf:li><rdf:li>sofa</rdf:li></rdf:Bag></m:LastKeywordXMP>
<p:CatalogSets xmlns:p="http://ns.iview-multimedia.com/mediapro/1.0/"><rdf:Bag>
 <rdf:li>Pets|dog</rdf:li></rdf:Bag></p:CatalogSets>
<pdf:Keywords xmlns:pdf="http://ns.adobe.com/pdf/1.3/">dog, sofa</pdf:Keywords>
<a:categories xmlns:a="http://ns.acdsee.com/iptc/1.0/">&lt;Categories>&lt;Category
 Assigned="0">Pets&lt;Category Assigned="1">dog&lt;/Category>&lt;/Category>
 &lt;/Categories></a:categories>
<k:Keywords xmlns:k="http://www.metadataworkinggroup.com/schemas/keywords/"
 rdf:parseType="Resource"><k:Hierarchy><rdf:Bag><rdf:li rdf:parseType="Resource">
 <k:Keyword>Pets</k:Keyword><k:Children><rdf:Bag><rdf:li k:Keyword="dog"/></rdf:Bag></k:Children>
 </rdf:li></rdf:Bag></k:Hierarchy></k:Keywords>
"""
MIRRORED = packet(flat=["dog", "sofa"], lightroom=["Pets|dog"]).replace(
    b"<xmp:Label>", MIRRORS.encode() + b"<xmp:Label>"
)


@pytest.fixture
def said():
    messages = []
    with listening(SimpleNamespace(say=messages.append, advance=lambda *_: None)):
        yield messages


@pytest.fixture
def tool(require):
    def run(name, *arguments):
        require(shutil.which(name), name)
        done = subprocess.run([name, *map(str, arguments)], capture_output=True, check=True)
        return done.stdout.decode()

    return run


@pytest.fixture
def can_embed(require):
    require(embedding.is_available(), "exiftool")


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def entries(file, field="lightroom"):
    found = ElementTree.parse(file).iterfind(f".//{FIELDS[field]}/*/rdf:li", NAMESPACES)
    return [item.text for item in found]


def tags(folder, image="a.jpg"):
    collection = read_collection(folder)
    return set(collection.tags_of(collection.row_of[image]))


def export(reviewed, out=None):
    source = after(reviewed).source
    write_collection(
        reviewed, "txt" if source.format == "txt" else "xmp", out or source.source, True
    )


def review(folder, *verdicts):
    export(decided(read_collection(folder), *verdicts))


@pytest.fixture
def library(make, tmp_path):
    def lay_out(**hierarchies):
        for name, paths in hierarchies.items():
            make({f"{name}.jpg": photo(), f"{name}.jpg.xmp": packet(lightroom=paths)})
        return tmp_path

    return lay_out


def test_only_what_was_decided_is_written(library, make):
    folder = library(
        a=["Places|Turkey"], b=["Places|Turkey"], c=["People", "People|Kim", "Food|turkey"]
    )
    make({"d.jpg": photo(xmp=packet(flat=["inner"])), "e.jpg": photo()})
    before = contents(folder)
    write_collection(read_collection(folder), "xmp", folder)
    assert contents(folder) == before
    review(folder, ("c.jpg", "Apple", True))
    assert entries(folder / "c.jpg.xmp") == ["People", "People|Kim", "Food|turkey", "Apple"]
    assert {file.name for file, _ in contents(folder).items() - before.items()} == {"c.jpg.xmp"}


@pytest.mark.parametrize(
    ("own", "verdicts", "expected"),
    [
        (["Sofa"], {"Cat": True}, ["Sofa", "Animals|Pets|Cat"]),
        (["Sofa"], {"Cat": True, "Animals": True}, ["Sofa", "Animals|Pets|Cat"]),
        (["Sofa"], {"Cat": True, "Pets": False}, ["Sofa", "Animals|Cat"]),
        (["Sofa"], {"Turkey": True}, ["Sofa", "Turkey"]),
        (["Food|Pie"], {"Turkey": True}, ["Food|Pie", "Food|Turkey"]),
        (["Food|Pie", "Food|Egg"], {"Pie": False}, ["Food|Egg"]),
        (["Food|Pie"], {"Pie": False, "Cat": True}, ["Food", "Animals|Pets|Cat"]),
    ],
)
def test_an_accepted_tag_takes_its_place(own, verdicts, expected, library):
    folder = library(a=own, b=["Animals|Pets|Cat", "Places|Turkey"], c=["Food|Turkey", "Cat"])
    review(folder, *(("a.jpg", tag, present) for tag, present in verdicts.items()))
    assert entries(folder / "a.jpg.xmp") == expected
    assert entries(folder / "a.jpg.xmp", "digikam") == [one.replace("|", "/") for one in expected]


def test_a_table_of_leaves_gets_hierarchies_once(library, read_csv):
    folder = library(a=["Animals|Cat"], b=["Sofa"])
    table = read_csv("image,tags\na.jpg,Animals;Cat\nb.jpg,Cat;Sofa\n")
    export(table, folder)
    assert entries(folder / "b.jpg.xmp") == ["Sofa", "Animals|Cat"]
    before = contents(folder)
    export(table, folder)
    assert contents(folder) == before


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ({"Animals": "Fauna"}, ["Fauna|Cat", "Sofa"]),
        ({"Cat": "Feline"}, ["Animals|Feline", "Sofa"]),
        ({"Animals": "Fauna", "Cat": "Feline"}, ["Fauna|Feline", "Sofa"]),
        ({"Cat": "CAT"}, ["Animals|CAT", "Sofa"]),
        ({"Cat": "Animals"}, ["Animals", "Sofa"]),
        ({"Sofa": "Dog"}, ["Animals|Cat", "Animals|Dog"]),
    ],
)
def test_a_renamed_level_keeps_its_place(names, expected, library):
    folder = library(a=["Animals|Cat", "Sofa"], b=["Animals|Dog"], c=["Animals|Cat"])
    export(renamed(read_collection(folder), **names))
    assert entries(folder / "a.jpg.xmp") == expected


def test_a_new_sidecar_keeps_the_photos_other_keywords(make, read_csv, tmp_path):
    make({"p/a.jpg": photo(xmp=packet(flat=["dog", "old"], lightroom=["Trips|holiday"]))})
    table = read_csv("image,tags\np/a.jpg,boat;old\np/b.jpg,dog\n")
    export(renamed(table, old="new"), tmp_path / "p")
    assert entries(tmp_path / "p/a.jpg.xmp") == ["new", "Trips|holiday", "boat"]
    assert tags(tmp_path / "p") == {"Trips", "holiday", "boat", "new"}


def test_a_copy_elsewhere_follows_its_source(make, tmp_path):
    make({"in/a.jpg": photo(), "in/a.xmp": packet(flat=["cat", "dog"])})
    export(read_collection(tmp_path / "in"), tmp_path / "out")
    make({"in/a.xmp": packet(flat=["cat"])})
    export(read_collection(tmp_path / "in"), tmp_path / "out")
    assert tags(tmp_path / "out") == {"cat"}


def test_later_edits_within_the_photo(make, tmp_path):
    make({"a.jpg": photo(xmp=packet(flat=["cat", "dog", "rug"]))})
    review(tmp_path, ("a.jpg", "dog", False))
    make({"a.jpg": photo(xmp=packet(flat=["cat", "dog", "sofa"]))})
    assert tags(tmp_path) == {"cat", "sofa"}
    review(tmp_path, ("a.jpg", "lamp", True))
    assert entries(tmp_path / "a.jpg.xmp") == ["cat", "sofa", "lamp"]
    assert tags(tmp_path) == {"cat", "sofa", "lamp"}
    make({"a.jpg": photo()})
    assert tags(tmp_path) == {"cat", "sofa", "lamp"}


@pytest.mark.parametrize("namespace", [b'xmp:1"', b'xmp:1/"'])
def test_a_sidecar_of_version_1_overrides_the_photo(namespace, make, tmp_path):
    make({"a.jpg.xmp": VERSION_1.replace(b'xmp:1"', namespace), "a.jpg": photo()})
    assert not read_collection(tmp_path).notes
    make({"a.jpg": photo(xmp=packet(flat=["cat", "dog"]))})
    assert tags(tmp_path) == {"cat"}
    assert "earlier Annotator" in read_collection(tmp_path).notes[0]
    review(tmp_path, ("a.jpg", "rug", True))
    make({"a.jpg": photo(xmp=packet(flat=["cat", "dog", "sofa"]))})
    assert tags(tmp_path) == {"cat", "rug", "sofa"}


def test_a_removal_reaches_every_mirror(make, tmp_path):
    sidecar = make({"a.xmp": MIRRORED, "a.jpg": photo()})
    review(tmp_path, ("a.jpg", "dog", False))
    text = sidecar.read_text()
    assert "dog" not in text
    assert ">sofa</pdf:Keywords>" in text and "<k:Keyword>Pets<" in text


@pytest.mark.parametrize("kept", [["cat"], []])
def test_a_removal_survives_other_programs(kept, make, tmp_path, tool):
    make({"a.jpg": photo(xmp=packet(flat=["dog", *kept])), "b.jpg": photo(xmp=packet(flat=["x"]))})
    review(tmp_path, ("a.jpg", "dog", False))
    sidecar = tmp_path / "a.jpg.xmp"
    tool("exiv2", "-M", "set Xmp.xmp.Rating 3", sidecar)
    assert tags(tmp_path) == set(kept)
    tool("exiftool", "-overwrite_original", "-Label=Red", sidecar)
    assert tags(tmp_path) == set(kept)
    review(tmp_path, ("a.jpg", "rug", True))
    assert tags(tmp_path) == {"rug", *kept}
    assert tool("exiv2", "-K", "Xmp.xmp.Rating", "-Pv", sidecar).strip() == "3"
    assert tool("exiftool", "-s3", "-Subject", sidecar).strip() == ", ".join([*kept, "rug"])


@pytest.mark.parametrize("field", ["Subject", "TagsList"])
def test_an_edit_to_one_field_of_an_exported_sidecar_wins(field, make, tmp_path, tool):
    make({"a.jpg": photo(xmp=packet(flat=["cat", "dog", "rug"]))})
    review(tmp_path, ("a.jpg", "dog", False))
    edits = f"-{field}-=cat", f"-{field}+=dog"
    tool("exiftool", "-overwrite_original", *edits, tmp_path / "a.jpg.xmp")
    assert tags(tmp_path) == {"dog", "rug"}


@pytest.mark.parametrize(
    ("sidecar", "expected", "note"),
    [
        ({"digikam": ["cat"]}, {"cat"}, "Immich"),
        ({"flat": ["cat"]}, {"cat", "dog"}, "of both"),
    ],
)
def test_a_photo_and_its_sidecar_disagree(sidecar, expected, note, make, tmp_path):
    make({"a.jpg": photo(xmp=packet(flat=["cat", "dog"])), "a.jpg.xmp": packet(**sidecar)})
    assert tags(tmp_path) == expected
    assert note in read_collection(tmp_path).notes[0]
    review(tmp_path, ("a.jpg", "rug", True))
    assert tags(tmp_path) == {"rug", *expected}


@pytest.mark.parametrize(("raw", "stated"), [("a.NEF", b""), ("z.txt", b"CR2"), ("a.dng", b"DNG")])
def test_a_raw_files_sidecar_is_not_the_jpegs(raw, stated, make, tmp_path, monkeypatch):
    monkeypatch.setattr("annotator.utils.camera_raw.installed", lambda: False)
    claim = b'xmlns:p="http://ns.adobe.com/photoshop/1.0/" p:SidecarForExtension="%s" ' % stated
    original = packet(flat=["boat", "dog"]).replace(b"xmp:Rating", claim + b"xmp:Rating")
    sidecar = make({"a.xmp": original, raw: "raw", "a.jpg": photo(xmp=packet(flat=["dog"]))})
    assert tags(tmp_path) == {"dog"}
    review(tmp_path, ("a.jpg", "dog", False), ("a.jpg", "cat", True))
    assert (sidecar.read_bytes(), entries(tmp_path / "a.jpg.xmp")) == (original, ["cat"])


def test_a_slash_gets_a_warning(library, said):
    folder = library(a=["sky"])
    review(folder, ("a.jpg", "black/white", True))
    assert "'black/white'" in said[0] and "TagsList" in said[0]
    assert tags(folder) == {"sky", "black/white"}


@pytest.fixture(params=["xmp", "txt"])
def sidecars(request, make):
    def write(**files):
        for name, some in files.items():
            content = packet(flat=some) if request.param == "xmp" else ", ".join(some)
            make({f"{name}.{request.param}": content})

    return write


def test_edits_from_outside_since_reading_stay(sidecars, make, tmp_path):
    make({"a.jpg": photo(), "b.jpg": photo()})
    sidecars(a=["cat", "rug", "old"], b=["dog"])
    collection = decided(read_collection(tmp_path), ("a.jpg", "cat", False))
    sidecars(a=["cat", "rug", "dog", "new"], b=["dog", "rug"])
    read_collection(tmp_path)
    export(collection)
    assert (tags(tmp_path), tags(tmp_path, "b.jpg")) == ({"rug", "dog", "new"}, {"dog", "rug"})


def test_an_export_after_an_undo_restores_the_sidecar(sidecars, make, tmp_path):
    make({"a.jpg": photo()})
    sidecars(a=["cat", "rug"])
    format = "txt" if read_collection(tmp_path).format == "txt" else "xmp"
    review = Review(tmp_path)
    review.decide([("a.jpg", "cat", False), ("a.jpg", "dog", True)])
    review.export(format, tmp_path, overwrite=True)
    assert tags(tmp_path) == {"dog", "rug"}
    review.undo()
    review.export(format, tmp_path, overwrite=True)
    assert tags(tmp_path) == {"cat", "rug"}


def test_shared_and_distant_sidecars(sidecars, make, tmp_path):
    make({"a.jpg": photo(), "a.png": None, "images/b.jpg": photo()})
    sidecars(**{"a": ["cat", "dog"], "words/b": ["cat", "dog"]})
    review(tmp_path, ("a.jpg", "dog", False), ("images/b.jpg", "dog", False))
    found = [tags(tmp_path, one) for one in ("a.jpg", "a.png", "images/b.jpg")]
    assert found == [{"cat"}, {"cat", "dog"}, {"cat"}]
    assert [one.name for one in (tmp_path / "images").iterdir()] == ["b.jpg"]


def test_only_a_changed_split_makes_a_manifest(sidecars, make, tmp_path, held_out):
    make(dict.fromkeys(["train/a.jpg", "train/b.jpg", "val/c.jpg"]))
    sidecars(**{"train/a": ["x"], "train/b": ["x"], "val/c": ["x"]})
    before, collection = contents(tmp_path), read_collection(tmp_path)
    export(collection)
    assert contents(tmp_path) == before
    export(after(collection, Move([("train/b.jpg", "test")])))
    again = read_collection(tmp_path)
    assert (held_out(again), again.validation) == (["train/b.jpg"], {"val/c.jpg"})
    assert len(contents(tmp_path).items() - before.items()) == 1


@pytest.mark.parametrize(
    ("before", "after", "encoding"),
    [
        ("zebra, dog, Blue sky\n", "zebra, Blue sky, ant\n", None),
        ("\ufeffzebra,dog,b", "\ufeffzebra,b,ant", None),
        ("dog\r\nzebra\r\n", "zebra\r\nant\r\n", None),
        ("zebra, dog\nb, c,\n", "zebra\nb, c, ant,\n", None),
        ("zébra; dog\r\n", "zébra; ant\r\n", "cp1252"),
        ("\ufeffzebra | dog", "\ufeffzebra | ant", "utf-16-be"),
        ('["zebra", "dog"]\n', '["zebra", "ant"]\n', None),
        ('{"tags": ["z", "dog"], "id": 1}', '{"tags": ["z", "ant"], "id": 1}', None),
    ],
)
def test_text_keeps_its_layout(before, after, encoding, make, tmp_path):
    file = make({"a.txt": before.encode(encoding or "utf-8"), "a.jpg": None, "b.jpg": None})
    options = ReadOptions(encoding=encoding and encoding.removesuffix("-be"))
    collection, untouched = read_collection(tmp_path, options), contents(tmp_path)
    export(collection)
    assert contents(tmp_path) == untouched
    export(decided(collection, ("a.jpg", "dog", False), ("a.jpg", "ant", True)))
    assert contents(tmp_path) == untouched | {file: after.encode(encoding or "utf-8")}


def test_text_renames_keep_their_places_and_merged_spellings_stay(make, tmp_path):
    make(dict.fromkeys(["in/a.jpg", "in/b.jpg", "in/c.jpg"]))
    file = make({"in/a.txt": "zxq, turkey, sky", "in/b.txt": "Turkey", "in/c.txt": "Turkey"})
    export(read_collection(file.parent), tmp_path / "out")
    assert (tmp_path / "out/a.txt").read_text() == "zxq, Turkey, sky\n"
    export(renamed(read_collection(file.parent), zxq="style", sky="Sky"))
    assert file.read_text() == "style, turkey, Sky"


WORDS = st.sets(st.sampled_from(["a", "b", "a b", "b c", "a,b", "a;b", "a/b", "a|b", "[1]", "é"]))
TAG_LISTS = st.lists(WORDS, min_size=2, max_size=2).filter(any)


@pytest.mark.parametrize("format", ["xmp", "txt"])
@settings(max_examples=25, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.lists(TAG_LISTS, min_size=3, max_size=3))
def test_each_export_in_place_reads_back(format, tmp_path_factory, rounds):
    folder = tmp_path_factory.mktemp("photos")
    for name, some in zip("ab", rounds[0], strict=True):
        (folder / f"{name}.jpg").write_bytes(photo(xmp=packet(flat=some)))
        if format == "txt":
            (folder / f"{name}.txt").write_text(" ".join(sorted(some)))
    for lists in rounds[1:]:
        export(retagged(read_collection(folder), lists))
        assert [tags(folder, "a.jpg"), tags(folder, "b.jpg")] == lists


def test_embedding_round_trip(make, tmp_path, tool, said):
    exif = Image.Exif()
    exif[0x9C9E] = "dog;sofa\0".encode("utf-16-le")
    caption = [((2, 120), b"caf\xe9"), ((2, 25), b"dog")]
    first = make({"-a\n%d.jpg": photo(xmp=MIRRORED, exif=exif, iptc=caption)})
    make({f"b.{kind}": photo(kind) for kind in ("jpeg", "png", "webp", "tiff", "bmp")})
    make({"c.heic": (HERE / "heic/plain.heic").read_bytes(), "locked.jpg": photo()})
    make({"same.jpg": photo(xmp=packet(lightroom=["Animals|Cat"]))})
    (tmp_path / "locked.jpg").chmod(0o444)
    new = {"Cat", "-execute", "two\nlines", "é &amp; <$x>", "日本" * 12}
    collection = read_collection(tmp_path)
    others = [one for one in collection.images if one != "same.jpg"]
    accepted = [(image, tag, True) for image in others for tag in new]
    collection = decided(collection, (first.name, "dog", False), *accepted)
    export(collection)
    before = contents(tmp_path)
    assert embed(collection) == 6
    assert "b.bmp (keywords are not" in said[-1] and "locked.jpg (the file is read-only" in said[-1]
    after = contents(tmp_path)
    assert after.keys() == before.keys()
    for name in others:
        file = tmp_path / name
        if name in ("b.bmp", "locked.jpg"):
            assert after[file] == before[file]
        else:
            assert {("Animals", "Cat"), *((tag,) for tag in new)} <= set(keywords_within(file))
            assert tags(tmp_path, name) - {"Pets", "sofa"} == {"Animals", *new}
    assert after[first].split(b"\xff\xda")[-1] == before[first].split(b"\xff\xda")[-1]
    shown = tool("exiftool", "-s", "-a", "-G1", first)
    assert "dog" not in shown and "café" in shown and "Animals|Cat" in shown
    assert all(field in shown for field in ("LastKeywordXMP", "XPKeywords", "Categories", "Rating"))
    shown = tool("exiv2", "-PIXkv", tmp_path / "b.jpeg")
    assert "Animals|Cat" in shown and shown.count("Iptc.Application2.Keywords") == 6
    assert embed(collection) == 0
    assert contents(tmp_path) == after


def test_sidecars_follow_the_photo_after_embedding(make, tmp_path, can_embed):
    file = make({"a.jpg": photo(xmp=packet(flat=["dog", "rug"], lightroom=["Animals|cat"]))})
    make({"a.xmp": packet(flat=["dog"]), "b.jpg": photo(xmp=packet(flat=["Animals"]))})
    collection = renamed(read_collection(tmp_path), Animals="Fauna", cat="Cat")
    assert embed(decided(collection, ("a.jpg", "dog", False))) == 2
    assert ("Fauna", "Cat") in keywords_within(file)
    assert tags(tmp_path) == {"Fauna", "Cat", "rug"}
    make({"a.jpg": photo(xmp=packet(flat=["dog"], lightroom=["Fauna|Cat"]))})
    assert tags(tmp_path) == {"Fauna", "Cat", "dog"}


def test_embedding_keeps_what_nobody_removed(make, read_csv, tmp_path, can_embed):
    file = make({"a.jpg": photo(xmp=packet(flat=["dog", "holiday"])), "b.jpg": photo()})
    hidden = make({"c.jpg": photo(xmp=packet(flat=["sofa"])), "c.jpg.xmp": VERSION_1})
    assert embed(read_csv("image,tags\na.jpg,boat\nb.jpg,dog\nc.jpg,cat\n")) == 3
    assert keywords_within(file) == [("holiday",), ("boat",)]
    assert keywords_within(hidden) == [("sofa",), ("cat",)]


@pytest.mark.parametrize(
    ("result", "reason"),
    [(photo(quality=5)[:-30], "damaged"), (photo("PNG"), "as given"), (None, "the picture")],
    ids=["cut", "no keywords", "other pixels"],
)
def test_a_bad_copy_never_replaces_the_photo(result, reason, make, tmp_path, monkeypatch, said):
    def run(commands, folder):
        copy = folder / commands[0][-1]
        copy.write_bytes(result) if result else Image.new("RGB", (8, 8), "red").save(copy)
        return [""]

    monkeypatch.setattr(exiftool, "program", lambda: "exiftool")
    monkeypatch.setattr(exiftool, "run", run)
    make({"a.jpg": photo(xmp=packet(flat=["dog"]))})
    before = contents(tmp_path)
    with pytest.raises(InputError, match=reason):
        embed(retagged(read_collection(tmp_path), [["cat"]]))
    assert contents(tmp_path) == before


def test_embedding_without_exiftool(library, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert not embedding.is_available()
    with pytest.raises(InputError, match="apt install"):
        embed(read_collection(library(a=["cat"])))


def test_a_sidecar_of_version_2_hides_what_was_removed_and_nothing_else(make, tmp_path):
    """It was written when the photo held cat and dog, with dog removed and rug added."""
    sidecar = (HERE / "xmp/version-2.xmp").read_bytes()
    make({"a.jpg": photo(xmp=packet(flat=["cat", "dog", "later"])), "a.jpg.xmp": sidecar})
    assert tags(tmp_path) == {"cat", "rug", "later"}


@pytest.mark.parametrize(
    "rewrite", [(), ("exiv2", "-M", "set Xmp.xmp.Rating 3"), ("exiftool", "-Label=Red")]
)
def test_a_sidecar_of_version_3_keeps_its_whole_record(rewrite, make, tmp_path, tool):
    """A table had dog removed from the photo's cat and dog, and added rug and a machine's sofa."""
    sidecar = (HERE / "xmp/version-3.xmp").read_bytes()
    make({"a.jpg": photo(xmp=packet(flat=["cat", "dog", "later"])), "a.jpg.xmp": sidecar})
    if rewrite:
        tool(*rewrite, tmp_path / "a.jpg.xmp")
    assert tags(tmp_path) == {"cat", "rug", "later"}
    assert read_collection(tmp_path).machine_tags == {"a.jpg": ["sofa"]}
    (table := tmp_path / "t.csv").write_text("image,tags\na.jpg,cat\n")
    Review(table).export("xmp", tmp_path, overwrite=True)
    assert in_sidecar(tmp_path / "a.jpg.xmp").tags == ["cat", "later"]
