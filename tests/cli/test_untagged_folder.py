import json

import numpy as np
import pytest

from annotator.features import encoders
from annotator.features.descriptor import Descriptor


@pytest.fixture
def encoded(monkeypatch):
    """The encoder of each image that is encoded. Small pixels stand in for the networks."""
    names = []

    def describe(self, images, learned):
        names.extend([self.name] * len(images))
        rows = np.array([np.ravel(one.resize((16, 16))) for one in images], np.float32) - 128
        return [Descriptor(self.name, encoders.unit_rows(rows))]

    monkeypatch.setattr(encoders.Siglip, "describe", describe)
    monkeypatch.setattr(encoders.Encoder, "network", lambda self: None)
    return names


@pytest.fixture
def photos(scene, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (folder := tmp_path / "photos").mkdir()
    for at in range(8):
        scene(at).save(folder / f"{at}.jpg")
    return folder


@pytest.mark.parametrize(
    "command", ["evaluate", "tables", "learn --out model", "tag --untagged --likely --apply"]
)
def test_it_says_what_to_do_first_before_it_encodes(command, annotator, photos, encoded):
    code, _, said = annotator(*command.split(), photos)
    assert (code, encoded) == (2, [])
    assert "annotator decide" in said


def test_only_new_photos_are_encoded(annotator, photos, encoded, scene, tmp_path):
    scene(0).save(photos / "copy.png")
    assert json.loads(annotator("audit", photos, "--json").out)["duplicates"] == 1
    assert encoded == ["siglip2"] * 9
    (tmp_path / "answers.csv").write_text("image,tag,present\n1.jpg,food,yes\n2.jpg,food,no\n")
    assert annotator("decide", photos, "answers.csv").code == 0
    assert "at least 10 images" in annotator("evaluate", photos).err
    assert annotator("export", photos, "--format", "xmp", "--out", photos).code == 0
    moved = photos.rename(tmp_path / "archive")
    scene(20).save(moved / "new.jpg")
    assert annotator("bad-images", moved).code == 0
    assert encoded == ["siglip2"] * 10
