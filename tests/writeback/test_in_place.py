"""An export over the source changes what was decided and nothing else."""

import csv
import io
import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from annotator import Review
from annotator.collection import ReadOptions
from annotator.errors import InputError
from annotator.formats.files import read_collection
from annotator.formats.registry import WRITERS
from annotator.review.steps import Decide, Exclude, Move, Rename
from tests.reviewing import after, result, write_collection

WRITER = {".csv": "csv", ".tsv": "csv", ".jsonl": "jsonl", ".json": "label-studio"}


def decided(collection, steps):
    """`a+x` and `a-x` give and take a tag, `a>test` moves, `a!` excludes and `x=y` renames."""
    made = []
    for step in filter(None, steps.split("&")):
        left, sign, right = step.partition(next(one for one in step if one in "+->!="))
        kinds = {"=": Rename(left, right), "!": Exclude([(left, True)]), ">": Move([(left, right)])}
        made.append(kinds.get(sign) or Decide([(left, right, sign == "+")]))
    return after(collection, *made)


@pytest.fixture
def export(make):
    def run(content, steps, name="t.csv", format=None, **options):
        path = make({name: content})
        collection = read_collection(path, ReadOptions(**options))
        is_one_hot = path.suffix == ".csv" and not collection.origin.tag_field
        format = format or ("one-hot" if is_one_hot else WRITER[path.suffix])
        write_collection(decided(collection, steps), format, path, overwrite=True)
        return path.read_bytes() if isinstance(content, bytes) else path.read_bytes().decode()

    return run


