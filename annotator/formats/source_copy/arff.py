"""A copy of MULAN's or MEKA's ARFF files."""

import re
from pathlib import Path
from xml.sax.saxutils import quoteattr

from annotator.formats.datasets import arff
from annotator.formats.datasets.arff_syntax import TOKEN, Arff
from annotator.formats.datasets.voc import is_mulan_labels
from annotator.formats.patching import literals
from annotator.formats.patching.edits import UnwritableError, edits_between
from annotator.formats.patching.sheets import Lines
from annotator.formats.patching.spelling import flag_words
from annotator.formats.patching.tag_file import TagFile
from annotator.formats.reading.builder import Builder
from annotator.formats.reading.cells import as_flag
from annotator.formats.reading.locate import image_key
from annotator.formats.reading.splits import split_named, split_within
from annotator.formats.source_copy.layout import Layout
from annotator.tags import tag_key


class ArffFiles(Layout):
    """A new tag becomes a last attribute. Rows are named by their position, so names may shift."""

    def plan(self) -> None:
        read, tree, encoding = self.read, self.tree, self.options.encoding
        paths = arff.data_files(read.source, tree.root)
        lists = [one for one in sorted(tree.root.glob("*.[xX][mM][lL]")) if is_mulan_labels(one)]
        for path in (*paths, *lists):
            tree.include(path)
        edits, first = edits_between(read, self.wanted), Arff(paths[0], encoding)
        labels = arff.label_positions(
            first, read.source, Builder(read.source, "arff", self.options)
        )
        names = {at: first.attributes[at].name for at in labels}
        known = set(map(tag_key, names.values()))
        new_tags = [tag for tag in self.wanted.tags if tag_key(tag) not in known]
        self._width = len(first.attributes)
        self._words = {at: flag_words(first.attributes[at].values) for at in labels}
        self._keys = {at: tag_key(name) for at, name in names.items()}
        for at, tag in enumerate(new_tags, self._width):
            self._words[at], self._keys[at] = flag_words(()), tag_key(tag)
        if new_tags:
            self._list_labels(lists, next(iter(names.values())), new_tags)

        files = {path: TagFile(path, encoding) for path in paths}
        texts = {path: Lines(file.text) for path, file in files.items()}
        home = {split_named(split_within(path.stem)): path for path in paths}
        staying: dict[Path, list[int]] = {path: [] for path in paths}
        arriving: dict[Path, dict[int, str]] = {path: {} for path in paths}
        last, image = {}, -1
        for path, lines in texts.items():
            for number, _ in Arff(path, encoding).rows():
                image, row, last[path] = image + 1, lines[number], number
                if new_tags or image in edits.tags:
                    row = self._retagged(row, edits.tags.get(image, read.tags_of(image)))
                target = home.get(edits.splits[image], path) if image in edits.moved else path
                is_staying = target == path and image not in edits.dropped
                lines.replaced[number] = [row] * is_staying
                if is_staying:
                    staying[path].append(image)
                elif target != path:
                    arriving[target][image] = row
        for path, lines in texts.items():
            lines.replaced[last[path]] += arriving[path].values()
            tree.put(tree.places[path], files[path].encode(_declared(lines.text(), new_tags)))
            for number, image in enumerate([*staying[path], *arriving[path]], 1):
                tags = edits.tags.get(image, read.tags_of(image))
                self.expected[image_key(f"{path.stem}/{number}")] = (
                    tags,
                    edits.splits.get(image, ""),
                )

    def _list_labels(self, lists: list[Path], known: str, tags: list[str]) -> None:
        for path in lists:
            text = (file := TagFile(path, None)).text
            if known in text and (end := re.search(r"(\s*)</labels>", text)):
                added = "".join(f"{end[1]}<label name={quoteattr(tag)}></label>" for tag in tags)
                text = text[: end.start()] + added + text[end.start() :]
                self.tree.put(self.tree.places[path], file.encode(text))
        if not lists:
            raise UnwritableError(f"it has no XML file of labels in which to name '{tags[0]}'")

    def _retagged(self, row: str, tags: list[str]) -> str:
        wanted = set(map(tag_key, tags))
        flags = {at: key in wanted for at, key in self._keys.items()}
        tokens = [one for one in TOKEN.finditer(row) if not one[0].startswith("%")]
        if tokens[0][0] != "{":
            values: list[str | None] = [
                self._words[at][flags[at]]
                if at in flags and as_flag(one[0].strip("'\"")) != flags[at]
                else one[0]
                for at, one in enumerate(tokens[: self._width])
            ]
            added = [self._words[at][flags[at]] for at in flags if at >= self._width]
            spans = [one.span() for one in tokens[: self._width]]
            return literals.spliced(row, spans, values, added, ",")
        end = next(at for at, one in enumerate(tokens) if one[0] == "}")
        pairs = zip(tokens[1:end:2], tokens[2:end:2], strict=True)
        cells = {int(at[0]): value[0] for at, value in pairs}
        changed = [at for at in flags if bool(as_flag(cells.get(at, "").strip("'\""))) != flags[at]]
        for at in changed:
            if flags[at]:
                cells[at] = self._words[at][True]
            else:
                del cells[at]
        body = (", " if ", " in row else ",").join(f"{at} {cells[at]}" for at in sorted(cells))
        return row[: tokens[0].end()] + body + row[tokens[end].start() :] if changed else row


def _declared(text: str, tags: list[str]) -> str:
    """The file with an attribute for each tag after its last one."""
    *_, last = re.finditer(r"^\s*@attribute.*?(\r?\n)", text, re.IGNORECASE | re.MULTILINE)
    names = (re.sub(r"['\\]", r"\\\g<0>", tag) for tag in tags)
    added = "".join(f"@attribute '{name}' {{0,1}}{last[1]}" for name in names)
    return text[: last.end()] + added + text[last.end() :]
