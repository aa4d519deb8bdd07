"""Sharing the edits out among a source's tag files, and following each move to another split."""

import re
from collections import defaultdict
from dataclasses import replace
from functools import cache

from annotator.collection import Collection
from annotator.formats.detect import Part
from annotator.formats.patching.edits import Edits, NewImage, UnwritableError
from annotator.formats.patching.source import Source, as_listed_in
from annotator.formats.reading.locate import image_key, is_absolute
from annotator.formats.source_copy.split_folders import SplitPaths
from annotator.formats.source_copy.tree import Tree, numbered
from annotator.tags import tag_key


class FileEdits:
    """A moved image takes its rows to its new split's file, and its picture to that split's folder.

    A table with a column for the split, and no file for each, has only that cell changed.

    Attributes
    ----------
    own : the edits of each file, those of new files included.
    models : the file that each starts from. That of a split which had none is another split's.
    expected : the edits as a reading of the whole will show them.
    """

    def __init__(self, tree: Tree, read: Collection, source: Source, edits: Edits) -> None:
        self._tree, self._read, self._source, self._edits = tree, read, source, edits
        self._parts = parts = source.found.parts
        self._tag_files = [tree.places[part.path] for part in parts]
        self._sheet = cache(source.sheet)
        self._numbers = cache(lambda path: source.traces[path].numbers_by_image())
        self._pictures = [tree.places.get(file, "") if file else "" for file in read.files]
        self.models = {part: part.path for part in parts}
        self.own = {part: self._edits_of(part) for part in parts}
        self.expected = replace(edits, dropped={*edits.dropped}, new=[*edits.new])
        in_use = {one for image, one in enumerate(self._pictures) if image not in edits.dropped}
        for picture in {self._pictures[image] for image in edits.dropped} - in_use - {""}:
            tree.move(picture, [], keep=self._tag_files)
        if edits.moved and all(one.kind != "label-studio" for one in source.traces.values()):
            self._follow_moves()
        for part, own in self.own.items():
            own.needs_split = bool(own.moved) or any(
                one.split not in ("", part.split) for one in own.new
            )

    def _edits_of(self, part: Part) -> Edits:
        source = self._source
        own = self._edits.restricted(set(source.traces[part.path].images))
        own.new = [as_listed_in(part, one) for one in self._edits.new if source.home(one) == part]
        # The files of a data set go on having the same columns.
        known = set(map(tag_key, self._read.tags))
        own.columns = [tag for tag in source.wanted.tags if tag_key(tag) not in known]
        return own

    def _follow_moves(self) -> None:
        read, parts = self._read, self._parts
        has_column = any(one.columns.split is not None for one in self._source.traces.values())
        if has_column and len({part.split for part in parts}) < 2:
            return
        homes = defaultdict(list)
        for part in parts:
            for image in self._numbers(part.path):
                homes[image].append(part)
        splits = [read.split_of(image) or homes[image][0].split for image in range(len(read))]
        self._name_paths = SplitPaths(zip(read.images, splits, strict=True))
        self._picture_paths = SplitPaths(zip(self._pictures, splits, strict=True))
        self._listed = set(map(image_key, read.images))
        self._listed -= {image_key(read.images[image]) for image in self._edits.dropped}
        is_one_a_split = read.source.is_dir() and all(part.split for part in parts)
        for image in sorted(self._edits.moved):
            name, old, new = read.images[image], splits[image], self._edits.splits[image]
            if is_one_a_split:
                self._move_rows(image, old, new, homes[image])
            elif not has_column and (moved := self._name_paths.moved(name, old, new)) != name:
                name = self._move_picture(image, moved, old, new)
                for part in homes[image]:
                    self.own[part].moved.discard(image)
                    self.own[part].names[image] = self._cell(image, name, part, part)

    def _move_rows(self, image: int, old: str, new: str, homes: list[Part]) -> None:
        for part in homes:
            own = self.own[part]
            if part.split != new:
                own.dropped.add(image)
                own.tags.pop(image, None)
            if part.split != new or self._source.traces[part.path].columns.split is None:
                own.moved.discard(image)
        if any(part.split == new for part in homes):
            return
        home, name = homes[0], self._read.images[image]
        target = next((one for one in reversed(self.own) if one.split == new), None)
        target = target or self._new_part(home, new)
        before, after = (f"{one.folder}/" if one.folder else "" for one in (home, target))
        if before != after and name.startswith(before):
            moved = after + name.removeprefix(before)
        else:
            moved = self._name_paths.moved(name, old, new)
        cell = self._cell(image, self._move_picture(image, moved, old, new), home, target)
        sheet = self._sheet(home.path)
        rows = [sheet[number] for number in self._numbers(home.path)[image]]
        self.own[target].new.append(NewImage(cell, self._tags(image), new, "", sheet, rows))

    def _tags(self, image: int) -> list[str]:
        return self._edits.tags.get(image, self._read.tags_of(image))

    def _new_part(self, model: Part, split: str) -> Part:
        tree, splits = self._tree, (part.split for part in self._parts)
        paths = SplitPaths(zip(self._tag_files, splits, strict=True), in_file_names=True)
        place = paths.moved(tree.places[model.path], model.split, split)
        place = re.sub(r"\d{5}-of-\d{5}", "00000-of-00001", place)
        if tree.has(place):
            raise UnwritableError(f"it has no file for the {split} split, and {place} is taken")
        folder = paths.moved(model.folder, model.split, split)
        part = Part(tree.root / place, folder, split)
        self.models[part] = model.path
        own = self.own[model].restricted(set())
        self.own[part] = replace(own, dropped=set(self._numbers(model.path)), new=[])
        return part

    def _move_picture(self, image: int, moved: str, old: str, new: str) -> str:
        """Return the image's new name, which gets a number if that split has a namesake."""
        tree, name, picture = self._tree, self._read.images[image], self._pictures[image]
        if self._source.has_stored_pictures or is_absolute(name):
            return name
        place = self._picture_paths.moved(picture, old, new)
        if moved != name:
            name, free = next(
                (one, there)
                for one, there in zip(numbered(moved), numbered(place), strict=True)
                if image_key(one) not in self._listed and (place == picture or not tree.has(there))
            )
            place = picture if place == picture else free
            self._listed.add(image_key(name))
            tree.note_name(moved, name)
        if place != picture and not tree.has(place):
            tree.move(picture, [place], keep=self._tag_files)
        self.expected.dropped.add(image)
        self.expected.new.append(NewImage(name, self._tags(image), new, ""))
        return name

    def _cell(self, image: int, name: str, home: Part, target: Part) -> str:
        """The name as a tag file has it: from its own folder, unless it was written in full."""
        sheet = self._sheet(home.path)
        cell = sheet.cells(sheet[self._numbers(home.path)[image][0]])[sheet.trace.columns.image]
        if self._source.has_stored_pictures:
            return cell
        is_in_full = home.folder and cell.strip() == self._read.images[image]
        return name if is_in_full else name.removeprefix(f"{target.folder}/")
