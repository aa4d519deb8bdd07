"""The review of a corrected copy, which starts empty because its files hold the decisions."""

from dataclasses import replace
from pathlib import Path

from annotator.formats.detect import EarlierReading
from annotator.formats.files import read_collection
from annotator.review.log import ReviewLog
from annotator.review.recognition import register
from annotator.review.recognition.likeness import marks_of, sample_of
from annotator.review.recognition.pictures import Known, Pictures
from annotator.review.recognition.register import Entry, Reading, place_of
from annotator.storage.database import transaction
from annotator.storage.records import Records


def register_copy(log: ReviewLog, out: Path) -> None:
    """Give a copy an empty review, or it would inherit exclusions that could pass to twins.

    It does keep a split that was made for the source.
    """
    source = log.source
    path = out / source.source.name if source.source.is_file() and out.is_dir() else out
    earlier = EarlierReading.of(source.origin)
    copy = read_collection(path, source.origin.options, earlier=earlier, with_pictures=False)
    sample, excluded = sample_of(Pictures(copy)), log.snapshot().collection.excluded
    entry = Entry(
        str(place_of(copy)), sample, reading=Reading.of(copy), marks=marks_of(copy, sample)
    )
    entry = replace(entry, started_untagged=source.origin.started_untagged)
    with transaction(write=True) as db:
        known = register.entries(db)
        former = next((n for n, one in known.items() if one.place == entry.place), None)
        if former is not None and register.step_ids(db, former):
            return  # An earlier copy here was reviewed, and this one is an edit to it.
        number = former or max(known) + 1
        register.save(db, number, replace(entry, seen=max(one.seen for one in known.values()) + 1))
        if not copy.has_split and (test := Records("splits", log.number).refresh(db).only):
            staying = [one for one in test if Known(*one).name not in excluded]
            Records("splits", number).refresh(db).set_only(db, staying)
