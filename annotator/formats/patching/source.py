"""A collection's tag files with the decisions written into them, checked by reading them again."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from annotator.collection import SPLITS, TRAIN, VALIDATION, Collection
from annotator.errors import InputError
from annotator.formats.detect import Detected, Part
from annotator.formats.exporting import route
from annotator.formats.patching.edits import Edits, NewImage, UnwritableError, edits_between
from annotator.formats.patching.grid import GRIDS, GridSheet
from annotator.formats.patching.sheets import (
    DelimitedSheet,
    Elements,
    Lines,
    Members,
    ObjectSheet,
    Sheet,
)
from annotator.formats.patching.tables import patch_table
from annotator.formats.patching.tag_file import TagFile
from annotator.formats.patching.tasks import patch_tasks
from annotator.formats.reading.builder import Builder
from annotator.formats.reading.header import is_split_flag
from annotator.formats.reading.locate import image_key
from annotator.formats.reading.trace import Trace
from annotator.formats.registry import READERS
from annotator.tags import tag_key
from annotator.wording import counted, listing

Contents = Mapping[Path, bytes]
Expected = dict[str, tuple[list[str], str]]  # by image key, the tags and the split


class MisreadSplitError(UnwritableError):
    """The tags would be read back as wanted, but not the split."""


class Source:
    """The files that `wanted` came from, read afresh.

    Attributes
    ----------
    collection : what they hold now.
    traces : by file, where in it things stand.
    edits : what separates `collection` from `wanted`.
    notes : what `patched` had to leave out, in sentences for the user.
    """

    def __init__(self, wanted: Collection, found: Detected) -> None:
        self.wanted, self.found = wanted, found
        self.options = wanted.origin.options
        self.collection, self.traces = self._read({})
        if ids := {
            key: one for trace in self.traces.values() for key, one in trace.class_ids.items()
        }:
            wanted = self.wanted = replace(
                wanted, tags=tuple(ids.get(one, one) for one in wanted.tags)
            )
        self.edits = edits_between(self.collection, wanted)
        self.notes: list[str] = []
        self.has_stored_pictures = any(trace.pictures for trace in self.traces.values())

    def _read(self, contents: Contents) -> tuple[Collection, dict[Path, Trace]]:
        """Read the source as if some of its files had other contents."""
        into = Builder(self.wanted.source, self.found.format, self.options)
        into.has_pictures = False
        traces = {}
        with tempfile.TemporaryDirectory() as folder:
            for part in self.found.parts:
                if (file := part.path) in contents:
                    (file := Path(folder, part.path.name)).write_bytes(contents[part.path])
                into.part_folder, into.part_split = part.folder, part.split
                into.trace = traces[part.path] = Trace()
                try:
                    READERS[self.found.format].read(file, into)
                except InputError as error:
                    raise InputError(str(error).replace(str(file), str(part.path))) from error
        return into.finish(), traces

    def patched(self, paths: Sequence[Path]) -> dict[Path, bytes]:
        """The new contents of those of `paths` that change, or an UnwritableError."""
        parts = [part for part in self.found.parts if part.path in paths]
        edits = self._within(parts)
        writable = self.writable(edits, parts)
        try:
            contents = self._patched(parts, writable)
        except MisreadSplitError:
            writable = _without_splits(edits, SPLITS)
            contents = self._patched(parts, writable)
        self.note_losses(edits, writable)
        return contents

    def writable(self, edits: Edits, parts: Sequence[Part]) -> Edits:
        """The edits less the moves that these files have no way to say."""
        return _without_splits(edits, self._unwritable_splits(parts))

    def note_losses(self, edits: Edits, written: Edits) -> None:
        self._note_unwritten_splits(edits, written)
        if self.wanted.features and (edits.dropped or edits.new):
            self.notes.append(
                "The result lists other images than before. "
                "Feature files that hold no image names must be written again to match."
            )

    def _unwritable_splits(self, parts: Sequence[Part]) -> tuple[str, ...]:
        if (self.options.split_column or "").lower() == "none":
            return SPLITS
        traces = [self.traces[part.path] for part in parts]
        if not all(trace.kind for trace in traces):
            return SPLITS
        names = [one.header[at] for one in traces if (at := one.columns.split) is not None]
        return (VALIDATION,) if any(map(is_split_flag, names)) else ()

    def _note_unwritten_splits(self, edits: Edits, written: Edits) -> None:
        names = [
            self.collection.images[image]
            for image in sorted(edits.moved - written.moved)
            if self.collection.has_split or edits.splits[image] != TRAIN
        ]
        names += [one.name for one in edits.new if one not in written.new]
        if names:
            self.notes.append(
                f"Left the split of {counted(len(names), 'image')} unwritten, since the source "
                f"as it is read has no way to say it: {listing(names)}."
            )

    def _within(self, parts: list[Part]) -> Edits:
        """The edits that concern these files."""
        edits = self.edits.restricted({i for one in parts for i in self.traces[one.path].images})
        edits.new = [image for image in self.edits.new if self.home(image) in parts]
        if left := len(self.edits.images - edits.images) + len(self.edits.new) - len(edits.new):
            self.notes.append(
                f"The changes to {counted(left, 'image')} belong in other tag files. "
                f"Give {self.wanted.source} as the output to write them all."
            )
        return edits

    def home(self, image: NewImage) -> Part:
        """The file in which to list an image that none lists."""
        name = f"/{image_key(image.name)}"
        return max(
            self.found.parts,
            key=lambda part: (
                not part.folder or f"/{part.folder}/" in name,
                len(part.folder) * (f"/{part.folder}/" in name),
                part.split == image.split,
            ),
        )

    def _patched(self, parts: list[Part], edits: Edits) -> dict[Path, bytes]:
        contents = {}
        for part in parts:
            trace = self.traces[part.path]
            own = edits.restricted(set(trace.images))
            own.new = [as_listed_in(part, one) for one in edits.new if self.home(one) == part]
            own.needs_split = bool(own.moved) or any(
                one.split not in ("", part.split) for one in own.new
            )
            if own.images or own.new:
                contents[part.path] = self.content(part.path, own)
        if contents:
            self.check(contents, edits)
        return contents

    def sheet(self, path: Path) -> Sheet:
        """A table's rows, as yet unchanged."""
        trace = self.traces[path]
        if trace.kind in GRIDS:
            return GridSheet(path, trace)
        return _text_sheet(TagFile(path, self.options.encoding), trace)

    def patch(self, sheet: Sheet, edits: Edits) -> None:
        # The rows of a feature file follow the order in which the images first appear.
        patch_table(sheet, edits, self.options, keep_order=bool(self.wanted.features))

    def content(self, path: Path, edits: Edits) -> bytes:
        """A text file with these edits, which must all be its own."""
        file, trace = TagFile(path, self.options.encoding), self.traces[path]
        if trace.kind == "label-studio":
            return file.encode(
                patch_tasks(file.text, trace, edits, self.options, file.wants_escapes)
            )
        self.patch(sheet := _text_sheet(file, trace), edits)
        return file.encode(sheet.rows.text())

    def check(self, contents: Contents, edits: Edits) -> None:
        """Raise an UnwritableError unless these contents read as the source with these edits."""
        with rereading():
            after, traces = self._read(contents)
        self.compare(after, traces, edits)

    def compare(self, after: Collection, traces: dict[Path, Trace], edits: Edits) -> None:
        """Raise an UnwritableError unless `after` is the source with these edits."""
        before = self.collection
        expected = {
            image_key(name): (
                edits.tags[image] if image in edits.tags else before.tags_of(image),
                edits.splits[image] if image in edits.moved else before.split_of(image),
            )
            for image, name in enumerate(before.images)
            if image not in edits.dropped
        } | {image_key(image.name): (image.tags, image.split) for image in edits.new}
        compare(expected, after, self._hint(traces))

    def _hint(self, after: dict[Path, Trace]) -> str:
        for trace, now in zip(self.traces.values(), after.values(), strict=False):
            if trace.separator != now.separator and trace.columns == now.columns:
                # Cells of one tag each read the same under `;`, which leaves room for more.
                mark = trace.separator or ("" if now.separator == ";" else ";")
                option = {"": "none", " ": "space"}.get(mark, repr(mark))
                return (
                    ", because another separator would then be guessed. "
                    f"Open it with --tag-separator {option} to settle that"
                )
        if len(self.traces) > 1 and after.keys() == self.traces.keys():
            return f". If other tag files list it too, give {self.wanted.source} as the output"
        return ""


