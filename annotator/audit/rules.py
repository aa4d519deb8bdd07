"""Rules such as `leaks>0` and `wrong>2%`, which an audit passes or breaks."""

from __future__ import annotations

import re
from fractions import Fraction
from typing import TYPE_CHECKING, NamedTuple

from annotator.errors import InputError
from annotator.wording import counted

if TYPE_CHECKING:
    from annotator.audit.auditor import Auditor

_OF_TAGS = ("wrong", "missing", "wrong.flagged", "missing.flagged")
_OF_PAIRS = ("leaks", "duplicates")
_MEASURES = (*_OF_TAGS, *_OF_PAIRS, "bad-images", "skipped", "untagged")
_OPPOSITE = {">": "<=", ">=": "<"}
_RULE = re.compile(
    r"\s*([\w.-]+)\s*(>=?)\s*([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})\s*(%?)\s*"
)


class Outcome(NamedTuple):
    is_broken: bool
    sentence: str


class FailRule(NamedTuple):
    measure: str
    operator: str
    limit: str
    percent: str

    @classmethod
    def parse(cls, text: str) -> FailRule:
        if not (match := _RULE.fullmatch(text.lower())):
            raise InputError(
                f"“{text[:60]}” is not a rule. Write one such as 'leaks>0' or 'wrong>2%', in "
                "quotes, since a shell takes > for a redirection."
            )
        rule = cls(*match.groups())
        if rule.measure not in _MEASURES:
            raise InputError(
                f"The rule “{text[:60]}” must be about one of: {', '.join(_MEASURES)}."
            )
        if not rule.percent and 0 < Fraction(rule.limit) < 1:
            raise InputError(f"The rule “{text}” needs a whole count, or a percentage such as 2%.")
        return rule

    @property
    def needs_features(self) -> bool:
        return self.measure in _OF_PAIRS

    def check(self, audit: Auditor) -> Outcome:
        count, facts = _count(self.measure, audit)
        limit = Fraction(self.limit)
        if self.percent:
            is_of_tags, collection = self.measure in _OF_TAGS, audit.collection
            whole = collection.labels.nnz if is_of_tags else len(collection)
            whole += len(_skipped_images(audit)) if self.measure == "skipped" else 0
            unit = "tags given" if is_of_tags else "images"
            facts += f", which is {count / max(whole, 1):.2%} of the {whole:,} {unit}"
            limit *= Fraction(whole, 100)
        is_broken = count > limit or (self.operator == ">=" and count == limit)
        verdict = "Failed" if is_broken else "Passed"
        holds = self.operator if is_broken else _OPPOSITE[self.operator]
        return Outcome(is_broken, f"{verdict} ({''.join(self._replace(operator=holds))}): {facts}.")


def _count(measure: str, audit: Auditor) -> tuple[int, str]:
    """The number, and the same in words."""
    collection = audit.collection
    if measure in _OF_TAGS:
        kind, _, only_flagged = measure.partition(".")
        estimated, flagged = getattr(audit.summary(), kind)
        if only_flagged or estimated is None:
            why = "" if only_flagged else " (the total cannot be estimated)"
            return flagged, f"{flagged:,} flagged as {kind}{why}"
        return estimated, f"about {estimated:,} {kind}"
    if measure in _OF_PAIRS:
        count = getattr(audit.summary(), measure)
        if measure == "duplicates":
            return count, f"{counted(count, 'pair')} of near-duplicates"
        where = "the split that Annotator made" if collection.origin.is_split_made else "the splits"
        return count, f"{counted(count, 'pair')} of near-duplicates across {where}"
    if measure == "bad-images":
        count = len(audit.bad_images())
        return count, counted(count, "bad image")
    count = (
        len(_skipped_images(audit)) if measure == "skipped" else int((~collection.is_tagged).sum())
    )
    return count, f"{count:,} {measure}"


def _skipped_images(audit: Auditor) -> set[str]:
    """The images that could not be used. Excluding one in review is no fault."""
    return {one.image for one in audit.collection.skipped} - audit.collection.excluded
