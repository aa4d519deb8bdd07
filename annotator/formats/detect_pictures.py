"""Recognising where a folder with no tag file keeps its pictures' tags."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from annotator.errors import InputError
from annotator.formats.datasets import cvat, folders, voc
from annotator.formats.format import Format
from annotator.formats.photos import (
    json_sidecars,
    photo_metadata,
    sidecars,
    text_sidecars,
    xmp_sidecars,
)
from annotator.formats.reading.left_out import Tree
from annotator.formats.reading.splits import folder_splits, split_named, worded_folder_splits
from annotator.formats.reading.text import head
from annotator.images import IMAGE_SUFFIXES, has_image_suffix, undecoded, walk

# The names that cameras, phones and photo managers give to folders, and dates.
_ALBUM = re.compile(
    r"""(?ix) (?<!\d) (19|20)\d\d (\d{4})? (?!\d) | \b (dcim | camera\ (roll|uploads) | screenshots
    | whatsapp | google\ photos | icloud | albums? | to\ sort | unsorted) \b"""
)
_ARCHIVE = re.compile(r"(?i)(my )?pictures|bilder|imágenes|immagini|dcim|takeout")
# A reading that gives tags to fewer of the pictures than this may rest on stray files.
_LEAST_SHARE = 0.2
_SAMPLED = 1_000
_JSON_OF_IMAGE = re.compile(rf"({'|'.join(map(re.escape, IMAGE_SUFFIXES))})[.(].*json$", re.I)


class PictureFolder:
    """A folder's pictures, and the signs of each way of keeping their tags."""

    def __init__(self, source: Path) -> None:
        self._source, self._tree = source, list(walk(source))
        files = [folder / name for folder, names in self._tree for name in names]
        self.images = [file for file in files if has_image_suffix(file.name)]
        self._others = [file for file in files if not has_image_suffix(file.name)]
        self._stems = {one.lower() for image in self.images for one in (image.name, image.stem)}
        self._names = [image.relative_to(source).as_posix() for image in self.images]
        subfolders = {name.rpartition("/")[0] for name in self._names} - {""}
        self.has_subfolders = len(subfolders) > 1 and not all(map(split_named, subfolders))

    def format(self) -> Format | None:
        """The reading that tags the most pictures. In doubt it is the one that guesses nothing."""
        documents = [file for file in self._others if file.suffix.lower() == ".xml"]
        for format, is_its in ((voc.FORMAT, voc.is_voc), (cvat.FORMAT, cvat.is_cvat)):
            if any(map(is_its, documents)):
                return format
        texts, packets = (
            self._sidecars(one) for one in (text_sidecars.FORMAT, xmp_sidecars.FORMAT)
        )
        if not self.images:
            return (
                text_sidecars.FORMAT
                if texts > packets
                else xmp_sidecars.FORMAT
                if packets
                else None
            )
        least, is_alone = _LEAST_SHARE * len(self.images), texts == 1 < len(self.images) / 2
        if texts > packets and texts >= least and not is_alone and 2 * texts > self.with_keywords():
            return text_sidecars.FORMAT
        if packets >= least and (packets > 1 or not self.has_subfolders):
            return xmp_sidecars.FORMAT
        if _share(json_sidecars_in(self._tree), json_sidecars.holds_tags, 50):
            return json_sidecars.FORMAT
        # Pictures gathered from the web into class folders often carry a few strangers' keywords.
        if self.has_subfolders and self.with_keywords() < least and not self._are_albums():
            return folders.FORMAT
        return xmp_sidecars.FORMAT

    @property
    def are_plain(self) -> bool:
        """Whether the pictures show no sign of tags."""
        return not (self.has_subfolders or self._sidecars(xmp_sidecars.FORMAT) or self._keyworded)

    def with_keywords(self) -> float:
        """About how many of the pictures hold keywords."""
        return self._keyworded * len(self.images)

    @cached_property
    def _keyworded(self) -> float:
        return _share(self.images, lambda one: bool(xmp_sidecars.keywords_within(one)), _SAMPLED)

    def _sidecars(self, format: Format) -> int:
        suffixes = sidecars.suffixes_of(format.sidecar)
        found = (file for file in self._others if file.suffix.lower() in suffixes)
        return sum(file.stem.lower() in self._stems or not self.images for file in found)

    def _are_albums(self) -> bool:
        if any(folder_splits(self._names)) or any(worded_folder_splits(self._names)):
            return False
        levels = (
            [one for one in name.split("/")[:-1] if not split_named(one)] for name in self._names
        )
        named = sum(any(map(_ALBUM.search, some)) for some in levels)
        is_named = named >= _LEAST_SHARE * len(self.images) or _ARCHIVE.fullmatch(self._source.name)
        return bool(is_named) or _share(self.images, _is_from_a_camera, 50) >= 0.5


def _share(files: Sequence[Path], holds: Callable[[Path], bool], most: int) -> float:
    """The share of the files of which something holds, from a sample of at `most` so many."""
    sample = files[:: len(files) // most + 1]
    return sum(map(holds, sample)) / max(len(sample), 1)


def _is_from_a_camera(file: Path) -> bool:
    with suppress(InputError), undecoded(file) as image:
        return photo_metadata.is_from_a_camera(image)
    return False


def json_sidecars_in(tree: Tree) -> list[Path]:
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
