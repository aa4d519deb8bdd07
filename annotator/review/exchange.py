"""A review as a JSON document, to hand to a colleague."""

import json
from collections.abc import Iterable
from typing import Any

from annotator.errors import InputError
from annotator.review.steps import Step, is_name, step_from_json

FORMAT = "annotator-review"
VERSION = 1


def write_review(steps: Iterable[Step]) -> str:
    document = {"format": FORMAT, "version": VERSION, "steps": [step.as_json() for step in steps]}
    return json.dumps(document) + "\n"


def read_review(text: str | bytes, name: str) -> list[Step]:
    try:
        document = json.loads(text.removeprefix("\ufeff") if isinstance(text, str) else text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name}: not a review exported by Annotator ({error}).") from error
    match document:
        case {"format": "annotator-review", "version": int(version)} if version > VERSION:
            raise InputError(
                f"{name}: the review has version {version}, and this Annotator reads up to "
                f"{VERSION}. Upgrade Annotator to import it."
            )
        case {"format": "annotator-review", "version": 1, "steps": list(entries)}:
            return [_step(entry, f"{name}, step {at}") for at, entry in enumerate(entries, 1)]
    raise InputError(f"{name}: not a review exported by Annotator.")


def _step(entry: Any, place: str) -> Step:
    if not isinstance(entry, dict) or not is_name(entry.get("id")):
        raise InputError(f"{place}: expected an object with an id.")
    step = step_from_json(entry, place)
    if defect := step.defect():
        raise InputError(f"{place}: {defect}.")
    return step