def compare(expected: Expected, after: Collection, hint: str = "") -> None:
    """Raise an UnwritableError unless `after` has these images, by key, and no others."""
    row_of = {image_key(name): row for row, name in enumerate(after.images)}
    if odd := sorted(expected.keys() ^ row_of.keys()):
        fate = "no longer" if odd[0] in expected else "still"
        raise UnwritableError(f"'{odd[0]}' would {fate} be listed{hint}")
    for name, (tags, _) in expected.items():
        got = after.tags_of(row_of[name])
        if set(map(tag_key, got)) != set(map(tag_key, tags)):
            raise UnwritableError(
                f"'{name}' would be read back with {listing(got) or 'no tags'} "
                f"instead of {listing(tags) or 'none'}{hint}"
            )
    for name, (_, split) in expected.items():
        if split and split != (found := after.split_of(row_of[name]) or TRAIN):
            raise MisreadSplitError(f"'{name}' would be read back as {found}, not {split}")


@contextmanager
def rereading() -> Iterator[None]:
    """What cannot be read again must not be written."""
    try:
        yield
    except InputError as error:
        problem = str(error).rstrip(".")
        raise UnwritableError(f"the result could not be read again ({problem})") from error


def _text_sheet(file: TagFile, trace: Trace) -> DelimitedSheet | ObjectSheet:
    if trace.kind == "csv":
        return DelimitedSheet(file.text, trace)
    rows = {"jsonl": Lines, "json": Elements, "": Members}[trace.kind](file.text)
    return ObjectSheet(rows, trace, file.wants_escapes)


def _without_splits(edits: Edits, splits: tuple[str, ...]) -> Edits:
    moved = {image for image in edits.moved if edits.splits[image] not in splits}
    new = [one._replace(split="") if one.split in splits else one for one in edits.new]
    return replace(edits, moved=moved, new=new)


def as_listed_in(part: Part, image: NewImage) -> NewImage:
    """A file's names and paths start from its own folder."""
    path = Path(image.path)
    found = (route(path.parent, part.path.parent) / path.name).as_posix() if path.is_file() else ""
    name = image.name.removeprefix(f"{part.folder}/") if part.folder else image.name
    return image._replace(name=name, path=found)
