"""Applying changes to Label Studio's JSON tasks."""

from collections import Counter, defaultdict
from dataclasses import replace
from itertools import chain
from typing import Any

from annotator.errors import UnwritableError
from annotator.formats.datasets import label_studio
from annotator.formats.datasets.label_studio import Task, counted_answers, gives_tags
from annotator.formats.reading.cells import as_text, tags_within
from annotator.formats.reading.header import MARKS_COLUMN, PATH_COLUMN, names_a_file
from annotator.formats.reading.text import TextFile
from annotator.formats.reading.trace import Trace
from annotator.formats.tables import literals
from annotator.formats.tables.cell_editing import retagged
from annotator.formats.tables.taxonomy import Taxonomy
from annotator.formats.tables.text_editing import Elements
from annotator.tags import TagEdit, tag_key
from annotator.writeback.changes import Changes
from annotator.writeback.tables.file_edits import LAST, Arrival, FileEdits, Place, insert_rows
from annotator.writeback.tables.spelling import split_words


def task_texts(file: TextFile) -> Elements:
    return Elements(file.text, is_one=file.text.lstrip()[0] == "{")


def edited_tasks(
    file: TextFile, trace: Trace, edits: FileEdits, changes: Changes, taxonomy: Taxonomy
) -> str:
    texts, style = task_texts(file), literals.Style.of_json(file.text, file.codec)
    tasks = {number: literals.value_of(texts[number]) for number in trace.numbers}
    removed = {
        one.image: [literals.value_of(row["text"]) for row in one.removed] for one in edits.arrivals
    }
    editor = _Editor([*tasks.values(), *chain(*removed.values())], trace, changes, taxonomy)
    for image in {*changes.images, *edits.marks} & edits.numbers.keys():
        editor.edit([tasks[number] for number in edits.numbers[image]], image, edits)
        for number in edits.numbers[image]:
            text = literals.rewritten(texts[number], tasks[number], style)
            texts.replaced[number] = [] if image in edits.dropped else [text]
    arriving: list[tuple[Place, list[str]]] = []
    for arrival in edits.arrivals:
        editor.edit(
            own := removed[arrival.image] or [editor.new_task(arrival)], arrival.image, edits
        )
        arriving += [
            (place, [literals.rewritten(row["text"], task, style)])
            for place, row, task in zip(arrival.places, arrival.removed, own, strict=False)
        ] or [(LAST, [style.written(own[0])])]
    insert_rows(texts.replaced, texts.__getitem__, trace.numbers, arriving)
    return texts.text()


