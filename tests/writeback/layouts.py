"""One small data set in every layout that can be written back."""

import csv
import io
import json

import openpyxl
import pyarrow as pa
from PIL import Image
from pyarrow import parquet

# Every split has a 1.png, and the first of the validation split is the first of the train split.
ROWS = [
    ("train", "1.png", ["cat", "dog"], 0),
    ("train", "2.png", ["cat"], 1),
    ("train", "3.png", ["dog"], 2),
    ("valid", "1.png", ["dog"], 0),
    ("valid", "4.png", ["cat", "owl"], 4),
    ("test", "1.png", ["cat"], 5),
    ("test", "5.png", ["dog", "owl"], 6),
]
TAGS = ["cat", "dog", "owl"]
FOLDERS = ["train", "valid", "test"]


def picture(number):
    Image.new("RGB", (8, 8), (number * 10, 0, 0)).save(stream := io.BytesIO(), "PNG")
    return stream.getvalue()


PICTURES = {f"{split}/{name}": picture(number) for split, name, _, number in ROWS}


def as_csv(rows, delimiter=","):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([rows[0], *(row.values() for row in rows)])
    return text.getvalue()


def as_lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def as_parquet(rows):
    parquet.write_table(pa.Table.from_pylist(rows), stream := io.BytesIO())
    return stream.getvalue()


def as_workbook(rows):
    book = openpyxl.Workbook()
    for row in [["Pets"], rows[0], *(row.values() for row in rows)]:
        book.active.append(list(row))
    book.save(stream := io.BytesIO())
    return stream.getvalue()


CELLS = {
    "text": lambda tags: [{"tags": ";".join(tags)}],
    "list": lambda tags: [{"labels": tags}],
    "long": lambda tags: [{"tag": tag} for tag in tags],
    "flags": lambda tags: [{tag: int(tag in tags) for tag in TAGS}],
    "booleans": lambda tags: [{tag: tag in tags for tag in TAGS}],
}


def records(cells, only=None, *, prefix=False, column=False):
    return [
        {"file_name": f"{split}/{name}" if prefix else name, **cell, "note": f"n{number}"}
        | ({"split": split} if column else {})
        for split, name, tags, number in ROWS
        if only in (None, split)
        for cell in CELLS[cells](tags)
    ]


def per_split(name, encode, cells, **more):
    return PICTURES | {name.format(one): encode(records(cells, one, **more)) for one in FOLDERS}


def one_table(name, encode, cells):
    return PICTURES | {name: encode(records(cells, prefix=True, column=True))}


def label_studio():
    tasks = []
    for split, name, tags, _ in ROWS:
        result = {"from_name": "pet", "type": "choices", "value": {"choices": tags}}
        data = {"image": f"{split}/{name}", "split": split}
        tasks.append({"data": data, "annotations": [{"result": [result]}]})
    return PICTURES | {"export.json": json.dumps(tasks, indent=1)}


LAYOUTS = {
    "roboflow": per_split("{}/_classes.csv", as_csv, "flags"),
    "metadata.csv": per_split("{}/metadata.csv", as_csv, "text"),
    "metadata.jsonl": per_split("{}/metadata.jsonl", as_lines, "list"),
    "long files": per_split("{}.csv", as_csv, "long"),
    "full names": per_split("{}.json", json.dumps, "list", prefix=True),
    "files and column": per_split("{}.csv", as_csv, "text", column=True),
    "workbooks": per_split("{}/tags.xlsx", as_workbook, "flags"),
    "shards": per_split("data/{}-00000-of-00001.parquet", as_parquet, "list", prefix=True),
    "flag shards": per_split("{}/tags.parquet", as_parquet, "booleans"),
    "root metadata": PICTURES | {"metadata.jsonl": as_lines(records("list", prefix=True))},
    "tsv": one_table("tags.tsv", lambda rows: as_csv(rows, "\t"), "long"),
    "jsonl": one_table("tags.jsonl", as_lines, "booleans"),
    "xlsx": one_table("tags.xlsx", as_workbook, "text"),
    "long xlsx": one_table("tags.xlsx", as_workbook, "long"),
    "long parquet": one_table("tags.parquet", as_parquet, "long"),
    "label studio": label_studio(),
    "txt": PICTURES | {f"{s}/{name[:-3]}txt": ", ".join(tags) for s, name, tags, _ in ROWS},
    "folders": {f"{s}/{tag}/{name}": picture(n) for s, name, tags, n in ROWS for tag in tags},
}


def lay_out(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def files_in(folder):
    files = (file for file in folder.rglob("*") if file.is_file())
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in files}


def contents(collection):
    """Names change when pictures move, so each image is told by its picture."""
    return sorted(
        (file.read_bytes(), collection.tags_of(row), collection.split_of(row) or "train")
        for row, file in enumerate(collection.files)
    )
