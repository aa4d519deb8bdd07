"""Keeping apart the answers to a labelling tool's questions, where they would be one tag."""

from collections import Counter
from collections.abc import Iterable, Mapping

from annotator.formats.reading.builder import Builder
from annotator.formats.reading.cells import as_flag
from annotator.tags import tag_key
from annotator.wording import listing, option


def qualified(question: str, answer: str) -> str:
    return answer.strip() and f"{question}: {answer.strip()}"


def clashing(answers: Mapping[str, Iterable[str]], into: Builder) -> list[str]:
    """The questions that share an answer, or that are among several answered yes or no."""
    keys = {question: set(map(tag_key, tags)) - {""} for question, tags in answers.items()}
    uses = Counter(key for own in keys.values() for key in own)
    yes_no = [one for one, own in keys.items() if own and None not in map(as_flag, own)]
    found = [
        one
        for one, own in keys.items()
        if any(uses[key] > 1 for key in own) or (one in yes_no and len(yes_no) > 1)
    ]
    if found:
        into.note(
            f"The questions {listing(found)} have answers alike, so their tags start with the "
            f"question's name. Use {option('tags-column')} {found[0]} to read one alone."
        )
    return found
