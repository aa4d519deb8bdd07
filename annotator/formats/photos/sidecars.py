"""Which sidecar belongs to which image.

A sidecar holds only tags. So an export also leaves a hidden manifest, with each image's name,
split and whereabouts, unless the folder already tells them.
"""

import csv
import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from annotator.errors import InputError
from annotator.formats.reading.builder import Builder
from annotator.formats.reading.header import PATH_COLUMN
from annotator.formats.reading.locate import image_key
from annotator.formats.reading.split_lists import splits_beside
from annotator.formats.reading.splits import folder_splits, split_named
from annotator.formats.reading.spreadsheet import unguard
from annotator.formats.reading.text import head, read_lines
from annotator.images import UNREADABLE_SUFFIXES, VIDEO_SUFFIXES, has_image_suffix, walk
from annotator.tags import clean_tag
from annotator.utils.camera_raw import RAW_SUFFIXES, is_raw

MANIFEST_COLUMNS = ("sidecar", "image", "split", PATH_COLUMN)
# Files that are not read as images, and may have sidecars of their own.
OTHER_MEDIA = VIDEO_SUFFIXES | (UNREADABLE_SUFFIXES - RAW_SUFFIXES)
_NOT_SIDECARS = re.compile(r"readme|licen[cs]e|classes$|notes$", re.IGNORECASE)
_SIDECAR_FOR = re.compile(r"""SidecarForExtension\s*(?:=\s*["']|>)\s*\.?(\w+)""")


class ImageFiles(NamedTuple):
    name: str
    image: Path | None
    sidecars: list[Path]
    split: str
    location: str = ""


def name_key(name: str) -> str:
    """An image name's key, the same as a reader finds it and as the collection spells it."""
    return image_key(clean_tag(name))


def file_key(path: Path | str) -> str:
    return image_key(str(path)).lower()


def _name(file: Path, folder: Path) -> str:
    return file.relative_to(folder).as_posix()


def _stem(image: Path) -> str:
    return image.stem if has_image_suffix(image.name) else image.name


def without_extension(image: Path) -> Path:
    return image.parent / _stem(image)


def sidecar_names(image: Path, suffix: str) -> tuple[Path, Path]:
    """The two names that a sidecar may have: `photo.jpg.xmp` and `photo.xmp`."""
    return Path(f"{image}{suffix}"), Path(f"{without_extension(image)}{suffix}")


def suffixes_of(suffix: str) -> tuple[str, ...]:
    """The suffixes of one kind of sidecar. Of two that an image has, the earlier counts."""
    return (".txt", ".caption") if suffix == ".txt" else (suffix,)


class Finder:
    """Finds the sidecars beside an image, in any letter case. It lists each folder once."""

    def __init__(self, suffix: str) -> None:
        self.suffix, self.suffixes = suffix, suffixes_of(suffix)
        self._usual: dict[Path, str] = {}
        self._folders: dict[Path, dict[str, list[str]]] = {}

    def _named(self, folder: Path, stem: str) -> list[str]:
        """The files whose names are `stem` and one extension."""
        if (names := self._folders.get(folder)) is None:
            names = self._folders[folder] = defaultdict(list)
            with suppress(OSError):
                for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
                    if not os.path.isdir(entry):  # noqa: PTH112 (it never raises)
                        names[file_key(entry.name.rpartition(".")[0])].append(entry.name)
        return names.get(file_key(stem), [])

    def _namesakes(self, image: Path) -> list[str]:
        others = self._named(image.parent, _stem(image))
        others = [name for name in others if has_image_suffix(name) and name != image.name]
        return [
            name for name in others if self.claims_as_raw(name) == self.claims_as_raw(image.name)
        ]

    def claims_as_raw(self, image: str) -> bool:
        """Whether the short name of the sidecar goes to this image as a camera raw file."""
        return self.suffix == ".xmp" and is_raw(image)

    def _sidecars(self, stem: str, image: Path) -> list[Path]:
        named = self._named(image.parent, stem)
        kinds = ([one for one in named if one.lower().endswith(end)] for end in self.suffixes)
        names = next(filter(None, kinds), [])
        exact = [name for name in names if name.startswith(stem)]
        if names and not exact and image.name.lower() in map(str.lower, self._namesakes(image)):
            return []  # they are A.jpg's, not a.jpg's
        return [image.with_name(name) for name in (exact or names)[:1]]

    def is_shared(self, image: Path) -> bool:
        """Whether another file may own the short name of its sidecar, as a.png or a.mov may."""
        others = (Path(one).suffix.lower() for one in self._named(image.parent, _stem(image)))
        has_twin = not self.claims_as_raw(image.name) and not OTHER_MEDIA.isdisjoint(others)
        return has_twin or bool(self._namesakes(image))

    def is_for_another_file(self, sidecar: Path, image: Path) -> bool:
        """Whether `photo.xmp` is a video's, say. Beside a raw file it is that file's by default."""
        if self.suffix != ".xmp" or has_image_suffix(sidecar.stem):
            return False
        with suppress(OSError):
            if stated := _SIDECAR_FOR.search(head(sidecar)):
                owner = f"photo.{stated[1]}"
                if is_raw(owner) or has_image_suffix(owner):
                    return is_raw(owner) != is_raw(image.name)
                return True
        beside = self._named(sidecar.parent, sidecar.stem) + self._named(image.parent, _stem(image))
        return not is_raw(image.name) and any(map(is_raw, beside))

    def targets(self, image: Path, existing: list[Path], is_shared: bool = False) -> list[Path]:
        """The sidecars to write: those that exist and are this image's alone, or a new one."""
        long, short = sidecar_names(image, self._usual_suffix(image.parent))
        if is_shared or self.is_shared(image):
            return [one for one in existing if has_image_suffix(one.stem)] or [long]
        if existing or self.suffix != ".xmp":
            return existing or [short]
        # Lightroom knows only the short name, which the other programs read as well.
        is_free = not self._sidecars(_stem(image), image)
        return [short if is_raw(image.name) and is_free else long]

    def _usual_suffix(self, folder: Path) -> str:
        if folder not in self._usual:
            self._named(folder, "")
            uses = Counter(
                Path(one).suffix.lower() for some in self._folders[folder].values() for one in some
            )
            self._usual[folder] = max(self.suffixes, key=uses.__getitem__)
        return self._usual[folder]

    def beside(self, image: Path) -> list[Path]:
        long = self._sidecars(image.name, image)
        if long and self.is_shared(image):
            return long
        short = self._sidecars(_stem(image), image)
        short = [one for one in short if not self.is_for_another_file(one, image)]
        return list(dict.fromkeys(long + short))


