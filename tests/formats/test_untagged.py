import pytest

from annotator.collection import ReadOptions
from annotator.formats.files import read_collection
from annotator.formats.registry import WRITERS
from tests.reviewing import write_collection


@pytest.mark.parametrize(
    "content",
    [
        "image,tags\na.jpg,\nb.jpg,\n",
        "Image;Keywords;Date\na.jpg;;2019-05-01\nb.jpg;;\n",
        "image\na.jpg\nb.jpg\n",
        "My photos\n\nfilename\na.jpg\nb.jpg\n",
        "a.jpg\nb.jpg\n",
        "image,split\na.jpg,train\nb.jpg,test\n",
        "image,cat,dog\na.jpg,0,0\nb.jpg,0,\n",
    ],
)
def test_a_list_of_images_opens(content, read_csv):
    collection = read_csv(content)
    assert (collection.images, collection.tags) == (("a.jpg", "b.jpg"), ())
    assert collection.labels.shape == (2, 0)


@pytest.mark.parametrize("folder", ["", "photos/"])
def test_a_plain_folder_opens(folder, make, tmp_path):
    make({f"{folder}a.png": None, f"{folder}b.png": None})
    collection = read_collection(tmp_path)
    assert (len(collection), collection.tags, collection.format) == (2, (), "photos")


def test_albums_are_no_tags_until_the_user_says_otherwise(make, tmp_path):
    make({"2019/Holiday/a.png": None, "2020/Home/b.png": None})
    collection = read_collection(tmp_path)
    assert collection.tags == () and "--input-format folders" in " ".join(collection.notes)
    named = read_collection(tmp_path, ReadOptions(input_format="folders"))
    assert named.tags == ("2019", "2020", "Holiday", "Home")


@pytest.mark.parametrize("format", WRITERS)
def test_every_export_opens_again(format, make, tmp_path):
    collection = read_collection(make({"photos/a.png": None, "photos/b.png": None}).parent)
    write_collection(collection, format, out := tmp_path / f"out{WRITERS[format].suffix}")
    again = read_collection(out)
    assert (again.images, again.tags) == (collection.images, ())
    assert tuple(file.resolve() for file in again.files) == collection.files


@pytest.mark.parametrize(
    ("name", "content", "is_read"),
    [
        ("found.csv", "image,score\na.png,0.93\n", False),
        ("changes.csv", "image,tag,change\na.png,cat,added\n", False),
        ("review.json", '{"format": "annotator-review", "images": {"a.png": {}}}', False),
        ("expenses.csv", "date,amount\n2019-05-01,12\n", False),
        ("stars.csv", "image,score\na.png,5\n", True),
        ("dogs.csv", "id,breed\na,collie\n", True),
    ],
)
def test_which_table_among_photos_holds_their_tags(name, content, is_read, make, tmp_path):
    make({"a.png": None, "b.png": None, name: content})
    assert read_collection(tmp_path).format == ("csv" if is_read else "photos")
