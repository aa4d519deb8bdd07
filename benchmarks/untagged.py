"""Tagging the rest of a small archive: 300 of Corel-5k's training photos, of which 60 are tagged.

python -m benchmarks.untagged corel5k/tags.csv [--features F]...

Corel's photos come in sets of 100 on one subject, numbered by the thousand. Each archive has 20
photos of 15 sets, and two of the sets have no tagged photo.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

from annotator import open_collection
from annotator.cli.terminal import print_table
from annotator.collection import Collection, Skipped
from annotator.features.loading import Described, load_features
from annotator.pipeline.study import Study
from annotator.pipeline.tagging import Model
from annotator.pipeline.untagged import tag_the_rest

SETS, PHOTOS_A_SET, UNSEEN_SETS, TAGGED = 15, 20, 2, 60
SEEDS = range(300, 312)  # The settings were chosen on other archives.


def draw(corel: Collection, seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The archive's rows, those that are tagged, and those of the unseen sets."""
    random = np.random.default_rng(seed)
    set_of = np.array([int(Path(image).stem) // 1000 for image in corel.images])
    is_usable = corel.is_tagged & ~corel.is_test
    sets = [
        random.choice(np.flatnonzero(is_usable & (set_of == one)), PHOTOS_A_SET, replace=False)
        for one in random.choice(np.unique(set_of), SETS, replace=False)
    ]
    tagged = random.choice(np.concatenate(sets[UNSEEN_SETS:]), TAGGED, replace=False)
    return np.sort(np.concatenate(sets)), tagged, np.concatenate(sets[:UNSEEN_SETS])


def archive(corel: Described, rows: np.ndarray, tagged: np.ndarray) -> Study:
    whole = corel.collection
    others = np.delete(np.array(whole.images), rows)
    part = whole.without([Skipped(image, "") for image in others])
    part = part.with_tags([whole.tags_of(row) if row in tagged else () for row in rows])
    return Study(Described(replace(part, skipped=()), corel.features[rows], corel.recipe))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("collection")
    parser.add_argument("--features", action="append", default=[])
    arguments = parser.parse_args()
    corel = load_features(open_collection(arguments.collection, original=True), arguments.features)
    whole, counts = corel.collection, dict[str, list[tuple[int, int, int]]]()
    for seed in SEEDS:
        rows, tagged, unseen = draw(whole, seed)
        study = archive(corel, rows, tagged)
        model, rest = Model.learn(study, "best"), np.setdiff1d(rows, tagged)
        images, features = [whole.images[row] for row in rest], corel.features[rest]
        for name, found in {
            "--untagged --likely": tag_the_rest(study, model)[0],
            "--likely, as new files": model.suggest(images, features, likely=True),
            "--min-probability 0.5": model.suggest(images, features, top=None, min_probability=0.5),
        }.items():
            pairs = [(whole.row_of[one.image], one.tag) for one in found]
            right = sum(tag in whole.tags_of(row) for row, tag in pairs)
            guessed = len({row for row, _ in pairs}.intersection(unseen.tolist()))
            counts.setdefault(name, []).append((right, len(pairs), guessed))
    table = []
    for name, samples in counts.items():
        right, given, guessed = np.mean(samples, axis=0)
        table.append([name, right / given, f"{right:.0f}", guessed / (UNSEEN_SETS * PHOTOS_A_SET)])
    print_table(["tags", "share right", "right tags", "unseen photos given any"], table)


if __name__ == "__main__":
    main()
