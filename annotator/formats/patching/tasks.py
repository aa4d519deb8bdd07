"""Applying edits to Label Studio's JSON tasks."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from annotator.collection import ReadOptions
from annotator.formats.datasets import label_studio
from annotator.formats.datasets.label_studio import Task, gives_tags, that_count
from annotator.formats.patching import literals
from annotator.formats.patching.edits import Edits, NewImage, Retagging, UnwritableError
from annotator.formats.patching.sheets import Elements
from annotator.formats.patching.spelling import split_words
from annotator.formats.patching.tag_cells import ListSyntax
from annotator.formats.reading.cells import as_text, tags_within
from annotator.formats.reading.header import PATH_COLUMN, names_a_file
from annotator.formats.reading.trace import Trace
from annotator.tags import tag_key


def patch_tasks(text: str, trace: Trace, edits: Edits, options: ReadOptions, ascii: bool) -> str:
    tasks = Elements(text, is_one=text.lstrip()[0] == "{")
    editor = _Editor([json.loads(tasks[n]) for n in trace.numbers], trace, options, text, ascii)
    numbers = trace.numbers_by_image()
    for image in edits.images:
        new = [tasks[number] for number in numbers[image]]
        if image in edits.moved:
            new = [editor.with_split(task, edits.splits[image]) for task in new]
        if image in edits.tags:
            new = editor.retag(new, edits.tags[image], edits.renamed)
        for number, task in zip(numbers[image], new, strict=True):
            tasks.replaced[number] = [] if image in edits.dropped else [task]
    last = trace.numbers[-1]
    for new_image in edits.new:
        added = editor.retag([editor.new_task(new_image, edits.needs_split)], new_image.tags, {})
        tasks.replaced.setdefault(last, [tasks[last]]).extend(added)
    return tasks.text()


class _Editor:
    """Changes the text of tasks. A new tag answers the question that it answers in others."""

    def __init__(
        self, tasks: list[Task], trace: Trace, options: ReadOptions, text: str, ascii: bool
    ) -> None:
        self._key, self._options, self._data = trace.answers, options, tasks[0]["data"]
        self._syntax = ListSyntax('"', literals.gap_in(text), ascii)
        self._split_key = options.split_column or "split"
        splits = [as_text(task["data"].get(self._split_key)) for task in tasks]
        self._has_split, self._split_words = any(splits), split_words(splits)
        self._questions: dict[str, Task] = {}
        self._uses: dict[str, Counter[str]] = defaultdict(Counter)
        self._has_regions, self._qualified = False, trace.qualified
        for result in (one for task in tasks for one in self._results(task)):
            if not _is_question(result):
                self._has_regions |= bool(tags_within(result.get("value")))
            else:
                name = as_text(result.get("from_name"))
                self._questions.setdefault(name, result)
                for key in ("", *map(tag_key, self._tags(result))):
                    self._uses[key][name] += 1

    def _results(self, task: Task) -> list[Task]:
        answers = that_count(task.get(self._key) or [])
        results = [result for answer in answers for result in answer.get("result") or []]
        return [result for result in results if gives_tags(result, self._options.tags_column)]

    def _prefix(self, question: object) -> str:
        return f"{question}: " if question in self._qualified else ""

    def _tags(self, result: Task) -> list[str]:
        prefix = self._prefix(result.get("from_name"))
        return [prefix + tag for tag in tags_within(result.get("value"))]

    def _text(self, value: Any) -> str:
        gap = self._syntax.gap
        separators = gap, gap.replace(",", ":")
        return json.dumps(value, ensure_ascii=self._syntax.ascii, separators=separators)

    def _with(self, text: str, key: str, value: str) -> str:
        return literals.with_members(text, {key: value}, self._syntax.gap, self._syntax.ascii)

    def with_split(self, task: str, split: str) -> str:
        word = self._text(self._split_words[split])
        data = self._with(literals.members(task)["data"], self._split_key, word)
        return self._with(task, "data", data)

    def new_task(self, image: NewImage, needs_split: bool) -> str:
        named = ["image"] * ("image" in self._data)
        named += [key for key, value in self._data.items() if names_a_file(value)]
        data = {self._options.image_column or next(iter(named), "image"): image.name}
        if image.split and (needs_split or self._has_split):
            data[self._split_key] = self._split_words[image.split]
        if image.path and PATH_COLUMN in self._data:
            data[PATH_COLUMN] = image.path
        if "url" in self._data:
            data.setdefault("url", label_studio.url_of(image.name))
        return self._text({"data": data, self._key: []})

    def retag(self, tasks: list[str], tags: list[str], renamed: dict[str, str]) -> list[str]:
        results = [result for task in tasks for result in self._results(json.loads(task))]
        has = [tag for result in results for tag in self._tags(result)]
        change = Retagging(has, tags, renamed)
        return [
            self._task(task, change, [] if at else change.added) for at, task in enumerate(tasks)
        ]

    def _task(self, task: str, change: Retagging, added: list[str]) -> str:
        text = _list_under(task, self._key)
        answers = json.loads(text)
        counting = set(map(id, that_count(answers)))
        new = [
            self._answer(one, change, added) if id(answer) in counting else one
            for one, answer in zip(literals.elements(text), answers, strict=True)
        ]
        more = [self._answer("{}", change, added)] if added and not counting else []
        edited = literals.with_elements(text, new, more, self._syntax.gap)
        return task if edited == text else self._with(task, self._key, edited)

    def _answer(self, answer: str, change: Retagging, added: Sequence[str]) -> str:
        pending: dict[str, list[str]] = defaultdict(list)
        for tag in added:
            name = self._question_for(tag)
            pending[name].append(tag.removeprefix(self._prefix(name)))
        text = _list_under(answer, "result")
        new = [self._result(one, change, pending) for one in literals.elements(text)]
        more = [self._new_result(name, tags) for name, tags in pending.items()]
        edited = literals.with_elements(text, new, more, self._syntax.gap)
        return answer if edited == text else self._with(answer, "result", edited)

    def _result(self, text: str, change: Retagging, pending: dict[str, list[str]]) -> str | None:
        """A region keeps its outline when its label goes. An answer with no choices left goes."""
        result = json.loads(text)
        if not gives_tags(result, self._options.tags_column) or not result.get("value"):
            return text
        is_question = _is_question(result)
        added = pending.pop(as_text(result.get("from_name")), []) if is_question else []
        old = literals.members(text)["value"]
        if added and result["value"].get("taxonomy") == []:  # it shows no path to imitate
            return self._new_result(as_text(result.get("from_name")), added)
        prefix = self._prefix(result.get("from_name"))

        def kept(tag: str) -> str | None:
            return (new := change.kept(prefix + tag)) and new.removeprefix(prefix)

        if (value := self._syntax.edit(old, kept, added)) == old:
            return text
        if value is None or (is_question and not tags_within(json.loads(value))):
            return None
        return self._with(text, "value", value)

    def _question_for(self, tag: str) -> str:
        if named := [name for name in self._qualified if tag.startswith(self._prefix(name))]:
            return named[0]
        if uses := self._uses.get(tag_key(tag)) or self._uses.get(""):
            return uses.most_common(1)[0][0]
        if self._has_regions:
            raise UnwritableError(f"its tags label regions, and '{tag}' has no region")
        return (self._options.tags_column or label_studio.CHOICES["from_name"]).split(",")[0]

    def _new_result(self, name: str, tags: list[str]) -> str:
        model = self._questions.get(name) or {**label_studio.CHOICES, "from_name": name}
        result = {key: model[key] for key in label_studio.CHOICES if key in model}
        if "taxonomy" in model.get("value", ()):
            return self._text({**result, "value": {"taxonomy": [[tag] for tag in tags]}})
        return self._text({**result, "value": {"choices": tags}})


def _is_question(result: Task) -> bool:
    """Whether a result holds choices for the whole image, rather than for one region."""
    value = result.get("value")
    has_choices = isinstance(value, dict) and ("choices" in value or "taxonomy" in value)
    return has_choices and "original_width" not in result


def _list_under(text: str, key: str) -> str:
    value = literals.members(text).get(key, "")
    return value if value.startswith("[") else "[]"
