"""CVAT for images: one XML file in which each image has tags and labelled shapes."""

from pathlib import Path

from annotator.errors import InputError
from annotator.formats.format import Format, Storage
from annotator.formats.reading.builder import Builder
from annotator.formats.reading.splits import split_named, split_within
from annotator.formats.reading.text import read_xml, xml_root
from annotator.images import walk
from annotator.wording import listing


def is_cvat(file: Path) -> bool:
    return file.suffix.lower() == ".xml" and xml_root(file) == "annotations"


def files_of(source: Path) -> list[Path]:
    files = (folder / name for folder, names in walk(source) for name in names)
    return [source] if source.is_file() else list(filter(is_cvat, files))


def read(path: Path, into: Builder) -> None:
    if path.is_file():
        return _read_file(path, into)
    if not (files := files_of(path)):
        raise InputError(f"{path}: holds no CVAT file.")
    into.note(f"Read {listing(file.relative_to(path).as_posix() for file in files)}.")
    for file in files:
        *folders, stem = file.relative_to(path).with_suffix("").parts
        into.part_folder = "/".join(folders)
        into.part_split = split_named(split_within("/".join([*folders, stem])))
        _read_file(file, into)
    return None


def _read_file(path: Path, into: Builder) -> None:
    root = read_xml(path, into.options.encoding)
    if root.find("track") is not None:
        raise InputError(
            f"{path}: this is CVAT for video, which names no images. Export as CVAT for images."
        )
    images = root.findall("image")
    if root.tag != "annotations" or not images:
        raise InputError(f"{path}: expected CVAT for images, with an <image> for each image.")

    def is_file(location: str) -> bool:
        return into.locator.is_path(f"{into.part_folder or '.'}/{location}")

    for number, image in enumerate(images, 1):
        if not (name := image.get("name", "").strip()):
            raise InputError(f"{path}: image {number} has no name.")
        subset = image.get("subset", "")
        # A project keeps the pictures of each subset in a folder of their own.
        places = (f"images/{subset}/{name}", f"{subset}/{name}") if subset else ()
        location = next((one for one in (*places, f"images/{name}") if is_file(one)), "")
        tags = [shape.get("label", "") for shape in image]
        row = into.add(name, tags, split_named(subset), location, subset and f"{subset}/{name}")
        into.has_boxes |= any(shape.tag != "tag" for shape in image)
        if into.trace:
            into.trace.add(number, row)
    if attributes := dict.fromkeys(one.get("name") for one in root.iterfind("image/*/attribute")):
        into.not_read(f"the labels' attributes ({listing(attributes)})")


FORMAT = Format(
    "cvat",
    "CVAT for images, as XML.",
    read,
    claims=is_cvat,
    storage=Storage.ELEMENTS,
    part_suffixes=(".xml",),
)
