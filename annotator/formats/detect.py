"""Recognising a source's format from its path, and the tag files within a folder."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import filterfalse
from pathlib import Path
from typing import NamedTuple

from annotator.collection import Part, ReadOptions
from annotator.errors import InputError
from annotator.formats.datasets import arff, cvat, folders, json_document, tagprop, voc
from annotator.formats.datasets.cvat import is_cvat
from annotator.formats.datasets.voc import is_voc
from annotator.formats.format import Format
from annotator.formats.own_output import is_own_output
from annotator.formats.photos import json_sidecars, text_sidecars, xmp_sidecars
from annotator.formats.photos.xmp_sidecars import keywords_within
from annotator.formats.reading import left_out
from annotator.formats.reading.splits import split_named, split_within
from annotator.formats.reading.text import head
from annotator.formats.registry import BY_SUFFIX, READERS, reader_named
from annotator.formats.tables import delimited, parquet, xlsx
from annotator.formats.tables.open_images import is_class_names
from annotator.images import IMAGE_SUFFIXES, has_image_suffix, walk
from annotator.utils.camera_raw import RAW_SUFFIXES
from annotator.wording import listing, option

_ADVICE = {
    **dict.fromkeys((".xls", ".ods", ".numbers"), "Save it as xlsx or CSV"),
    **dict.fromkeys((".zip", ".gz", ".tar", ".tgz", ".rar", ".7z"), "Unpack it first"),
    **dict.fromkeys((".npy", ".npz"), "Name its tags, and give it as their features"),
    **dict.fromkeys((".xmp", *IMAGE_SUFFIXES, *RAW_SUFFIXES), "Name the folder that holds it"),
}
_USUAL_STEMS = re.compile(r"tags|metadata|_classes|_annotations.*|instances_.*", re.IGNORECASE)
_TAG_FILE_TEXT = re.compile(r"\.(jpe?g|png|tiff?|webp)\b|(\b|_)(image|file|fname|tag|label)", re.I)
_TAG_FILE_JSON = re.compile(
    r'"(images?|annotations|categories|predictions|file_?name|tags|labels)"\s*:|\.\w{3,4}"\s*:'
)
_DATED = re.compile(r"(?<!\d)(19|20)\d\d(\d{4})?(?!\d)|DCIM")
_JSON_OF_IMAGE = re.compile(rf"({'|'.join(map(re.escape, IMAGE_SUFFIXES))})[.(].*json$", re.I)
_DEPTH = 3
_PHOTOS_SAMPLED = 1_000
_SIDECARS_SAMPLED = 50


class Detected(NamedTuple):
    format: Format
    parts: Sequence[Part]
    note: str = ""
    is_certain: bool = True


def detect(source: Path, options: ReadOptions) -> Detected:
    wanted, encoding = reader_named(options), options.encoding
    if source.is_file():
        if wanted and not (wanted.suffixes or wanted.claims):
            raise InputError(f"{source}: the format '{wanted.name}' is a folder. Name the folder.")
        return Detected(wanted or _file_format(source), [Part(source)], _other_splits(source))
    if wanted and (wanted.claims or not wanted.suffixes):
        return Detected(wanted, [Part(source)])
    if (source / "tags.csv").is_file() and wanted in (None, delimited.FORMAT):
        return _from_tag_files(source, [source / "tags.csv"], wanted)
    tree = list(walk(source, _DEPTH))
    files = [folder / name for folder, names in tree for name in names
             if not has_image_suffix(name) and not name.startswith("~$")]  # fmt: skip
    sidecars = set(_json_sidecars(tree))
    tables = [file for file in files if file.suffix.lower() in BY_SUFFIX and file not in sidecars]
    if wanted:
        if tables := [file for file in tables if file.suffix.lower() in wanted.suffixes]:
            return _from_tag_files(
                source, [one for one in tables if _holds_tags(one, encoding)] or tables, wanted
            )
        raise InputError(f"{source}: holds no {wanted.name} file.")
    if any(re.search(r"_annot\.hvecs?$", file.name) and file.parent == source for file in files):
        return Detected(tagprop.FORMAT, [Part(source)])
    if likely := [one for one in tables if _holds_tags(one, encoding)]:
        return _from_tag_files(source, likely, wanted)
    found = _from_images(source)
    if tables and not (found and found.is_certain):
        if not (found and _are_unrelated(tables, tree, encoding)):
            return _from_tag_files(source, tables, wanted)
        if others := [file.name for file in tables if not is_own_output(head(file))]:
            note = f"Passed over {listing(others)}. To read tags from a file, name it."
            return found._replace(note=note)
    if found:
        return found
    raise InputError(
        f"{source}: found no tags and no pictures. Expected a tag file, .txt or .xmp sidecars, "
        f"or a folder of photos. {left_out.unreadable(tree)}".strip()
    )


def _other_splits(file: Path) -> str:
    """A note for a tag file that is one split of several."""
    word = split_within(file.stem)
    if not word or BY_SUFFIX.get(file.suffix.lower(), arff.FORMAT) is arff.FORMAT:
        return ""
    others = [
        name
        for name in next(walk(file.parent, 0), (file, []))[1]
        if name.endswith(file.suffix)
        and (other := split_within(Path(name).stem)) not in ("", word)
        and name.replace(other, word) == file.name
    ]
    if not others:
        return ""
    return f"Left out {listing(others)}. Name the folder to read the split that the files give."


def _json_sidecars(tree: left_out.Tree) -> list[Path]:
    """The JSON files that each describe one image. A lone `labels.json` may have a `labels.png`."""
    sure, likely = [], []
    for folder, names in tree:
        if documents := [name for name in names if name.lower().endswith(".json")]:
            stems = {name.rpartition(".")[0] for name in names if has_image_suffix(name)}
            album = "info.json" if any(map(_JSON_OF_IMAGE.search, documents)) else ""
            for name in documents:
                if _JSON_OF_IMAGE.search(name) or name == album:
                    sure.append(folder / name)
                elif name[:-5] in stems and not split_named(name[:-5]):
                    likely.append(folder / name)
    are_several = len(likely) > 1 or (likely and '"shapes"' in head(likely[0]))
    return sure + (likely if are_several else [])


def _file_format(file: Path) -> Format:
    suffix = file.suffix.lower()
    if suffix in _ADVICE:
        raise InputError(f"{file}: a {suffix} file is not a collection. {_ADVICE[suffix]}.")
    claimed = (one for one in READERS.values() if one.claims and one.claims(file))
    return next(claimed, BY_SUFFIX.get(suffix, delimited.FORMAT))


def _holds_tags(file: Path, encoding: str | None) -> bool:
    """Whether a file met in a folder is a tag file rather than something else kept there."""
    kind = BY_SUFFIX[file.suffix.lower()]
    if "submission" in file.name.lower() or file.stem in ("dataset_info", "dataset_infos"):
        return False
    is_fiftyone_schema = file.name == "metadata.json" and file.with_name("samples.json").is_file()
    if is_fiftyone_schema or is_class_names(file, encoding):
        return False
    if kind is json_document.FORMAT:
        return bool(_TAG_FILE_JSON.search(start := head(file, encoding))) and not is_own_output(
            start
        )
    if (
        kind not in (delimited.FORMAT, xlsx.FORMAT)
        or split_named(file.stem)
        or _USUAL_STEMS.fullmatch(file.stem)
    ):
        return True
    return bool(
        _TAG_FILE_TEXT.search(start := _text_at_start(file, encoding))
    ) and not is_own_output(start)


def _are_unrelated(tables: list[Path], tree: left_out.Tree, encoding: str | None) -> bool:
    """Whether the tables of a folder of pictures are results, or name none of the pictures."""
    stems = {name.rpartition(".")[0].lower() for _, names in tree for name in names
             if has_image_suffix(name)}  # fmt: skip
    for start in filterfalse(is_own_output, (_text_at_start(one, encoding) for one in tables)):
        cells = re.split(r'[,;|"\t\r\n/\\]', start.lower())
        if any(not stems.isdisjoint((one.strip(), *one.split())) for one in cells):
            return False
    return bool(stems)


def _text_at_start(file: Path, encoding: str | None) -> str:
    is_workbook = BY_SUFFIX[file.suffix.lower()] is xlsx.FORMAT
    return xlsx.first_rows(file) if is_workbook else head(file, encoding)


def _from_tag_files(source: Path, files: list[Path], wanted: Format | None) -> Detected:
    """One tag file, or one for each split or subfolder. Anything else is the user's to choose."""
    depth, every = min(len(file.parts) for file in files), files
    files = [file for file in files if len(file.parts) == depth]
    files = [file for file in files if _USUAL_STEMS.fullmatch(file.stem)] or files
    kinds = {BY_SUFFIX[file.suffix.lower()] for file in files}
    if kinds == {arff.FORMAT} and len({file.parent for file in files}) == 1:
        return Detected(arff.FORMAT, [Part(files[0].parent)])
    names = [file.relative_to(source).as_posix() for file in files]
    parts = [part_of(source, file, len(files) > 1) for file in files]
    splits = [part.split for part in parts]
    one_a_split = all(splits) and (len(set(splits)) == len(splits) or kinds == {parquet.FORMAT})
    if len(kinds) > 1 or not (one_a_split or len({file.name for file in files}) == 1):
        raise InputError(f"{source}: holds several tag files ({listing(names)}). Name one of them.")
    parts.sort(key=lambda part: ("", "train", "validation", "test").index(part.split))
    note = f"Read {listing(names)}."
    paths = [file.relative_to(source).as_posix() for file in sorted({*every} - {*files})]
    read = {split_named(split_within(name)) for name in names}
    if others := [one for one in paths if split_named(split_within(one)) not in {"", *read}]:
        note += f" Left out {listing(others)}, which may hold other splits."
    return Detected(wanted or kinds.pop(), parts, note)