# The file, the decisions, and then each piece of it that changes with what it becomes.
TABLES = {
    "other columns": (
        "image,licence,tags,photographer\na,CC0,sky;sea,\"Doe, J\"\nb,,'=x,007\n",
        "a-sky&a+=x",
        *("sky;sea", "sea;=x"),
    ),
    "title, comments and odd rows": (
        "\ufeffPhotos\r\n\r\nimage;tags\r\n# new\r\na.jpg;y, x\r\n;z\r\n;\r\nb.jpg;x\r\nTotal;2",
        "b.jpg+w",
        *("b.jpg;x", "b.jpg;x, w"),
    ),
    "no final newline": ("image,tags\ra,x\rb,y", "b!", "\rb,y", ""),
    "all quoted": ('"image","tags"\n"a","x|y"\n"b",""\n', "b+x&a-x", "x|y", "y", '""', '"x"'),
    "quotes by need": ('image,tags\na,"x,y"\nb,x\n', "a-x&b+z", '"x,y"', "y", "b,x", 'b,"x,z"'),
    "padded": ('image , tags\na , "x ; y" \nb , x\n', "a+z&b+z", 'y"', 'y ; z"', ", x", ", x ; z"),
    "unquoted": ("image,tags,split\na,u,v,test\n", "a+z", "u,v", "u,v,z"),
    "lines in a cell": ('id,n,tags\r\na,"1\n2",x;y\r\nb,,y\r\n', "a-y", "x;y", "x"),
    "short row": ("image,tags,note\na\nb,u,v\n", "a+u", "a\n", "a,u\n"),
    "no header": ("\ufeffa.jpg,x;y\nb.jpg,u\n", "a.jpg!", "a.jpg,x;y\n", ""),
    "spaces": ("id,tags\na,haze primary\nb,clear\n", "b+water", "clear", "clear water"),
    "one tag each": ("file,label\na,x\nb,y\n", "a+y", "a,x", "a,x;y"),
    "formula": ("image,tags\na,x\nb,\n", "b+@y", "b,", "b,'@y"),
    "merged spellings": ("image,tags\na,Cat;x\nb,cat\nc,cat\n", "a-x", "Cat;x", "Cat"),
    "letter case": ("image,tags\na,CAT;x\nb,cat\nc,cat\n", "cat=Cat", "CAT", "Cat", "cat", "Cat"),
    "rename": ("image,tags\na,z;red;b\nb,red;warm\n", "red=warm", "z;red", "z;warm", "red;", ""),
    "name spelling": ("image,tags\n.\\p\\a.JPG ,x\n", ".\\p\\a.JPG+y", ",x", ",x;y"),
    "JSON list": ('id,tags\na,"[""y"",""x""]"\nb,[]\n', "b+x&b+y", "b,[]", 'b,"[""x"",""y""]"'),
    "Python list": ("id,tags\na,\"['y', 'x']\"\nb,\n", "b+x;y", "b,", "b,['x;y']"),
    "NumPy list": ("id,tags\na,['y' 'x']\n", "a+z", "'x'", "'x' 'z'"),
    "tuple": ("id,tags\na,\"('y', 'x')\"\n", "a-x", ", 'x')", ",)"),
    "bare list": ('id,tags\na,"[y, x]"\n', "a+z", "x]", "x, z]"),
    "object": ("id,tags\na,\"{'y': 1, 'x': 0}\"\n", "a+x&a+z&a-y",
               *("1, 'x': 0", "0, 'x': 1, 'z': 1")),
    "series": (
        "image,Tag 1,Tag 2\na,u,v\nb,u,\n",
        "a+z&b+v",
        *("Tag 2", "Tag 2,Tag 3", "a,u,v", "a,u,v,z", "b,u,", "b,u,v,"),
    ),
    "pairs": (
        "image,tag,by,size\na,x,p,9\nb,x,p,8\na,y,q,9\nc,y,q,7\nc,x,q,7\n",
        "a+z&b-x&c-y",
        *("a,y,q,9\n", "a,y,q,9\na,z,,9\n", "b,x,p", "b,,", "c,y,q,7\n", ""),
    ),
    "pairs renamed": ("image,tag,by\na,x,p\na,y,q\nb,x,r\n", "x=z", ",x,", ",z,"),
    "confidence": (
        "ImageID,LabelName,Confidence\na,x,1\na,y,0\nb,y,1\nb,z,1\n",
        "a+y&b-y&b+x",
        *("a,y,0", "a,y,1", "b,y,1", "b,y,0", "b,z,1\n", "b,z,1\nb,x,1\n"),
    ),
    "flags": (
        "file,w,x,y\na,64,TRUE,no\nb,80,FALSE,yes\nc,9,NA,no\n",
        "a+y&b+x&b-y",
        *("TRUE,no", "TRUE,yes", "FALSE,yes", "TRUE,no"),
    ),
    "new flag": (
        "file,x\na.jpg,1.0\nfile,x\nb.jpg,0.0\n",
        "b.jpg+y",
        *("file,x", "file,x,y", "a.jpg,1.0", "a.jpg,1.0,0.0", "b.jpg,0.0", "b.jpg,0.0,1.0"),
    ),
    "crosses": ("file,p,q\na,x,\nb,x,x\n", "a-p&a+q", "a,x,", "a,,x"),
    "flag renamed": ("file,red,green\na,1,0\nb,0,1\n", "red=warm", "red", "warm"),
    "Roboflow": (
        "filename, x, Unlabeled\na, 1, 0\nb, 0, 1\n",
        "b+x",
        *("b, 0, 1", "b, 1, 0"),
    ),
    "split words": ("id,tags,Set\na,x,Train\nb,x,Val\nc,x,\n", "a>validation&b>test",
                    *("b,x,Val", "b,x,Test", "Train", "Val")),
    "split flag": ("id,tags,is_valid\na,x,False\nb,x,True\n", "a>test", "False", "True"),
    "new split": ("Image,Tags\na,x\nb,y\n", "a>test&b>train",
                  *("Tags", "Tags,Split", "a,x", "a,x,test", "b,y", "b,y,train")),
    "back again": ("n,image,tags,split\n1,a,x|y,TRAIN\n\n", "b+x&b+y",
                   *("TRAIN\n", "TRAIN\n,b,x|y,TRAIN\n")),
    "Label Studio": (
        "annotation_id,annotator,image,what\n1,1,a.jpg,sky\n2,1,b.jpg,sea\n",
        "a.jpg+sea",
        *("a.jpg,sky", 'a.jpg,"{""choices"": [""sky"", ""sea""]}"'),
    ),
}  # fmt: skip
CHOICES = '{"from_name": "q", "to_name": "i", "type": "choices", "value": {"choices": ["x", "y"]}}'
BOX = (
    '{"from_name": "b", "type": "rectanglelabels", "value": {"x": 1.50, "rectanglelabels": ["z"]}}'
)
TASKS = (
    f'[{{"id": 1, "data": {{"img": "a.jpg"}}, "annotations": [{{"result": [{BOX}, {CHOICES}]}},'
    ' {"was_cancelled": true, "result": [{"value": {"choices": ["y"]}}]}]},\n'
    ' {"id": 2, "data": {"img": "b.jpg"}, "annotations": [], "predictions": [1.0]}]'
)
JSON_FILES = {
    "lists.jsonl": (
        '{"file_name":"a","w":1.50,"tags":["\\u00e9","x"]}\r\n\r\n{"file_name":"b"}',
        "a-x&b+ü&b+x",
        *(',"x"', "", '"b"', '"b","tags":["x","\\u00fc"]'),
    ),
    "text.jsonl": ('{"id": "a", "tags": "é, x"}\n', "a+ü&b+x",
                   *('x"}\n', 'x, ü"}\n{"id": "b", "tags": "x"}\n')),
    "names.jsonl": ('{"id": "a", "labels": [{"name": "x", "p": 1}, {"name": "y"}]}', "a-y&a+z&a+w",
                    *('{"name": "y"}', '{"name": "w"}, {"name": "z"}')),
    "numbers.jsonl": ('{"id": "a", "labels": [3, 5]}', "a+7", "5", "5, 7"),
    "flags.jsonl": ('{"id": "a", "x": true, "y": false}\n{"id": "b", "x": false, "y": true}\n',
                    "a+z&a>test&b>train",
                    *("false}", 'false, "z": true, "split": "test"}',
                      '"y": true}', '"y": true, "z": false, "split": "train"}')),
    "indented.json": (
        json.dumps({"v": 1, "all": [{"id": "a", "tags": ["x"]}, {"id": "b"}]}, indent=1),
        "a+y&b!",
        *('"x"', '"x",\n    "y"', ',\n  {\n   "id": "b"\n  }', ""),
    ),
    "choices.json": (TASKS, "a.jpg-y&a.jpg+w&a.jpg+v", '"x", "y"', '"x", "v", "w"'),
    "region.json": (TASKS, "a.jpg-z", '["z"]', "[]"),
    "no choices.json": (TASKS, "a.jpg-x&a.jpg-y", f", {CHOICES}", ""),
    "unanswered.json": (TASKS, "b.jpg+x&b.jpg+y", "[], ", f'[{{"result": [{CHOICES}]}}], '),
    "moved.json": (TASKS, "a.jpg>test&b.jpg!", '"a.jpg"', '"a.jpg", "split": "test"',
                   *(TASKS[TASKS.index(",\n") : -1], "")),
    "back again.json": (
        '[{"data":{"image":"a"},"annotations":[{"result":[{"value":{"choices":["x"]}}]}]}]',
        "b-x&a>test&b>train",
        *('"a"}', '"a","split":"test"}', "]}]}]",
          ']}]},{"data":{"image":"b","split":"train"},"annotations":[]}]'),
    ),
    "taxonomy.json": (
        '{"data": {"image": "a"}, "annotations": [{"result": [{"type": "taxonomy", '
        '"value": {"taxonomy": [["x", "y"], ["z"]]}}]}]}',
        "a-z&a+v&a+w",
        *('["z"]', '["v"], ["w"]'),
    ),
}  # fmt: skip
CASES = {f"{name}.csv": case for name, case in TABLES.items()} | JSON_FILES


