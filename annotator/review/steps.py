"""The kinds of decision. Each is one class that checks, applies, describes and stores itself."""

import uuid
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, fields, replace
from datetime import UTC, datetime
from typing import Any, ClassVar, Self

from annotator.collection import Collection
from annotator.errors import InputError
from annotator.review.edits import Verdict, rows_with, updated, with_pairs_set, with_tag_renamed
from annotator.review.verdicts import folded, verdicts_on

# Gives typed tags as the collection spells them.
Speller = Callable[[Iterable[str]], dict[str, str]]


@dataclass(frozen=True, kw_only=True)
class Step(ABC):
    """One thing that a reviewer did, and that one undo takes back. `time` is in UTC."""

    kind: ClassVar[str]
    reason: str = ""
    time: str = field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="seconds"))
    id: str = field(default_factory=lambda: uuid.uuid4().hex)

    @abstractmethod
    def resolved(self, current: Collection, spell: Speller) -> Self:
        """The step as typed, made ready to store; an InputError if it makes no sense."""

    @abstractmethod
    def apply(self, collection: Collection) -> Collection:
        """The collection after this step. An image or a tag that has gone is passed over."""

    @abstractmethod
    def describe(self) -> str: ...

    @abstractmethod
    def defect(self) -> str:
        """What is wrong with the fields of an imported step, if anything."""

    @property
    def pairs(self) -> Sequence[Verdict]:
        """The single pairs that it decides; a rule for a whole tag has none."""
        return ()

    def as_json(self) -> dict[str, Any]:
        return {"kind": self.kind} | {name: value for name, value in vars(self).items() if value}


@dataclass(frozen=True)
class Decide(Step):
    """Each (image, tag, present) of `verdicts` holds."""

    kind = "decide"
    verdicts: Sequence[Verdict] = ()

    @property
    def pairs(self) -> Sequence[Verdict]:
        return self.verdicts

    def resolved(self, current: Collection, spell: Speller) -> Self:
        spelling = spell({tag for _, tag, _ in self.verdicts})
        for image, _, _ in self.verdicts:
            if image not in current.row_of:
                raise InputError(f"{current.source} has no image “{image}”.")
        verdicts = [(image, spelling[tag], bool(present)) for image, tag, present in self.verdicts]
        return replace(self, verdicts=verdicts)

    def apply(self, collection: Collection) -> Collection:
        tags = {folded(tag) for _, tag, _ in self.verdicts}
        touched = {tag: dict(verdicts_on(collection, tag)) for tag in tags}
        for image, tag, present in self.verdicts:
            touched[folded(tag)][image] = present
        edited = with_pairs_set(collection, self.verdicts)
        return updated(edited, verdicts={**collection.verdicts, **touched})

    def describe(self) -> str:
        images, tags, answers = (set(part) for part in zip(*self.verdicts, strict=True))
        if len(self.verdicts) == len(tags) == len(answers) == 2 and len(images) == 1:
            tag_that_is = {present: tag for _, tag, present in self.verdicts}
            return f"“{tag_that_is[True]}”, not “{tag_that_is[False]}”, on {min(images)}"
        what = f"“{min(tags)}”" if len(tags) == 1 else f"{len(tags):,} tags"
        where = min(images) if len(images) == 1 else f"{len(images):,} images"
        verb = "decided" if len(answers) == 2 else "confirmed" if True in answers else "ruled out"
        return f"{what} {verb} on {where}"

    def defect(self) -> str:
        match self.verdicts:
            case [_, *_] if all(map(_is_verdict, self.verdicts)):
                return ""
        return "each verdict must be [image, tag, true or false], and there must be one"


@dataclass(frozen=True)
class _Rule(Step):
    """A step about all the images that have `tag`."""

    may_change_case: ClassVar[bool] = False
    tag: str = ""
    target: str = ""

    def resolved(self, current: Collection, spell: Speller) -> Self:
        spelling = spell([self.tag, self.target])
        tag, target = spelling[self.tag], spelling[self.target]
        if tag not in current.column_of:
            raise InputError(f"No image has the tag “{tag}”.")
        if target not in current.column_of or (target == tag and self.may_change_case):
            target = self.target.strip()
        if target == tag:
            raise InputError(f"Choose a second tag that differs from “{tag}”.")
        return replace(self, tag=tag, target=target)

    def defect(self) -> str:
        return "" if is_name(self.tag) and is_name(self.target) else "expected a tag and a target"


@dataclass(frozen=True)
class Rename(_Rule):
    """`tag` becomes `target`, merging with it if it exists. Its verdicts follow it."""

    kind = "rename"
    may_change_case = True

    def apply(self, collection: Collection) -> Collection:
        verdicts = dict(collection.verdicts)
        moved = verdicts.pop(folded(self.tag), {})
        merged = verdicts[folded(self.target)] = dict(verdicts.get(folded(self.target), {}))
        merged |= {image: present or merged.get(image, False) for image, present in moved.items()}
        return updated(with_tag_renamed(collection, self.tag, self.target), verdicts=verdicts)

    def describe(self) -> str:
        return f"“{self.tag}” becomes “{self.target}”"


@dataclass(frozen=True)
class Imply(_Rule):
    """Images with `tag` gain `target`, except the `spared`, where it had been ruled out."""

    kind = "imply"
    spared: Sequence[str] = ()

    def resolved(self, current: Collection, spell: Speller) -> Self:
        answers = verdicts_on(current, self.target)
        spared = [image for image, present in answers.items() if not present]
        return replace(super().resolved(current, spell), spared=spared)

    def apply(self, collection: Collection) -> Collection:
        images = {collection.images[row] for row in rows_with(collection, self.tag)}
        gaining = images.difference(self.spared)
        return with_pairs_set(collection, [(image, self.target, True) for image in gaining])

    def describe(self) -> str:
        return f"“{self.tag}” implies “{self.target}”"

    def defect(self) -> str:
        if isinstance(self.spared, list | tuple) and all(map(is_name, self.spared)):
            return super().defect()
        return "expected a list of spared images"


KINDS: dict[str, type[Step]] = {step.kind: step for step in (Decide, Rename, Imply)}


def step_from_json(entry: dict[str, Any], place: object) -> Step:
    if (kind := KINDS.get(str(entry.get("kind")))) is None:
        raise InputError(
            f"{place}: “{entry.get('kind')}” is not a kind of step that this Annotator knows "
            f"({', '.join(KINDS)}). If a newer one wrote it, upgrade Annotator."
        )
    given = {one.name: entry[one.name] for one in fields(kind) if one.name in entry}
    return kind(**given | {name: str(entry.get(name, "")) for name in ("id", "time", "reason")})


def replay(collection: Collection, steps: Iterable[Step]) -> Collection:
    """Apply the steps in order. A run of single decisions is applied as one, which is quicker."""
    waiting: list[Verdict] = []
    for step in steps:
        if isinstance(step, Decide):
            waiting += step.verdicts
        else:
            collection, waiting = step.apply(Decide(waiting).apply(collection)), []
    return Decide(waiting).apply(collection)


def is_name(value: Any) -> bool:
    return isinstance(value, str) and bool(value.strip())


def _is_verdict(value: Any) -> bool:
    match value:
        case [image, tag, bool()]:
            return is_name(image) and is_name(tag)
    return False
