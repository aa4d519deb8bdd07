"""Pascal VOC: one XML file an image, whose tags are the names of its objects."""

import re
from collections import defaultdict
from functools import cache
from pathlib import Path

from annotator.errors import InputError
from annotator.formats.builder import Builder
from annotator.formats.format import Format
from annotator.formats.splits import folder_splits, split_named
from annotator.formats.text import head, read_text, read_xml
from annotator.images import has_image_suffix, walk
from annotator.utils.progress import track

_LISTS = ("trainval", "train", "val", "test")  # a later list overrides an earlier one


def read(path: Path, into: Builder) -> None:
    tree = list(walk(path)) if path.is_dir() else [(path.parent, [path.name])]
    files = [folder / name for folder, names in tree for name in names]
    pictures: dict[str, list[Path]] = defaultdict(list)
    for file in files:
        if has_image_suffix(file.name) and not file.parent.name.startswith("Segmentation"):
            pictures[file.stem].append(file)
    annotations = [file for file in files if file.suffix.lower() == ".xml" or file == path]
    names = [file.relative_to(into.root).as_posix() for file in annotations]
    image_sets = cache(lambda folder: _image_sets(folder, into.options.encoding))
    for file, name, split in zip(
        track(annotations, "Reading annotations"), names, folder_splits(names), strict=True
    ):
        try:
            root = read_xml(file, into.options.encoding)
        except InputError as error:
            if len(annotations) == 1:
                raise
            into.skip(name, str(error).removeprefix(f"{file}").lstrip(":, "))
            continue
        if root.tag.rpartition("}")[2] != "annotation":
            into.skip(name, "not a Pascal VOC annotation")
            continue
        # Files get renamed while <filename> stays, so a picture named like the XML comes first.
        image = (root.findtext("{*}filename") or "").strip() or file.stem
        namesakes = pictures.get(file.stem, [])
        beside = [one for one in namesakes if one.parent == file.parent]
        location = ""
        if beside or len(namesakes) == 1:
            picture = (beside or namesakes)[0]
            location = picture.relative_to(into.root).as_posix()
            image = location if beside else picture.name
        elif split:
            image = f"{name.partition('/')[0]}/{image}"
        tags = [(one.text or "").strip() for one in root.iterfind("{*}object/{*}name")]
        into.add(image, tags, image_sets(file.parent.parent).get(file.stem, split), location)


def _image_sets(folder: Path, encoding: str | None) -> dict[str, str]:
    splits: dict[str, str] = {}
    for name in _LISTS:
        if (file := folder / "ImageSets" / "Main" / f"{name}.txt").is_file():
            lines = read_text(file, encoding).splitlines()
            splits |= dict.fromkeys(map(str.strip, lines), split_named(name))
    return splits


def is_voc(file: Path) -> bool:
    return bool(re.search(rb"<(\w+:)?annotation[\s>]", head(file)))


def is_mulan_labels(file: Path) -> bool:
    """The other XML file that stands for a collection."""
    return bool(re.search(rb"<(\w+:)?labels[\s>]", head(file))) and not is_voc(file)


def _is_xml(file: Path) -> bool:
    return file.suffix.lower() == ".xml" and not is_mulan_labels(file)


FORMAT = Format("voc", "Pascal VOC files.", read, claims=_is_xml)