@pytest.mark.parametrize("name", CASES)
def test_only_what_was_decided_changes(name, export, tmp_path):
    text, steps, *changes = CASES[name]
    assert export(text, "", name) == text
    expected = text
    for old, new in zip(changes[::2], changes[1::2], strict=True):
        assert old in expected
        expected = expected.replace(old, new)
    field = read_collection(tmp_path / name).origin.tag_field
    assert export(text, steps, name) == expected
    assert read_collection(tmp_path / name).origin.tag_field == field


def test_with_no_decisions_the_file_is_not_written(read_csv):
    collection = read_csv("image,tags,split\na,Cat; cat,val\nb,cat,\n")
    before = collection.source.stat()
    write_collection(collection, "csv", collection.source, overwrite=True)
    now = collection.source.stat()
    assert (now.st_ino, now.st_mtime_ns) == (before.st_ino, before.st_mtime_ns)


@pytest.mark.parametrize(
    ("encoding", "mark", "option"),
    [("cp1252", "", "cp1252"), ("utf-16-be", "\ufeff", "utf-16"), ("utf-8", "", "utf-8-sig")],
)
def test_the_encoding_stays(encoding, mark, option, export):
    text = f"{mark}image,tags\na,é"
    assert export(text.encode(encoding), "a+ü", encoding=option) == f"{text};ü".encode(encoding)