def part_of(source: Path, file: Path, is_one_of_several: bool) -> Part:
    levels = file.relative_to(source).parts[:-1]
    word = next(filter(split_named, levels), "") or split_within(file.stem)
    # A folder with nothing but tag files in it, such as COCO's `annotations`, holds no images.
    apart = levels and re.fullmatch(r"annotations?|labels?|data", levels[-1], re.IGNORECASE)
    start = "/".join(levels[:-1] if apart and not _has_images(file.parent) else levels)
    if is_one_of_several and word and not start:
        # Splits may number their files alike, so each name keeps the folder of its split.
        own = (word, f"images/{word}", f"{word}_images")
        start = next((one for one in own if (source / one).is_dir()), "")
    return Part(file, start, split_named(word))


def _has_images(folder: Path) -> bool:
    return any(has_image_suffix(name) for _, names in walk(folder, 1) for name in names)


def _from_images(source: Path) -> Detected | None:
    """Tags kept with each image: in a file beside it, within it, or as its folder's name."""
    tree = list(walk(source))
    images = [folder / name for folder, names in tree for name in names if has_image_suffix(name)]
    stems = {one.lower() for image in images for one in (image.name, image.stem)}
    sidecars, annotations = Counter[str](), Counter[Format]()
    for folder, names in tree:
        for name in names:
            stem, _, suffix = name.lower().rpartition(".")
            if suffix == "xml" and not annotations[voc.FORMAT] and is_voc(folder / name):
                annotations[voc.FORMAT] = len(images) + 1
            elif suffix == "xml" and not annotations[voc.FORMAT] and is_cvat(folder / name):
                annotations[cvat.FORMAT] += 1
            elif suffix in ("txt", "xmp") and (stem in stems or not images):
                sidecars[f".{suffix}"] += 1
    whole = [Part(source)]
    by_folders = f"Use {option('input-format', 'folders')} to take folder names instead."
    if annotations[voc.FORMAT] or annotations[cvat.FORMAT]:
        return Detected(voc.FORMAT if annotations[voc.FORMAT] else cvat.FORMAT, whole)
    subfolders = {image.parent.relative_to(source).as_posix() for image in images} - {"."}
    if sidecars[".txt"] > sidecars[".xmp"]:
        note = f"Few images have a .txt file. {by_folders}"
        is_doubtful = len(subfolders) > 1 and 2 * sidecars[".txt"] < len(images)
        return Detected(text_sidecars.FORMAT, whole, note if is_doubtful else "")
    if sidecars[".xmp"]:
        return Detected(xmp_sidecars.FORMAT, whole)
    if not images:
        return None
    documents = _json_sidecars(tree)
    if any(map(json_sidecars.holds_tags, documents[:: len(documents) // _SIDECARS_SAMPLED + 1])):
        note = f"Read the .json file beside each image; {option('input-format')} picks another."
        return Detected(json_sidecars.FORMAT, whole, note)

    sample = images[:: len(images) // _PHOTOS_SAMPLED + 1]
    share = sum(bool(keywords_within(image)) for image in sample) / len(sample)
    if len(subfolders) < 2 or all(map(split_named, subfolders)):
        return Detected(xmp_sidecars.FORMAT, whole, is_certain=share > 0)
    # Pictures gathered from the web into class folders often carry a few strangers' keywords.
    if share >= 0.2 or (share and any(map(_DATED.search, subfolders))):
        note = f"Read the photos' keywords. {by_folders}"
        return Detected(xmp_sidecars.FORMAT, whole, note)
    note = (
        f"Some images hold keywords. Use {option('input-format', 'photos')} to read those instead."
    )
    untagged = f"If the folders are albums, use {option('input-format', 'photos')} instead."
    return Detected(folders.FORMAT, whole, note if share else untagged)
