"""A .txt file of tags beside each image, as image-generation tools keep them."""

import re
from pathlib import Path

from annotator.collection import Collection
from annotator.errors import InputError
from annotator.formats import sidecars
from annotator.formats.builder import Builder
from annotator.formats.exporting import Export, tag_lists
from annotator.formats.format import Format, Writer
from annotator.formats.tables import cells
from annotator.formats.text import read_text
from annotator.utils.progress import track

_YOLO_BOX = re.compile(r"\d+( +[01]?\.\d+(e-\d+)?){4,}")


def read(path: Path, into: Builder) -> None:
    contents = []
    for pair in track(sidecars.pairs(path, ".txt", into), "Reading sidecars"):
        texts = []
        try:
            for file in pair.sidecars:
                texts.append(read_text(file, into.options.encoding).strip())
        except (InputError, OSError) as error:
            sidecars.read_failed(pair, file, error, into)
            continue
        row = into.add(pair.name, (), pair.split, pair.location)
        for text in texts:
            if (tags := cells.parse_list(text)) is not None:
                into.tag(row, tags)
            elif _YOLO_BOX.match(text):
                raise InputError(
                    f"{pair.sidecars[0]}: holds YOLO boxes, not tags. "
                    "Export the data set as COCO or Pascal VOC instead."
                )
            else:
                contents.append((row, text.splitlines()))
    lines = dict.fromkeys(line for _, some in contents for line in some).keys()
    if into.options.tag_separator is not None:
        separator = cells.separator_named(into.options.tag_separator)
    else:
        one_a_line = any(len(some) > 1 for _, some in contents)
        separator = cells.choose_separator(lines, ",", 1 if one_a_line else 0.5)
        if not one_a_line and (sentence := cells.describe_separator(separator, lines)):
            into.note(sentence.replace("ach cell", "ach line"))
    for row, some in contents:
        into.tag(row, (tag.strip() for line in some for tag in cells.split_text(line, separator)))


def write(collection: Collection, out: Path) -> Export:
    places = sidecars.places(collection, out)
    shared = sidecars.shared_stems(places)
    files, targets = [], []
    for place, text in zip(places, cells.join_tags(tag_lists(collection), ", "), strict=True):
        long, short = sidecars.spellings(place, ".txt")
        existing = [one for one in dict.fromkeys((long, short)) if one.is_file()]
        own = [long] if place in shared else existing or [short]
        targets.append(own[0])
        if text or existing or not place.is_file():
            files += [(one, f"{text}\n".lstrip("\n").encode()) for one in own]
    return [*files, sidecars.manifest(collection, out, ".txt", targets)]


FORMAT = Format(
    "txt",
    "A .txt file of tags beside each image.",
    read,
    writers=(Writer("txt", write, "", "A folder with a .txt file of tags for each image."),),
)