def test_a_new_tag_goes_to_the_column_that_it_is_usually_in(export):
    text = "id,colour,thing\na,red;blue,car\nb,,bus\n"
    assert export(text, "b+car", tags_column="colour,thing") == text.replace("bus", "bus;car")


def test_a_row_that_is_added_after_reading_stays_with_its_tag(read_csv):
    review = Review(read_csv("file,red,x\na,1,0\nb,1,1\n").source)
    review.rename("red", "warm")
    (source := review.collection.source).write_text("file,red,x\na,1,0\nb,1,1\nc,1,1\n")
    review.export("one-hot", source, overwrite=True)
    assert source.read_text() == "file,red,x,warm\na,0,0,1\nb,0,1,1\nc,1,1,0\n"


def test_pairs_keep_the_order_that_feature_files_follow(export, make):
    make({"features/f.npz": "features"})
    assert export("image,tag\na,x\nb,x\na,y\n", "a-x") == "image,tag\na,\nb,x\na,y\n"


@pytest.mark.parametrize(
    ("text", "steps", "options", "cause"),
    [
        (b"image,tags\na,x|y\n", "a+p|q", {}, r"'p\|q' holds '\|'"),
        (b"id,tags\na,x y\n", "a+blue sky", {}, "holds a space"),
        (b"image,tags\na,x\n", "a+日本", {"encoding": "cp1252"}, "cp1252 has no way to write"),
        (
            b"image,tags\na,x y;z\nb,x\nc,y\n",
            "a-z",
            {},
            "guessed. Open it with --tag-separator ';'",
        ),
        (b"image,tags\na,x\n", "a!", {}, "could not be read again"),
        (b"a.jpg,1,0\nb.jpg,0,1\n", "a.jpg+y", {}, "no header"),
        (b"file,x,y\na,1,0\n", "a+is_valid", {}, "would be read back"),
        (b'id,tags\na,"[{""x"": 1, ""polygonlabels"": [""p""]}]"', "a+q", {}, "no region"),
    ],
)
def test_what_cannot_be_written_is_refused(text, steps, options, cause, export, tmp_path):
    with pytest.raises(InputError, match=cause):
        export(text, steps, **options)
    assert [one.read_bytes() for one in tmp_path.iterdir()] == [text]


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("image,tags,is_valid\na,x,0\nb,u,1\n", {}),
        ("image,tags,split\na,x,train\nb,x,test\n", {"split_column": "none"}),
    ],
)
def test_a_move_that_cannot_be_written_is_told(text, options, export, said):
    assert export(text, "a>validation&a+y", **options) == text.replace("a,x", "a,x;y")
    assert "split of 1 image unwritten" in said[0]


