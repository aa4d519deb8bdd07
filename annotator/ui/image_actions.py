"""The step that an action of the Images page stands for."""

from collections.abc import Mapping
from typing import Any

from annotator.collection import Collection
from annotator.errors import InputError
from annotator.review.steps import Decide, Dismiss, Exclude, Move, Step


def step_for(event: Mapping[str, Any], now: Collection, id: str) -> Step:
    """The step that an event asks for.

    `event` has the `choice`, the `images` that were on screen and the `chosen` one.
    """
    images = event["images"]
    if not now.excluded.isdisjoint([*images, event["chosen"]]):
        raise InputError("One of these images has been excluded, so nothing was done. Look again.")
    match event["choice"]:
        case "keep":
            others = [(image, True) for image in images if image != event["chosen"]]
            return Exclude(others, id=id, reason="another copy is kept")
        case "exclude":
            return Exclude([(image, True) for image in images], id=id, reason=event["fault"])
        case "one split":
            return Move([(image, event["split"]) for image in images], id=id, reason="leak mended")
        case "same tags":
            verdicts = [
                (image, tag, tag in event["tags"])
                for image in images
                for tag in sorted({*now.tags_of(now.row_of[image])} ^ {*event["tags"]})
            ]
            return Decide(verdicts, id=id, reason="as on its duplicates")
        case _:
            return Dismiss([(image, event["fault"]) for image in images], id=id)
