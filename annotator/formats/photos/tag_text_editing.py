"""Changing the tags in .txt sidecars without changing their layout."""

import json
import re
from collections import Counter
from functools import cached_property
from pathlib import Path

from annotator.formats.photos.tag_text import MARKER, Dialect, unweighted
from annotator.formats.reading import cells
from annotator.formats.reading.boxes import is_yolo
from annotator.formats.tables.cell_editing import TagColumn
from annotator.tags import TagEdit

_LINE_END = re.compile(r"\r\n|[\n\r\v\f\x1c-\x1e\x85\u2028\u2029]")


class Editor(Dialect):
    """Edits sidecars in the manner of the others in their folder."""

    def _pieces(self, text: str) -> tuple[list[str], list[str]]:
        """The tags with any weights, and the text before, between and after them."""
        tags, gaps, end = self.as_written(text), [], 0
        unmarked = MARKER.sub(lambda marker: "\n" * len(marker[0]), text)
        for tag in tags:
            start = unmarked.index(tag, end)
            gaps.append(text[end:start])
            end = start + len(tag)
        return tags, [*gaps, text[end:]]

    @cached_property
    def _usual(self) -> tuple[str, str]:
        """What most files have between two tags, and at their end."""
        gaps = [gaps for tags, gaps in map(self._pieces, self._texts) if tags]
        ends = Counter("".join(_LINE_END.findall(one[-1])[:1]) for one in gaps)
        end = max(ends, key=ends.__getitem__, default="\n")
        if self.separator == cells.WHOLE:
            default = end or "\n" if self._is_named else ", "
        else:
            default = ", " if self.separator == "," else self.separator
        between = Counter(gap for one in gaps for gap in one[1:-1] if not MARKER.search(gap))
        return max(between, key=between.__getitem__, default=default), end

    def edited(self, text: str, edit: TagEdit) -> str:
        old = self.tags(text)
        if (edit := edit.in_list(old)).applied_to(old) == old:
            return text
        if cells.parse_list(text) is not None:
            return TagColumn([text], self.separator).edit(text, edit)
        pieces, gaps = self._pieces(text)
        between, end = self._usual
        if own := Counter(gap for gap in gaps[1:-1] if not MARKER.search(gap)):
            between = max(own, key=own.__getitem__)
        elif line_end := _LINE_END.search(text):
            between, end = _LINE_END.sub(line_end[0], between), line_end[0]
        start, end = (gaps[0], gaps[-1]) if old else ("", end)
        body = gap = ""
        for piece, after in zip(pieces, gaps[1:], strict=True):
            if tag := edit.new_name(unweighted(piece)):
                body, gap = (
                    body + (gap if body else "") + piece.replace(unweighted(piece), tag, 1),
                    after,
                )
            elif _ends_a_part(after) and not _ends_a_part(gap):
                gap = after  # the line or the part still ends here
        body = between.join(filter(None, [body, *edit.added]))
        return body and start + body + end


def _ends_a_part(gap: str) -> bool:
    return bool(_LINE_END.search(gap) or MARKER.search(gap))


def disambiguate(
    before: dict[Path, str],
    changed: dict[Path, str],
    tags: dict[Path, list[str]],
    named: str | None,
) -> dict[Path, str]:
    """Amend the `changed` texts until every file of the folder reads as its `tags`.

    The separator is told from all the files together, so changing one can affect the others.
    """

    def misread(changes: dict[Path, str]) -> list[Path]:
        texts = before | changes
        dialect = Dialect(list(texts.values()), named)
        return [
            file
            for file, text in texts.items()
            if is_yolo(text) or dialect.tags(text) != tags[file]
        ]

    def listed(files: list[Path]) -> dict[Path, str]:
        texts = before | changed
        ends = {file: texts[file][len(texts[file].rstrip()) :] for file in files}
        return {file: json.dumps(tags[file], ensure_ascii=False) + ends[file] for file in files}

    separator = Dialect(list(before.values()), named).separator
    mark = separator or ("" if named is not None else ",")
    clashing = [file for file in changed if mark and any(mark in tag for tag in tags[file])]
    changed = changed | listed([one for one in clashing if cells.parse_list(changed[one]) is None])
    while wrong := misread(changed):
        # With no separator left anywhere, `blue sky` might be cut in two. A single one settles it.
        plain = [
            one for one, text in changed.items() if tags[one] and cells.parse_list(text) is None
        ]
        for file in plain[:1]:
            text = changed[file].rstrip()
            settled = changed | {file: text + mark + changed[file][len(text) :]}
            if not misread(settled):
                return settled
        changed = changed | listed([file for file in wrong if file in changed] or wrong)
    return changed