class _Editor:
    """Changes parsed tasks. A new tag answers the question that it answers in others."""

    def __init__(
        self, tasks: list[Task], trace: Trace, changes: Changes, taxonomy: Taxonomy
    ) -> None:
        self._taxonomy = taxonomy
        self._key, self._qualified, self._data = trace.answers, trace.qualified, tasks[0]["data"]
        self._changes, self._options = changes, changes.source.origin.options
        self._split_key = self._options.split_column or "split"
        self._split_words = split_words(as_text(one["data"].get(self._split_key)) for one in tasks)
        self._questions: dict[str, Task] = {}
        self._uses: dict[str, Counter[str]] = defaultdict(Counter)
        self._has_regions = False
        for result in (one for task in tasks for one in self._results(task)):
            taxonomy.learn(result)
            if not _is_question(result):
                self._has_regions |= bool(tags_within(result.get("value")))
            else:
                name = as_text(result.get("from_name"))
                self._questions.setdefault(name, dict(result))
                for key in ("", *map(tag_key, self._tags(result))):
                    self._uses[key][name] += 1

    def _results(self, task: Task) -> list[Task]:
        answers = counted_answers(task.get(self._key) or [])
        results = [result for answer in answers for result in answer.get("result") or []]
        return [result for result in results if gives_tags(result, self._options.tags_column)]

    def _prefix(self, question: object) -> str:
        return f"{question}: " if question in self._qualified else ""

    def _tags(self, result: Task) -> list[str]:
        prefix = self._prefix(result.get("from_name"))
        return [prefix + tag for tag in tags_within(result.get("value"))]

    def new_task(self, arrival: Arrival) -> Task:
        named = ["image"] * ("image" in self._data)
        named += [key for key, value in self._data.items() if names_a_file(value)]
        data = {self._options.image_column or next(iter(named), "image"): arrival.name}
        if arrival.path and PATH_COLUMN in self._data:
            data[PATH_COLUMN] = arrival.path
        if "url" in self._data:
            data.setdefault("url", label_studio.url_of(arrival.name))
        return {"data": data, self._key: []}

    def edit(self, tasks: list[Task], image: str, edits: FileEdits) -> None:
        """Change the tasks of one image. Its new tags go into the first."""
        has = [tag for task in tasks for one in self._results(task) for tag in self._tags(one)]
        edit = self._changes.edits.get(image, TagEdit()).in_list(has)
        for task in tasks:
            if image in edits.splits:
                task["data"][self._split_key] = self._split_words[edits.splits[image]]
            if image in edits.marks:
                task["data"][MARKS_COLUMN] = edits.marks[image]
            if not (answers := counted_answers(task.get(self._key) or [])) and edit.added:
                task[self._key] = [*(task.get(self._key) or []), *(answers := [{}])]
            for answer in answers if edit else ():
                self._edit_answer(answer, edit)
            edit = replace(edit, added=())

    def _edit_answer(self, answer: Task, edit: TagEdit) -> None:
        pending: dict[str, list[str]] = defaultdict(list)
        for tag in edit.added:
            name = self._question_for(tag)
            pending[name].append(tag.removeprefix(self._prefix(name)))
        old = answer.get("result") or []
        new = [one for one in old if self._edit_result(one, edit, pending)]
        if (new := new + [self._new_result(*one) for one in pending.items()]) != old:
            answer["result"] = new

    def _edit_result(self, result: Task, edit: TagEdit, pending: dict[str, list[str]]) -> bool:
        """Change a result, and say whether it stays. A region keeps its outline with no label."""
        if not gives_tags(result, self._options.tags_column) or not (old := result.get("value")):
            return True
        name, is_question = as_text(result.get("from_name")), _is_question(result)
        prefix = self._prefix(name)
        names = {edit.tag_key(tag): edit.new_name(prefix + tag) for tag in tags_within(old)}
        renamed = {key: new.removeprefix(prefix) for key, new in names.items() if new}
        own = TagEdit(
            pending.pop(name, []) if is_question else [], set(names), renamed, edit.tag_key
        )
        result["value"] = new = retagged(old, own, self._taxonomy)
        return new == old or (new is not None and bool(not is_question or tags_within(new)))

    def _question_for(self, tag: str) -> str:
        if named := [name for name in self._qualified if tag.startswith(self._prefix(name))]:
            return named[0]
        if uses := self._uses.get(tag_key(tag)) or self._uses.get(""):
            return uses.most_common(1)[0][0]
        if self._has_regions:
            raise UnwritableError(f"its tags label regions, and '{tag}' has no region")
        return (self._options.tags_column or label_studio.CHOICES["from_name"]).split(",")[0]

    def _new_result(self, name: str, tags: list[str]) -> Task:
        model = self._questions.get(name) or {**label_studio.CHOICES, "from_name": name}
        result: dict[str, Any] = {key: model[key] for key in label_studio.CHOICES if key in model}
        if "taxonomy" in model.get("value", ()):
            return {**result, "value": {"taxonomy": self._taxonomy.edited([], TagEdit(tags))}}
        return {**result, "value": {"choices": tags}}


def _is_question(result: Task) -> bool:
    """Whether a result holds choices for the whole image, rather than for one region."""
    value = result.get("value")
    has_choices = isinstance(value, dict) and ("choices" in value or "taxonomy" in value)
    return has_choices and "original_width" not in result
