"""Folders are read in the way that cannot do harm, and what is left is named."""

import io
import json

import pytest
from PIL import ExifTags, Image

from annotator import ReadOptions
from annotator.errors import InputError
from annotator.formats.files import read_collection
from tests.formats.photo_files import packet, photo


def notes(source, **options):
    return " ".join(read_collection(source, ReadOptions(**options)).notes)


def taken():
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = "2020:01:02 03:04:05"
    Image.new("RGB", (8, 8)).save(stream := io.BytesIO(), "JPEG", exif=exif)
    return stream.getvalue()


@pytest.mark.parametrize(
    ("folders", "content", "format"),
    [
        (("cat", "dog"), None, "folders"),
        (("train/Golf 2012", "test/Golf 2012", "train/Polo 2010"), None, "folders"),
        (("Rome 2019", "Garden"), None, "photos"),
        (("Camera Uploads", "Screenshots"), None, "photos"),
        (("Holiday", "Family"), taken(), "photos"),
    ],
    ids=range(5),
)
def test_albums_are_told_from_classes(folders, content, format, make, tmp_path):
    make({f"set/{folder}/{at}.jpg": content for at, folder in enumerate(folders)})
    assert read_collection(tmp_path / "set").format == format


@pytest.mark.parametrize(
    ("stray", "named"),
    [
        ({"cat/0.jpg.xmp": packet()}, "--input-format photos"),
        ({"cat/0.txt": "buy food, call the vet"}, "--input-format txt"),
        ({"prints.csv": "Photo;Size;Copies\n0.jpg;10x15;2\n"}, "'prints.csv'"),
    ],
)
def test_a_stray_file_takes_no_folder_over(stray, named, make, tmp_path):
    make(
        {f"{tag}/{n + at * 5}.jpg": None for at, tag in enumerate(("cat", "dog")) for n in range(5)}
        | stray
    )
    assert read_collection(tmp_path).tags == ("cat", "dog")
    assert named in notes(tmp_path)


@pytest.mark.parametrize(
    ("files", "named"),
    [
        ({"a.MOV": "film", "b.mp4": "film"}, "2 videos"),
        (
            {"train.txt": "a.jpg 0\n", "val.txt": "b.jpg 1 2\n"},
            "the labels after the names in 'train.txt'",
        ),
        ({"a.jpg.supplemental-metadata.json": '{"people": [{"name": "Kim"}]}'}, "with 'people'"),
        ({"Old.aplibrary/Masters/c.jpg": None}, "'Old.aplibrary'"),
        (
            {"t.csv": "image,tags,mood\na.jpg,x,calm\n"},
            "1 column ('mood'), which --tags-column reads",
        ),
        (
            {"t.jsonl": '{"image": "a.jpg", "tags": ["x"], "more": [{"label_id": 3}]}'},
            "under 'more'",
        ),
    ],
)
def test_one_note_names_what_was_not_read(files, named, make, tmp_path):
    make({"a.jpg": None, "b.jpg": None, "README.md": "Mine"} | files)
    [note] = [one for one in read_collection(tmp_path).notes if one.startswith("Not read: ")]
    assert named in note and "README" not in note


def test_datumaro_is_refused_by_name(make):
    document = {
        "categories": {"label": {}},
        "items": [{"id": "a", "annotations": [{"label_id": 0}]}],
    }
    with pytest.raises(InputError, match="Datumaro"):
        read_collection(make({"default.json": json.dumps(document)}))


def test_an_option_with_no_effect_says_so(make):
    source = make({"t.csv": "image,cat,dog\na,1,0\nb,0,1\n"})
    assert "--sheet has no effect" in notes(source, sheet="1")
    assert "--tag-separator has no effect" in notes(source, tag_separator=";")
    assert "no effect" not in notes(source, image_column="image", encoding="cp1252")


def test_captions_are_read_and_written_as_txt_is(make, tmp_path, annotator):
    make(
        {
            "s/a.png": None,
            "s/a.caption": "zxq, red coat",
            "s/b.png": None,
            "d.csv": "image,tag,present\nb.png,hat,yes",
        }
    )
    assert read_collection(tmp_path / "s").tags == ("red coat", "zxq")
    annotator("decide", tmp_path / "s", tmp_path / "d.csv")
    annotator("export", tmp_path / "s", "--format", "txt", "--out", tmp_path / "s")
    assert (tmp_path / "s/b.caption").read_text() == "hat"


def test_a_comma_stays_within_a_line_where_each_line_is_a_tag(make, tmp_path):
    make(
        {
            "a.png": None,
            "a.txt": "boat\ntitle:sun, sea\nsky\n",
            "b.png": None,
            "b.txt": "sky\ntree\n",
        }
    )
    assert read_collection(tmp_path).tags == ("boat", "sky", "title:sun, sea", "tree")
    assert "--tag-separator" in notes(tmp_path)


@pytest.mark.parametrize(
    ("xmp", "iptc", "tags"),
    [
        ([], ["Mühle".encode()], ("Mühle",)),
        ([], ["Mühle".encode("cp1252")], ("Mühle",)),
        (["Łódź", "東京"], [b"?\xf3d?", b"??"], ("Łódź", "東京")),
    ],
)
def test_iptc_that_declares_no_encoding(xmp, iptc, tags, make, tmp_path):
    make({"a.jpg": photo(xmp=packet(flat=xmp), iptc=[((2, 25), word) for word in iptc])})
    assert read_collection(tmp_path).tags == tags


@pytest.mark.parametrize("name", ["_unlabeled", "no_label", "Untagged"])
def test_folders_that_mean_no_tag(name, make, tmp_path):
    make({"cat/a.png": None, f"{name}/b.png": None})
    assert read_collection(tmp_path).tags == ("cat",)


def test_label_studio_tasks_with_only_the_ids_of_predictions(make):
    tasks = [{"data": {"image": "a.png"}, "annotations": [], "predictions": [7]}]
    assert read_collection(make({"t.json": json.dumps(tasks)})).images == ("a.png",)


def test_validation_is_tested_on_where_the_test_tags_are_withheld(read_csv, held_out):
    rows = "image,tags,split\na,x,train\nb,x,val\nc,{},test\n"
    assert held_out(read_csv(rows.format(""))) == ["b", "c"]
    assert held_out(read_csv(rows.format("x"))) == ["c"]
