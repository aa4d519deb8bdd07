"""Completing a review that version 1 of the store kept, which knew images by name alone."""

from collections.abc import Sequence
from dataclasses import replace

from annotator.collection import Collection
from annotator.review import exchange
from annotator.review.log import ReviewLog
from annotator.review.recognition import register
from annotator.review.recognition.identity import v1_namesakes
from annotator.review.recognition.pictures import Known, Pictures
from annotator.review.steps import Rule, Step, step_from_json
from annotator.storage.database import store_file, transaction
from annotator.storage.records import Records
from annotator.tags import tag_keys


def upgrade(pictures: Pictures, number: int) -> None:
    """Record the steps again, with their pictures and with the images that each rule changes."""
    with transaction() as db:
        if register.entries(db)[number].v1_sample is None:
            return
    with transaction(write=True) as db:
        known = register.entries(db)
        if known[number].v1_sample is None:
            return
        reviews = [number, *v1_namesakes(pictures, known, known[number])]
        steps: list[Step] = []
        for one in reviews:
            records = Records("steps", one).refresh(db).by_id.values()
            stored = [step_from_json(record, store_file()) for record in records]
            steps += _less_exported_rules(pictures.collection, known[one].v1_sample or (), stored)
        own = Records("steps", number).refresh(db)
        own.put(db, dict.fromkeys(own.by_id))
        if len(reviews) > 1:
            steps.sort(key=lambda step: step.time)
        exchange.adopt(ReviewLog(pictures, number), exchange.Document(steps))
        register.save(db, number, replace(known[number], v1_sample=None))
        for other in reviews[1:]:
            register.save(db, other, replace(known[other], successor=number))


def _less_exported_rules(
    source: Collection, sample: Sequence[Known], steps: list[Step]
) -> list[Step]:
    """If the source has become what the first steps make of the sample, it holds those steps."""
    sampled = {one.name: one.tags or () for one in sample if one.name in source.row_of}
    if not any(isinstance(step, Rule) for step in steps):
        return steps
    current = source.with_tags([sampled.get(image, ()) for image in source.images])

    def tags_in(collection: Collection) -> list[set[str]]:
        rows = (collection.row_of[image] for image in sampled)
        return [tag_keys(collection.tags_of(row)) for row in rows]

    written, now = 0, tags_in(source)
    while tags_in(current) != now:
        if written == len(steps):
            return steps
        current = steps[written].bound(current).apply(current)
        written += 1
    return [
        replace(step, images=[]) if at < written and isinstance(step, Rule) else step
        for at, step in enumerate(steps)
    ]
