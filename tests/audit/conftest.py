from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from annotator.collection import Collection, Origin, tag_matrix


@pytest.fixture(scope="session")
def collect():
    """Makes a collection of the images "0", "1", … from their tags."""

    def make(tag_lists, test=()):
        images = tuple(map(str, range(len(tag_lists))))
        is_test = np.isin(np.arange(len(images)), test)
        files = (None,) * len(images)
        return Collection(
            images,
            *tag_matrix(tag_lists),
            is_test,
            True,
            files,
            Origin(Path("zoo.csv"), "csv", images),
        )

    return make


@pytest.fixture
def pictured(collect, tmp_path):
    """Makes a collection of these pictures, all with one tag."""

    def make(pictures):
        files = tuple(tmp_path / f"{row}.png" for row in range(len(pictures)))
        for picture, file in zip(pictures, files, strict=True):
            picture.save(file)
        return replace(collect([{"a"}] * len(files)), files=files)

    return make


@pytest.fixture
def zoo():
    """Tags and features of 60 images of each subject in turn. Lions look much like tigers."""
    subjects = ["lion", "tiger", "horse", "eagle", "car", "boat", "rose", "oak"]
    random = np.random.default_rng(0)
    looks = random.normal(size=(len(subjects) + 1, 24))
    looks[1] = looks[0] + 0.35 * random.normal(size=24)
    subject, has_sky = np.repeat(np.arange(len(subjects)), 60), random.random(480) < 0.3
    features = looks[subject] + has_sky[:, None] * looks[-1] + 0.7 * random.normal(size=(480, 24))
    tags = [
        {subjects[one], *["animal"] * int(one < 4), *["sky"] * int(sky)}
        for one, sky in zip(subject, has_sky, strict=True)
    ]
    return tags, features
