"""Plant copies and spoiled pictures among photographs, and see what Annotator and cleanvision find.

    python -m benchmarks.images COLLECTION [--features F]... [--part N] [--folder DIR]

The limits were chosen on parts 0 and 1 of Corel-5k. `--untouched` counts what each flags in the
collection as it is.
"""

import argparse
import contextlib
import io
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from annotator import load_features, open_collection
from annotator.audit import Audit, duplicate_groups, find_bad_images
from annotator.collection import Collection
from benchmarks.image_faults import COPIES, FAULTS, plant

# cleanvision's name for each of our faults. It does not look for outliers.
PEER_ISSUES = {"blurred": "blurry", "dark": "dark", "blank": "low_information", "tiny": "odd_size"}


class Detections(NamedTuple):
    groups: list[set[str]]
    flagged: dict[str, set[str]]
    copies: list[set[str]] | None = None  # the groups that are called copies of one picture


def by_annotator(collection: Collection, specs: list[str]) -> dict[str, Detections]:
    collection, features, _ = load_features(collection, specs)
    audit, start = Audit(collection, features), time.process_time()
    found = duplicate_groups(audit)
    groups = [set(group.images) for group in found]
    copies = [set(group.images) for group in found if group.is_same_picture]
    bad = find_bad_images(collection, features)
    print(f"Annotator: {time.process_time() - start:.0f} CPU seconds, once it has the features")
    flagged = {fault: set(bad["image"][bad["fault"] == fault]) for fault in FAULTS}
    by_features = pd.Series(collection.images).groupby(audit.copies.groups).agg(set)
    return {
        "Annotator": Detections(groups, flagged, copies),
        "features alone": Detections([group for group in by_features if len(group) > 1], {}),
    }


def by_cleanvision(collection: Collection) -> Detections:
    """With its default settings."""
    from cleanvision import Imagelab

    name_of = dict(zip(map(str, collection.files), collection.images, strict=True))
    start = time.process_time()
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        lab = Imagelab(filepaths=list(name_of))
        lab.find_issues(n_jobs=1, verbose=False)
    print(f"cleanvision: {time.process_time() - start:.0f} CPU seconds")
    sets = [one for kind in ("exact", "near") for one in lab.info[f"{kind}_duplicates"]["sets"]]
    issues = PEER_ISSUES | {"light": "light", "odd shape": "odd_aspect_ratio"}
    flagged = {
        fault: {name_of[file] for file in lab.issues.index[lab.issues[f"is_{issue}_issue"]]}
        for fault, issue in issues.items()
    }
    return Detections([{name_of[file] for file in one} for one in sets], flagged)


def measured(found: Detections, truth: pd.DataFrame) -> dict[str, int]:
    """A spoiled picture counts as found under any name."""
    group_of = {image: at for at, group in enumerate(found.groups) for image in group}
    flagged = set().union(*found.flagged.values())
    row = {}
    for kind in COPIES:
        pairs = truth.loc[truth["kind"] == kind, ["image", "original"]].to_numpy()
        row[kind] = sum(group_of.get(copy, -1) == group_of.get(first) for copy, first in pairs)
    untouched = set(truth["image"][truth["kind"] == ""])
    row["other pairs"] = sum(max(len(group & untouched) - 1, 0) for group in found.groups)
    if found.copies is not None:
        planted = truth.loc[truth["original"] != "", ["image", "original"]].to_numpy()
        row["called copies"] = sum(any({*pair} <= one for one in found.copies) for pair in planted)
    if found.flagged:
        row |= {kind: len(flagged & {*truth["image"][truth["kind"] == kind]}) for kind in FAULTS}
        row["others flagged"] = len(flagged & untouched)
    return row


def counted(found: Detections) -> dict[str, int]:
    pairs = sum(len(group) - 1 for group in found.groups)
    return {"pairs": pairs} | {fault: len(images) for fault, images in found.flagged.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("collection")
    parser.add_argument("--features", action="append", default=[])
    parser.add_argument("--part", type=int, default=2)
    parser.add_argument("--size", type=int, default=1000, help="The pictures in a part.")
    parser.add_argument("--folder", type=Path, help="Keep the planted collection here.")
    parser.add_argument("--untouched", action="store_true")
    given = parser.parse_args()
    collection = open_collection(given.collection, original=True)
    with tempfile.TemporaryDirectory() as temporary:
        if not given.untouched:
            folder = given.folder or Path(temporary)
            truth = plant(collection, folder, given.part, given.size)
            collection = open_collection(folder / "tags.csv", original=True)
        found = by_annotator(collection, given.features)
        found["cleanvision"] = by_cleanvision(collection)
    rows = {
        name: counted(one) if given.untouched else measured(one, truth)
        for name, one in found.items()
    }
    print(pd.DataFrame(rows).astype("Int64").to_string())


if __name__ == "__main__":
    main()
