import json

import openpyxl
import pyarrow as pa
import pytest
from pyarrow import parquet

from annotator.collection import ReadOptions
from annotator.errors import InputError
from annotator.formats.files import read_collection


def lines(*objects):
    return "".join(json.dumps(one) + "\n" for one in objects)


def test_workbook_with_a_cover_sheet_title_and_typed_cells(tmp_path, tags_by_image):
    book = openpyxl.Workbook()
    book.active.append(["Read me", "first"])
    sheet = book.create_sheet("Data")
    for row in (["My photos"], [], ["Image", "Tags"], [1, 7], [2.0, "=1+1"], ["c", "NA;2024"]):
        sheet.append(row)
    sheet["B4"].number_format = "000"
    book.save(path := tmp_path / "t.xlsx")
    assert tags_by_image(read_collection(path)) == {
        "1": {"007"},
        "2": {"=1+1"},
        "c": {"NA", "2024"},
    }
    with pytest.raises(InputError, match="Its sheets are 'Sheet', 'Data'"):
        read_collection(path, ReadOptions(sheet="Other"))


def test_parquet_lists_and_flags(tmp_path, tags_by_image):
    lists = {"image": ["a", "b"], "tags": [["a;b", "blue sky"], None]}
    flags = {"image": ["a", "b"], "a;b": [True, False], "blue sky": [1.0, None]}
    for table in (lists, flags):
        parquet.write_table(pa.table(table), path := tmp_path / "t.parquet")
        assert tags_by_image(read_collection(path)) == {"a": {"a;b", "blue sky"}, "b": set()}


def test_hugging_face_parquet_names_its_label_numbers(tmp_path, tags_by_image):
    features = {"labels": {"feature": {"names": ["cat", "dog"], "_type": "ClassLabel"}}}
    table = pa.table({"image": [{"bytes": b"pixels", "path": "a.jpg"}], "labels": [[1]]})
    table = table.replace_schema_metadata(
        {"huggingface": json.dumps({"info": {"features": features}})}
    )
    parquet.write_table(table, path := tmp_path / "t.parquet")
    assert tags_by_image(read_collection(path)) == {"a.jpg": {"dog"}}


def test_json_lines_whose_tags_first_appear_late(make):
    untagged = [{"file_name": f"{n}.jpg"} for n in range(1500)]
    path = make({"m.jsonl": lines(*untagged, {"file_name": "z.jpg", "labels": ["x y", 7]})})
    assert read_collection(path).tags == ("7", "x y")


@pytest.mark.parametrize(
    "document",
    [
        [{"image": "a.jpg", "tags": ["cat", "dog"]}],
        {"a.jpg": ["cat", "dog"]},
        {"version": 1, "items": [{"file_name": "a.jpg", "objects": {"category": ["cat", "dog"]}}]},
        [
            {
                "image": "a.jpg",
                "id": 1,
                "pet": {"choices": ["cat", "dog"]},
                "annotator": 1,
                "annotation_id": 4,
            }
        ],
    ],
)
def test_json_tables(document, make, tags_by_image):
    path = make({"t.json": json.dumps(document)})
    assert tags_by_image(read_collection(path)) == {"a.jpg": {"cat", "dog"}}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.xlsx", "image,tags", "not a readable xlsx"),
        ("t.parquet", "image,tags", "not a readable Parquet"),
        ("t.jsonl", '{"image": "a"}\n{"image": ', "line 2, column 10"),
        ("t.jsonl", '{"image": "a"}\n7', "line 2: expected an object"),
        ("t.json", '{"version": 1}', "not COCO"),
        ("t.xls", "x", "Save it as xlsx"),
    ],
)
def test_damaged_files(name, content, message, make):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read_collection(make({name: content}))
