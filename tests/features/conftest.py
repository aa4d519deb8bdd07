import numpy as np
import pytest
from PIL import Image

from annotator.features import deep
from annotator.features.classic import Classic
from annotator.formats.files import read_collection


class Album:
    """A native CSV with distinct pictures of coloured blocks; every fourth is a test image."""

    def __init__(self, folder):
        self.folder = folder
        self.rows = {}
        folder.mkdir()

    def add(self, count, split=None):
        for number in range(len(self.rows), len(self.rows) + count):
            blocks = np.random.default_rng(number).integers(0, 256, (6, 8, 3), dtype=np.uint8)
            Image.fromarray(blocks).resize((64, 48), 0).save(self.folder / f"{number}.png")
            side = split or ("test" if number % 4 == 3 else "train")
            self.rows[f"{number}.png"] = f"{['cat', 'dog', 'cat;sky'][number % 3]},{side}"
        return self.read()

    def read(self):
        lines = ["image,tags,split", *(f"{image},{rest}" for image, rest in self.rows.items())]
        (self.folder / "tags.csv").write_text("\n".join(lines))
        return read_collection(self.folder / "tags.csv")


@pytest.fixture
def album(tmp_path):
    return Album(tmp_path / "album")


@pytest.fixture
def computed(monkeypatch):
    """Grows by one for each image that the classic extractor describes."""
    images, describe = [], Classic.describe

    def counting(self, batch, learned):
        images.extend(batch)
        return describe(self, batch, learned)

    monkeypatch.setattr(Classic, "describe", counting)
    return images


@pytest.fixture
def without_torch(monkeypatch):
    monkeypatch.setattr(deep, "is_installed", lambda: False)


@pytest.fixture
def with_torch(require):
    require(deep.is_installed(), "the deep extra")