def test_a_plain_table_changes_layout(export, said):
    text, flags = "\ufeffimage,tags\r\na,x;y\r\nb,y\r\n", "\ufeffimage,x,y\r\na,1,1\r\nb,0,1\r\n"
    assert export(text, "", format="one-hot") == flags
    assert export(flags, "", format="csv") == text
    assert not said


@pytest.mark.parametrize(
    ("text", "loss"),
    [
        ("image,tags,by\na,x,me\n", "its column 'by'"),
        ("# mine\nimage,tags\na,x\n", "comments"),
        ("image\ttags\na\tx\n", "delimiter"),
    ],
)
def test_a_layout_is_kept_where_another_would_lose_something(text, loss, export, said):
    assert export(text, "a+y", format="one-hot") == text.replace("x", "x;y")
    assert loss in said[0]


COCO = '{"images":[{"id":1,"file_name":"a"}],"categories":[{"id":1,"name":"x"}],"annotations":%s}'
ARFF = "@relation 'r: -C 1'\n@attribute x {0,1}\n@attribute f numeric\n@data\n1,2\n"


@pytest.mark.parametrize("format", ["csv", "label-studio"])
@pytest.mark.parametrize(
    ("files", "source"),
    [
        ({"c.json": COCO % '[{"image_id":1,"category_id":1}]'}, ""),
        ({"t.jsonl": '{"image": "a", "tags": ["x"]}'}, "t.jsonl"),
        ({"t.json": '{"a.jpg": ["x"]}'}, "t.json"),
        ({"s-test.arff": ARFF, "s-train.arff": ARFF}, "s-train.arff"),
        ({"a.txt": "x", "a.jpg": None}, ""),
    ],
)
def test_another_kind_of_source_is_not_replaced(files, source, format, make, tmp_path):
    out = make(files)
    with pytest.raises(InputError, match="Name another file"):
        write_collection(read_collection(tmp_path / source), format, out, overwrite=True)
    assert out.read_text() == next(iter(files.values()))


def test_a_folder_with_a_tag_file_for_each_split(make, tmp_path, said):
    text = "filename, x, y\na.jpg, 1, 0\nb.jpg, 0, 1\n"
    train, valid = (make({f"{split}/_classes.csv": text}) for split in ("train", "valid"))
    wanted = decided(read_collection(tmp_path), "train/a.jpg+y&valid/a.jpg>train&train/c.jpg+x")
    write_collection(wanted, "one-hot", train, overwrite=True)
    assert train.read_text() == "filename, x, y\na.jpg, 1, 1\nb.jpg, 0, 1\nc.jpg, 1, 0\n"
    assert valid.read_text() == text
    assert "1 image belong in other tag files" in said[0]
    wanted = decided(read_collection(tmp_path), "valid/a.jpg>train")
    write_collection(wanted, "one-hot", tmp_path, overwrite=True)
    moved = "filename, x, y, split\na.jpg, 1, 0, train\nb.jpg, 0, 1, validation\n"
    assert valid.read_text() == moved


def test_the_source_is_recognised_through_a_link(read_csv, tmp_path):
    collection = read_csv("image,tags,by\na,x,me\n")
    (link := tmp_path / "link.csv").symlink_to(collection.source)
    write_collection(decided(collection, "a+y"), "csv", link, overwrite=True)
    assert link.is_symlink()
    assert collection.source.read_text() == "image,tags,by\na,x;y,me\n"


@pytest.mark.parametrize("format", ["csv", "one-hot", "jsonl", "label-studio"])
def test_our_own_exports_can_be_updated(format, read_csv, tmp_path):
    collection = read_csv("image,tags,split\na,x,train\nb,,test\nc,x;y,train\n")
    write_collection(collection, format, out := tmp_path / f"out{WRITERS[format].suffix}")
    steps = "a>validation&b+x&c+z&d+y"
    write_collection(decided(read_collection(out), steps), format, out, overwrite=True)
    write_collection(decided(collection, steps), format, anew := out.with_stem("anew"))
    assert state(read_collection(out)) == state(read_collection(anew))


