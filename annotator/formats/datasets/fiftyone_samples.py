"""samples.json, which FiftyOne writes when it exports a whole data set in its own format."""

from pathlib import Path
from typing import Any

from annotator.errors import InputError
from annotator.formats.format import Format
from annotator.formats.reading.builder import Builder
from annotator.formats.reading.cells import as_text, tags_within
from annotator.formats.reading.splits import split_named
from annotator.formats.reading.text import objects_in, read_json
from annotator.wording import listing, option

# Each kind of label, and the key of its list if it has several.
_LABELS = {"Classification": ""} | {
    kind: kind.lower() for kind in ("Classifications", "Detections", "Polylines", "Keypoints")
}


def has_labels(document: Any) -> bool:
    return bool(_label_fields(document))


def _label_fields(document: Any) -> list[str]:
    samples = document.get("samples") if isinstance(document, dict) else None
    samples = [one for one in samples if isinstance(one, dict)] if isinstance(samples, list) else []
    values = ((key, one) for sample in samples for key, one in sample.items())
    fields = (
        key for key, one in values if isinstance(one, dict) and str(one.get("_cls")) in _LABELS
    )
    return list(dict.fromkeys(fields))


def read(path: Path, into: Builder) -> None:
    read_document(read_json(path, into.options.encoding), path, into)


def read_document(document: Any, path: Path, into: Builder) -> None:
    """Add each sample with its labels.

    A sample's own `tags` hold its split, and a model's guesses lie in a field of their own.
    """
    if not (fields := _label_fields(document)):
        raise InputError(f"{path}: expected FiftyOne's 'samples', with a field of labels.")
    into.options_used.add("tags_column")
    chosen = ["ground_truth"] if "ground_truth" in fields else fields
    if into.options.tags_column:
        chosen = [name.strip() for name in into.options.tags_column.split(",")]
    if set(chosen) - {*fields, "tags"} or (len(chosen) > 1 and not into.options.tags_column):
        raise InputError(
            f"{path}: its labels are in {listing(fields)}. Choose with {option('tags-column')}."
        )
    into.note(f"Read the labels in {listing(chosen)}; {option('tags-column')} picks another field.")
    for number, sample in enumerate(objects_in(document, "samples", path), 1):
        place = f"{path}, sample {number}"
        if not (name := as_text(sample.get("filepath"))).strip():
            raise InputError(f"{place}: it has no filepath.")
        own = tags_within(sample.get("tags"))
        tags = [tag for tag in own if "tags" in chosen and not split_named(tag)]
        for field in (sample[key] for key in chosen if isinstance(sample.get(key), dict)):
            key = _LABELS.get(str(field.get("_cls")))
            labels = objects_in(field, key, place) if key else [field]
            tags += [as_text(label.get("label")) for label in labels]
        into.add(name, tags, next(filter(None, map(split_named, own)), ""))


FORMAT = Format("fiftyone-samples", "FiftyOne's samples.json.", read, (".json",))
