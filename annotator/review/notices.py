"""What a review cannot settle alone: conflicts, decisions with no image, and whose review it is."""

from collections import Counter
from dataclasses import replace
from typing import NamedTuple

from annotator.review.edits import tags_given
from annotator.review.log import ReviewLog
from annotator.review.recognition import register
from annotator.review.snapshot import Snapshot
from annotator.review.steps import SourceEdit
from annotator.review.tracked import DROPPED, IGNORED, LOST, Tracked
from annotator.review.verdicts import verdicts_on
from annotator.storage.database import transaction
from annotator.storage.records import Records
from annotator.wording import counted, listing


class Conflict(NamedTuple):
    """Undoing the `action` brings the decision back."""

    image: str
    decided: str
    source: str
    action: str


class Unplaced(NamedTuple):
    """`is_replaced` says that another picture has the image's name."""

    image: str
    decisions: int
    is_replaced: bool
    is_new: bool


class Offer(NamedTuple):
    number: int
    place: str
    steps: int


def conflicts(now: Snapshot) -> list[Conflict]:
    """The decisions that an edit to the source contradicts, and that were neither undone nor made
    again."""
    collection, found = now.collection, []
    for step in now.steps:
        if isinstance(step, SourceEdit) and step.is_conflict:
            for image, tag, present in step.verdicts:
                is_open = image in collection.row_of and image not in verdicts_on(collection, tag)
                if (
                    is_open
                    and (collection.tag_key(tag) in tags_given(collection, image)) == present
                ):
                    sides = (f"not “{tag}”", f"“{tag}”")
                    found.append(Conflict(image, sides[not present], sides[present], step.action))
            for image, split in step.moves:
                row = collection.row_of.get(image)
                if row is not None and collection.split_of(row) == split:
                    found.append(Conflict(image, "another split", split, step.action))
    own = (step for step in now.steps if found and not isinstance(step, SourceEdit))
    decided = {image for step in own for image in step.touched()}
    return [one for one in found if one.image in decided]


def unplaced(log: ReviewLog) -> list[Unplaced]:
    """The images that have decisions and cannot be found. They apply again if it returns."""
    now = log.snapshot()
    lost = {
        name: one
        for name, one in log.images.copy().items()  # Another thread may be adding to it.
        if one.status != DROPPED and name not in now.collection.row_of
    }
    own = (step for step in now.steps if lost and not isinstance(step, SourceEdit))
    counts = Counter(image for step in own for image in step.touched() if image in lost)
    return [
        Unplaced(one.name, counts[name], one.name in log.source.row_of, one.status == LOST)
        for name, one in lost.items()
        if counts[name]
    ]


def offers(log: ReviewLog) -> list[Offer]:
    """The reviews that may be this collection's."""
    with transaction() as db:
        known = register.entries(db)
        return [
            Offer(number, known[number].place, len(register.step_ids(db, number)))
            for number in known[log.number].offered
        ]


def dismiss(log: ReviewLog) -> None:
    """Accept things as they are, so that none of the above is mentioned again."""
    with log.writing() as (db, _):
        steps, images = (Records(name, log.number).refresh(db) for name in ("steps", "images"))
        open_steps = {id: one for id, one in steps.by_id.items() if one.get("is_conflict")}
        steps.put(db, {id: one | {"is_conflict": False} for id, one in open_steps.items()})
        tracked = {id: Tracked(*record) for id, record in images.by_id.items()}
        lost = {id: one for id, one in tracked.items() if one.status == LOST}
        images.put(db, {id: one._replace(status=IGNORED) for id, one in lost.items()})
        register.save(db, log.number, replace(register.entries(db)[log.number], offered=()))


def conflict_sentence(found: list[Conflict]) -> str:
    images = listing(dict.fromkeys(one.image for one in found), 3)
    conflict = "conflicts" if len(found) == 1 else "conflict"
    return (
        f"{counted(len(found), 'decision')} {conflict} with later edits to the source, which "
        f"win: on {images}."
    )


def unplaced_sentence(lost: list[Unplaced]) -> str:
    decisions = counted(sum(one.decisions for one in lost), "decision")
    return (
        f"{decisions} could not be placed, as the picture is no longer in the collection: "
        f"{listing((one.image for one in lost), 3)}."
    )


def offer_sentence(offer: Offer) -> str:
    return (
        f"The review of {offer.place} ({counted(offer.steps, 'step')}) may be this "
        "collection's, but that is not certain, so it was left out. To attach it, run "
        f"`annotator attach COLLECTION --review {offer.number}`."
    )


def notes(log: ReviewLog) -> list[str]:
    """For commands and the library, which never ask, but say how to answer."""
    sentences = []
    if count := sum(map(len, log.snapshot().collection.machine_tags.values())):
        sentences.append(
            f"Holds {counted(count, 'machine tag')}. Until you confirm one, it is neither "
            "counted nor learned from."
        )
    if found := conflicts(log.snapshot()):
        sentences.append(f"{conflict_sentence(found)} See `annotator history`.")
    if lost := [one for one in unplaced(log) if one.is_new]:
        sentences.append(f"{unplaced_sentence(lost)} See `annotator history`.")
    return sentences + [offer_sentence(offer) for offer in offers(log)]
