"""The tags that a source says an image lacks for certain, or may or may not have."""

from collections.abc import Mapping, Sequence

from annotator.collection import ReadOptions
from annotator.errors import InputError
from annotator.wording import counted, option

ByImage = Mapping[str, Sequence[str]]

UNVERIFIED = (
    "This source verifies only some absences. Any other tag that an image lacks was never checked, "
    "and is learned and measured as an ordinary negative."
)


def are_trusted(options: ReadOptions) -> bool:
    if (choice := (options.absences or "trust").lower()) not in ("trust", "check"):
        raise InputError(f"{option('absences')} is 'trust' or 'check', not '{options.absences}'.")
    return choice == "trust"


def notes(absent: ByImage, unknown: ByImage) -> list[str]:
    def size(tags: ByImage) -> str:
        return f"{counted(sum(map(len, tags.values())), 'tag')} on {counted(len(tags), 'image')}"

    sentences = []
    if absent:
        sentences.append(
            f"The source marks {size(absent)} as verified absent. These are sure negatives, and "
            f"are never listed as missing; use {option('absences', 'check')} to have them audited "
            "too."
        )
    if unknown:
        sentences.append(
            f"The source marks {size(unknown)} as unknown. These are neither given nor listed as "
            "missing; learning and the measures count them as ordinary negatives."
        )
    return sentences
