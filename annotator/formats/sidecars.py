"""Which sidecar belongs to which image, for reading and for writing.

A sidecar holds only tags. So an export also leaves a hidden manifest, with each image's name,
split and whereabouts.
"""

import csv
import re
from collections import Counter, defaultdict
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from annotator.collection import Collection
from annotator.errors import InputError
from annotator.formats.builder import Builder
from annotator.formats.exporting import records
from annotator.formats.locate import image_key, is_absolute, local_path
from annotator.formats.splits import folder_splits, split_named
from annotator.formats.spreadsheet import csv_text, unguard
from annotator.formats.tables.header import PATH_COLUMN
from annotator.formats.text import read_lines
from annotator.images import has_image_suffix, walk

_MANIFEST_COLUMNS = ("sidecar", "image", "split", PATH_COLUMN)
_NOT_SIDECARS = re.compile(r"readme|licen[cs]e|classes$|notes$", re.IGNORECASE)


class Pair(NamedTuple):
    name: str
    image: Path | None
    sidecars: list[Path]
    split: str
    location: str = ""


def _key(path: Path) -> str:
    return image_key(str(path)).lower()


def _without_extension(image: Path) -> Path:
    return image.with_suffix("") if has_image_suffix(image.name) else image


def spellings(image: Path, suffix: str) -> tuple[Path, Path]:
    """`photo.jpg.xmp` and `photo.xmp`."""
    return Path(f"{image}{suffix}"), Path(f"{_without_extension(image)}{suffix}")


def _manifest_file(folder: Path, suffix: str) -> Path:
    return folder / f".annotator-{suffix[1:]}.csv"


def _read_manifest(folder: Path, suffix: str) -> dict[str, dict[str, str]]:
    if not (file := _manifest_file(folder, suffix)).is_file():
        return {}
    try:
        rows = [[unguard(cell) for cell in row] for row in csv.reader(read_lines(file, None))]
        entries = [dict(zip(_MANIFEST_COLUMNS, row, strict=True)) for row in rows[1:] if row]
    except (csv.Error, ValueError) as error:
        raise InputError(f"{file}: is damaged. Export again, or delete it.") from error
    return {_key(folder / entry["sidecar"]): entry for entry in entries}


def pairs(folder: Path, suffix: str, into: Builder) -> list[Pair]:
    """Every image under the folder with its sidecars, or the sidecars alone if it has none."""
    files = [here / name for here, names in walk(folder) for name in names]
    images = [file for file in files if has_image_suffix(file.name)]
    sidecars = {_key(file): file for file in files if file.suffix.lower() == suffix}
    manifest = _read_manifest(folder, suffix)
    own = {image: [_key(one) for one in spellings(image, suffix)] for image in images}
    claimed = {key for keys in own.values() for key in keys}
    # Sidecars may also be kept in a folder of their own, if their names leave no doubt.
    by_name: dict[str, list[Path]] = defaultdict(list)
    for image, keys in own.items():
        for key in keys:
            by_name[key.rpartition("/")[2]].append(image)
    for key in sorted(sidecars.keys() - claimed - manifest.keys()):
        namesakes = by_name.get(key.rpartition("/")[2], [])
        if len(namesakes) == 1 and not any(one in sidecars for one in own[namesakes[0]]):
            own[namesakes[0]].append(key)
            claimed.add(key)
    found = []
    names = [image.relative_to(folder).as_posix() for image in images]
    for name, split, (image, keys) in zip(names, folder_splits(names), own.items(), strict=True):
        split = next(
            (split_named(manifest[key]["split"]) for key in keys if key in manifest), split
        )
        found.append(Pair(name, image, [sidecars[key] for key in keys if key in sidecars], split))
    for key, entry in manifest.items():
        if key in sidecars and key not in claimed:
            split = split_named(entry["split"])
            found.append(Pair(entry["image"], None, [sidecars[key]], split, entry[PATH_COLUMN]))
    alone = [file for key, file in sidecars.items() if key not in claimed and key not in manifest]
    alone = [file for file in alone if not _NOT_SIDECARS.match(file.stem)]
    names = [file.relative_to(folder).as_posix() for file in alone]
    for file, name, split in zip(alone, names, folder_splits(names), strict=True):
        if images:
            into.skip(name, "no image of a supported kind goes with this sidecar")
        else:
            found.append(Pair(name[: -len(suffix)], None, [file], split))
    return found


def read_failed(pair: Pair, file: Path, error: Exception, into: Builder) -> None:
    """One bad sidecar never stops a run."""
    cause = error.strerror if isinstance(error, OSError) else str(error)
    into.skip(pair.name, (cause or "").replace(str(file), file.name))


def places(collection: Collection, out: Path) -> list[Path]:
    """Where each image is or would be under `out`. Its sidecar goes beside that place."""
    if out.is_file():
        raise InputError(f"{out}: is a file, but sidecars are written into a folder.")
    real = out.resolve()
    found: dict[str, Path] = {}
    for name, file in zip(collection.images, collection.files, strict=True):
        if file and (parent := file.parent.resolve()).is_relative_to(real) and file.is_file():
            place = out / parent.relative_to(real) / file.name
        else:
            parts = PurePosixPath(local_path(name)).parts
            parts = parts[-1:] if is_absolute(name) else parts
            safe = [re.sub(r'^\.|[<>:"|?*/\x00-\x1f]', "_", one) for one in parts if one != ".."]
            place = out.joinpath(*(safe or ["image"]))
        first, number = place, 1
        while _key(place) in found:
            number += 1
            place = first.with_name(f"{first.stem}-{number}{first.suffix}")
        found[_key(place)] = place
    return list(found.values())


def shared_stems(places: list[Path]) -> set[Path]:
    """Places such as a.jpg and a.png, which cannot both use the short name of a sidecar."""
    uses = Counter(_key(_without_extension(place)) for place in places)
    return {place for place in places if uses[_key(_without_extension(place))] > 1}


def manifest(
    collection: Collection, out: Path, suffix: str, sidecars: list[Path]
) -> tuple[Path, bytes]:
    rows = (
        [sidecar.relative_to(out).as_posix(), *(one.get(key, "") for key in _MANIFEST_COLUMNS[1:])]
        for sidecar, one in zip(sidecars, records(collection, out), strict=True)
    )
    return _manifest_file(out, suffix), csv_text(_MANIFEST_COLUMNS, rows).encode()
