"""A review as a JSON document, to hand to a colleague."""

import json
from collections.abc import Iterable
from typing import Any

from annotator.errors import InputError
from annotator.workspace.steps import Step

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
    if not isinstance(entry, dict) or not _is_name(entry.get("id")):
        raise InputError(f"{place}: expected an object with an id.")
    common: dict[str, Any] = {key: str(entry.get(key, "")) for key in ("id", "time", "reason")}
    match entry:
        case {"kind": "decide", "verdicts": list(verdicts)} if verdicts:
            if not all(map(_is_verdict, verdicts)):
                raise InputError(f"{place}: each verdict must be [image, tag, true or false].")
            return Step("decide", verdicts, **common)
        case {"kind": "rename" | "imply" as kind, "tag": tag, "target": target}:
            spared = entry.get("spared", [])
            if isinstance(spared, list) and all(map(_is_name, [tag, target, *spared])):
                return Step(kind, tag=tag, target=target, spared=spared, **common)
    raise InputError(f"{place}: expected a complete step of the kind decide, rename or imply.")


def _is_name(value: Any) -> bool:
    return isinstance(value, str) and bool(value.strip())


def _is_verdict(value: Any) -> bool:
    match value:
        case [image, tag, bool()]:
            return _is_name(image) and _is_name(tag)
    return False