def state(collection):
    return {
        image: (set(collection.tags_of(row)), collection.split_of(row))
        for row, image in enumerate(collection.images)
    }


TAGS = ["sky", "blue sea", "é", "007", "1.50", "@me", "it's", 'a "b"']
NAMES = ["a.jpg", "b c.jpg", "p\\d.JPG", "e.jpg"]
STEP = st.one_of(
    st.tuples(st.sampled_from(NAMES), st.sampled_from("+-"), st.sampled_from([*TAGS, "new"])),
    st.tuples(st.sampled_from(TAGS), st.just("="), st.sampled_from([*TAGS, "new"])),
    st.tuples(st.sampled_from(NAMES[:2]), st.just(">"), st.sampled_from(["test", "validation"])),
).map("".join)
TAG_LIST = st.lists(st.sampled_from(TAGS), max_size=3, unique=True)
CELL_FORMS = {"; ": "; ".join, "|": "|".join, ",": ",".join, "json": json.dumps, "python": repr}


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    tag_lists=st.lists(TAG_LIST, min_size=3, max_size=3),
    layout=st.sampled_from([*CELL_FORMS, "pairs", "series", "1/0", "Yes/No"]),
    delimiter=st.sampled_from(",;\t"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    end=st.sampled_from(["\n", "\r\n"]),
    start=st.sampled_from(["", "\ufeff", "My photos\n\n"]),
    is_ended=st.booleans(),
    steps=st.lists(STEP, max_size=4),
    excludes=st.booleans(),
)  # fmt: skip
def test_any_edits_in_any_dialect(
    make, tag_lists, layout, delimiter, quoting, end, start, is_ended, steps, excludes
):
    def cells(tags):
        if layout in CELL_FORMS:
            return [[CELL_FORMS[layout](tags)]]
        if layout == "pairs":
            return [[tag] for tag in tags or [""]]
        if layout == "series":
            return [[*tags, "", "", ""][:3]]
        return [[layout.split("/")[tag not in tags] for tag in [*TAGS, "p", "q"]]]

    def line(row):
        csv.writer(text := io.StringIO(), delimiter=delimiter, quoting=quoting).writerow(row)
        return text.getvalue()[:-2] + end

    names = {"pairs": ["tag"], "series": ["tag1", "tag2", "tag3"]}.get(layout, ["tags"])
    names = [*TAGS, "p", "q"] if "/" in layout else names
    images = {"z.jpg": ["p", "q"], **dict(zip(NAMES, tag_lists, strict=False))}
    lines = {
        image: [line([image, f'by "{image}", ok', *row, "Train"]) for row in cells(tags)]
        for image, tags in images.items()
    }
    text = start + line(["image", "credit", *names, "split"])
    text += "".join(one for some in lines.values() for one in some)
    path = make({"t.csv": text if is_ended else text.removesuffix(end)})
    before = read_collection(path)
    assert state(before) == {image: (set(tags), "train") for image, tags in images.items()}

    wanted = decided(before, "&".join([*steps, *[f"{NAMES[2]}!"] * excludes]))
    write_collection(wanted, "one-hot" if "/" in layout else "csv", path, overwrite=True)
    wanted = result(wanted)
    assert state(read_collection(path)) == state(wanted)
    written = path.read_bytes().decode()
    assert written.startswith(start + line(["image", "credit"]).removesuffix(end))
    assert written.endswith(end) == is_ended
    for image in state(before).keys() & state(wanted).keys():
        assert line([image, f'by "{image}", ok']).removesuffix(end) in written
        if state(before)[image] == state(wanted)[image]:
            assert all(one.removesuffix(end) in written for one in lines[image])
