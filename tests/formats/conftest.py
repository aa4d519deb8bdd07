from types import SimpleNamespace

import pytest
from PIL import Image

from annotator.collection import ReadOptions
from annotator.formats.files import read_collection
from annotator.utils.progress import listening


@pytest.fixture
def make(tmp_path):
    """Write files under tmp_path and return the first. None stands for a small picture."""

    def write(files):
        for number, (name, content) in enumerate(files.items()):
            path = tmp_path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                Image.new("RGB", (8, 8), (number * 20 % 256, 0, 0)).save(path)
            else:
                path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / next(iter(files))

    return write


@pytest.fixture
def read_csv(make):
    return lambda text, **options: read_collection(make({"t.csv": text}), ReadOptions(**options))


@pytest.fixture(scope="session")
def tags_by_image():
    return lambda one: {image: set(one.tags_of(row)) for row, image in enumerate(one.images)}


@pytest.fixture(scope="session")
def held_out():
    return lambda one: [image for image in one.images if one.is_test[one.row_of[image]]]


@pytest.fixture
def said():
    """What the user is told while the test runs."""
    messages = []
    with listening(SimpleNamespace(say=messages.append, advance=lambda *_: None)):
        yield messages
