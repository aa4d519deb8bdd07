import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from annotator.errors import InputError
from annotator.formats.files import read_collection
from annotator.utils import limits

ENTITIES = '<!DOCTYPE a [<!ENTITY a "ha"><!ENTITY b "&a;&a;&a;">]>'
SAMPLES = {
    "t.csv": "image,tags,split\na.jpg,\"sky;sea\",train\nb.jpg,['x'],test\n",
    "h.csv": "image;cat;dog\na.jpg;1;0\nb.jpg;0;1\n",
    "t.arff": "@relation 'x -C 1'\n@attribute a {0,1}\n@attribute b real\n@data\n1,2\n{0 1}\n",
    "t.xml": "<annotation><filename>a</filename><object><name>x</name></object></annotation>",
    "t.jsonl": '{"image": "a", "tags": ["x"]}\n{"image": "b", "tags": "y"}\n',
}
KEYS = """images annotations categories id name file_name image_id category_id data result value
    choices image tags predictions split segments_info path"""
JSON = st.recursive(
    st.sampled_from([None, True, 1, 0.5, "", "a.jpg", "x\0", "\ud800"]),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS.split()), inner)
    ),
    max_leaves=6,
)
DOCUMENTS = [
    {
        "images": [{"id": 1, "file_name": "a"}],
        "categories": [{"id": 1, "name": "x"}],
        "annotations": [{"image_id": 1, "category_id": 1}],
    },
    [{"data": {"image": "a"}, "annotations": [{"result": [{"value": {"choices": ["x"]}}]}]}],
    [{"image": "a", "tags": ["x"], "split": "test"}],
]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.xml", f"{ENTITIES}<annotation>&b;</annotation>", "entities"),
        ("a.xml", "<a>" * 101 + "</a>" * 101, "100 levels of nesting"),
        ("a.json", "[" * 101 + "]" * 101, "100 levels of nesting"),
        ("a.json", "[" * 10**6, "100 levels of nesting"),
        ("a.csv", f"image,tags\na,{'x' * 1001}", "1,000 characters a tag"),
        ("a.csv", "image,tags\na," + ";".join(map(str, range(100_001))), "100,000 different tags"),
        ("a.csv", "x" * (limits.LINE_CHARACTERS + 1), "characters a line"),
        ("a.csv", "image,tags\n" + "a\n" * (limits.ROWS + 1), "10,000,000 rows"),
    ],
    ids=lambda value: value[:24],
)
def test_input_past_a_limit_is_refused(name, content, message, make):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read_collection(make({name: content}))


@pytest.mark.parametrize(
    ("name", "content", "tags"),
    [
        ("a.xml", SAMPLES["t.xml"].replace("<object>", "<a>" * 99 + "</a>" * 99 + "<object>"), 1),
        ("a.json", '[{"image": "a", "tags": ' + "[" * 98 + '"x"' + "]" * 98 + "}]", 1),
        ("a.csv", f"image,tags\na,{'x' * 1000}", 1),
        ("a.csv", "image,tags\na," + "\nb,".join(f"t{n}" for n in range(limits.TAGS)), limits.TAGS),
        ("a.csv", "image,tags,note\n" + "a,x,".ljust(limits.LINE_CHARACTERS, "n"), 1),
    ],
    ids=["XML nesting", "JSON nesting", "tag length", "tags", "line length"],
)
def test_input_at_a_limit_is_read(name, content, tags, make):
    assert len(read_collection(make({name: content})).tags) == tags


@pytest.mark.parametrize(("limit", "most"), [("ROWS", 3), ("TAG_FILE_BYTES", 23)])
def test_rows_and_bytes_are_read_up_to_their_limits(limit, most, make, monkeypatch):
    monkeypatch.setattr(limits, limit, most)
    assert len(read_collection(make({"a.csv": "image,tags\na,x\nb,x\nc,x\n"}))) == 3
    with pytest.raises(InputError, match=f"past the limit of {most}"):
        read_collection(make({"a.csv": "image,tags\na,x\nb,x\nc,x\nd,x\n"}))


@pytest.mark.parametrize("name", SAMPLES)
def test_the_samples_that_are_edited_below_are_read(name, make):
    assert read_collection(make({name: SAMPLES[name]})).tags


@pytest.mark.parametrize("document", DOCUMENTS)
def test_the_documents_that_are_edited_below_are_read(document, make):
    assert read_collection(make({"t.json": json.dumps(document)})).tags == ("x",)


def test_a_huge_file_is_refused_by_its_size(tmp_path):
    with (path := tmp_path / "a.json").open("wb") as stream:
        stream.truncate(limits.DOCUMENT_BYTES + 1)
    with pytest.raises(InputError, match="bytes"):
        read_collection(path)


def check_read_or_refused(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    with suppress(InputError):
        collection = read_collection(path)
        assert collection.labels.shape == (len(set(collection.images)), len(set(collection.tags)))
        assert all(
            name.encode() and name == name.strip() for name in collection.images + collection.tags
        )
        assert collection.tag_counts.all()


@pytest.mark.parametrize("name", SAMPLES)
@settings(max_examples=150)
@given(st.data())
def test_edited_text_is_read_or_refused(name, tmp_path_factory, data):
    text = SAMPLES[name]
    for _ in range(data.draw(st.integers(1, 3))):
        start, length = data.draw(st.integers(0, len(text))), data.draw(st.integers(0, 9))
        text = (
            text[:start]
            + data.draw(st.text("\n\"',;{}[]<>%? 01a", max_size=3))
            + text[start + length :]
        )
    check_read_or_refused(tmp_path_factory.getbasetemp() / "edited" / name, text)


@settings(max_examples=200)
@given(st.sampled_from(DOCUMENTS), JSON, st.data())
def test_json_of_any_shape_is_read_or_refused(tmp_path_factory, document, replacement, data):
    def edited(node):
        if not isinstance(node, dict | list) or data.draw(st.integers(0, 4)) == 4:
            return replacement
        copy = node.copy()
        key = data.draw(st.sampled_from(list(node) if isinstance(node, dict) else range(len(node))))
        copy[key] = edited(node[key])
        return copy

    path = tmp_path_factory.getbasetemp() / "edited" / "t.json"
    check_read_or_refused(path, json.dumps(edited(document)))
