"""The files that Guillaumin et al. distribute for Corel-5k, ESP Game and IAPR TC-12."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from annotator.collection import TEST, TRAIN
from annotator.errors import InputError
from annotator.formats.datasets.vectors import SUFFIXES, read_vectors, vector_shape
from annotator.formats.format import Format
from annotator.formats.reading.builder import Builder
from annotator.formats.reading.text import read_lines
from annotator.wording import listing

_FILE = re.compile(r"(?P<set>.+)_(?P<split>train|test)_(?P<kind>.+)")


class _Descriptors(Mapping[str, np.ndarray]):
    """Descriptors by name. They run to gigabytes, so each is read only when asked for."""

    def __init__(self, files: dict[str, list[Path]], rows: np.ndarray) -> None:
        self._files, self._rows = files, rows

    def __getitem__(self, name: str) -> np.ndarray:
        return np.concatenate([read_vectors(file) for file in self._files[name]])[self._rows]

    def __contains__(self, name: object) -> bool:
        return name in self._files

    def __iter__(self) -> Iterator[str]:
        return iter(self._files)

    def __len__(self) -> int:
        return len(self._files)


def read(path: Path, into: Builder) -> None:
    name, files = _data_set(path, into.root)
    dictionary = into.root / f"{name}_dictionary.txt"
    words = _entries(dictionary, into)
    annotations = files.pop("annot")
    rows, sizes = [], {}
    for split in (one for one in (TRAIN, TEST) if one in annotations):
        images = _entries(into.root / f"{name}_{split}_list.txt", into)
        sizes[split] = len(images)
        if (columns := _checked_columns(annotations[split], len(images))) != len(words):
            raise InputError(
                f"{annotations[split]}: has {columns:,} tags a row, "
                f"but {dictionary.name} lists {len(words):,}."
            )
        into.part_split = split
        for image, row in zip(images, read_vectors(annotations[split]), strict=True):
            rows.append(into.add(image, (words[at] for at in np.flatnonzero(row))))
    complete = {}
    for kind, by_split in files.items():
        columns_of = {one: _checked_columns(by_split[one], sizes[one])
                      for one in sizes if one in by_split}  # fmt: skip
        if len(set(columns_of.values())) > 1:
            raise InputError(
                f"{by_split[TEST]}: its rows and {by_split[TRAIN].name}'s differ in length."
            )
        if len(columns_of) == len(sizes):
            complete[kind] = [by_split[split] for split in sizes]
    if partial := sorted(files.keys() - complete.keys()):
        into.note(f"Left out descriptors that cover only one split: {listing(partial, 15)}.")
    into.features = _Descriptors(complete, np.unique(rows, return_index=True)[1])


def _data_set(path: Path, folder: Path) -> tuple[str, dict[str, dict[str, Path]]]:
    """The set's name, and its vector files by kind and split."""
    sets: dict[str, dict[str, dict[str, Path]]] = {}
    for file in sorted(folder.glob("[!.]*")):
        if file.suffix.lower() in SUFFIXES and (match := _FILE.fullmatch(file.stem)):
            sets.setdefault(match["set"], {}).setdefault(match["kind"], {})[match["split"]] = file
    names = [name for name, files in sets.items() if "annot" in files]
    if path.is_file():
        names = sorted((one for one in names if path.name.startswith(f"{one}_")), key=len)[-1:]
    if not names:
        raise InputError(
            f"{path}: found no NAME_train_annot.hvecs or NAME_test_annot.hvecs for it."
        )
    if len(names) > 1:
        raise InputError(f"{path}: holds several data sets ({listing(names)}). Name a file of one.")
    return names[0], sets[names[0]]


def _entries(file: Path, into: Builder) -> list[str]:
    return [line.strip() for line in read_lines(file, into.options.encoding) if line.strip()]


def _checked_columns(file: Path, images: int) -> int:
    rows, columns = vector_shape(file)
    if rows != images:
        raise InputError(
            f"{file}: has {rows:,} rows, but its list names {images:,} images. "
            "One of the two files is cut off; fetch them again."
        )
    return columns


def _is_part(file: Path) -> bool:
    is_named = re.search(r"(_(train|test)_list\.txt|_dictionary\.txt|\.[hf]vecs?(32)?)$", file.name)
    return bool(is_named) and (file.suffix != ".txt" or any(file.parent.glob("*_annot.hvec*")))


FORMAT = Format(
    "tagprop",
    "TagProp's distribution.",
    read,
    claims=_is_part,
    part_suffixes=(".txt", ".hvec", ".hvecs"),
)