def manifest_file(folder: Path, suffix: str) -> Path:
    return folder / f".annotator-{suffix[1:]}.csv"


def read_manifest(folder: Path, suffix: str) -> dict[str, dict[str, str]]:
    if not (file := manifest_file(folder, suffix)).is_file():
        return {}
    try:
        rows = [[unguard(cell) for cell in row] for row in csv.reader(read_lines(file, None))]
        entries = [dict(zip(MANIFEST_COLUMNS, row, strict=True)) for row in rows[1:] if row]
    except (csv.Error, ValueError) as error:
        raise InputError(f"{file}: is damaged. Export again, or delete it.") from error
    return {file_key(folder / entry["sidecar"]): entry for entry in entries}


def image_files(folder: Path, suffix: str, skip: Callable[[str, str], None]) -> list[ImageFiles]:
    """Every image under the folder with its sidecars, or the sidecars alone if it has none."""
    files = [here / name for here, names in walk(folder) for name in names]
    images = [file for file in files if has_image_suffix(file.name)]
    sidecars = {
        file_key(file): file for file in files if file.suffix.lower() in suffixes_of(suffix)
    }
    manifest = read_manifest(folder, suffix)
    finder = Finder(suffix)
    own = {image: finder.beside(image) for image in images}
    claimed = {file_key(one) for some in own.values() for one in some}
    # Sidecars may also be kept in a folder of their own, if their names leave no doubt.
    by_name: dict[str, list[Path]] = defaultdict(list)
    for image in images:
        for stem in (image.name, _stem(image)):
            by_name[file_key(stem + suffix)].append(image)
    for key in sorted(sidecars.keys() - claimed):
        namesakes = by_name.get(key.rpartition("/")[2], [])
        if len(namesakes) != 1 or own[image := namesakes[0]]:
            continue
        is_anothers = key in manifest and manifest[key]["image"] != _name(image, folder)
        if not is_anothers and not finder.is_for_another_file(sidecars[key], image):
            own[image].append(sidecars[key])
            claimed.add(key)
    found = []
    names = [_name(image, folder) for image in images]
    splits = folder_splits(names)
    splits = splits if any(splits) else splits_beside(names, folder, None)[0]
    for name, split, (image, some) in zip(names, splits, own.items(), strict=True):
        keys = map(file_key, (*some, *sidecar_names(image, suffix))) if manifest else ()
        split = next(
            (split_named(manifest[key]["split"]) for key in keys if key in manifest), split
        )
        found.append(ImageFiles(name, image, some, split))
    for key, entry in manifest.items():
        if key in sidecars and key not in claimed:
            split = split_named(entry["split"])
            found.append(
                ImageFiles(entry["image"], None, [sidecars[key]], split, entry[PATH_COLUMN])
            )
    alone = [file for key, file in sidecars.items() if key not in claimed and key not in manifest]
    # Those of a video, or beside a sidecar that counts, are told among the files not read.
    others = {file_key(file) for file in files if file.suffix.lower() in OTHER_MEDIA}
    taken = {*others, *(key.rpartition(".")[0] for key in (*others, *claimed))}
    alone = [file for file in alone if file_key(file.with_suffix("")) not in taken]
    alone = [file for file in alone if not _NOT_SIDECARS.match(file.stem)]
    names = [_name(file, folder) for file in alone]
    for file, name, split in zip(alone, names, folder_splits(names), strict=True):
        if images:
            skip(name, "no image of a supported kind goes with this sidecar")
        else:
            found.append(ImageFiles(name[: -len(file.suffix)], None, [file], split))
    return found


def skip_unreadable(pair: ImageFiles, file: Path, error: Exception, into: Builder) -> None:
    """Skip the image of a file that cannot be read, so that one bad sidecar stops no run."""
    cause = error.strerror if isinstance(error, OSError) else str(error)
    into.skip(pair.name, (cause or "").replace(str(file), file.name))
