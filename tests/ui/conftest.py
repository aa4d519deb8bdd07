import json
import threading
import time
import uuid

import numpy as np
import plotly.graph_objects as go
import pytest
from PIL import Image
from streamlit.testing.v1 import AppTest

from annotator import open_collection
from annotator.features.loading import load_features
from annotator.formats.reading.spreadsheet import csv_text
from annotator.pipeline.study import Study
from annotator.utils.resources import APP

ANIMALS = ["cat", "dog", "*new*"]
OTHERS = [":red[x]", "<b>", "$x$", "007", "=1+1"]


def write_collection(folder, rows, vectors, *, pictures=True):
    """`rows` are (image, tags, split)."""
    (folder / "features").mkdir(parents=True)
    lines = [(image, ";".join(tags), split) for image, tags, split in rows]
    (folder / "tags.csv").write_text(csv_text(["image", "tags", "split"], lines), "utf-8")
    np.savez(folder / "features" / "toy.npz", names=[row[0] for row in rows], features=vectors)
    for (image, *_), vector in zip(rows if pictures else (), vectors, strict=False):
        colour = tuple(np.clip(128 + 90 * vector[:3], 0, 255).astype(int))
        Image.new("RGB", (24, 16), colour).save(folder / image)
    return folder / "tags.csv"


@pytest.fixture(scope="session")
def zoo(tmp_path_factory):
    """Eight clusters, each with its own tag, and known faults.

    A third of the 180 animals lack `animal`, 7-1.png is wrongly a `cat`, 3-2.png has no tags,
    and 4-5.png (test) is a copy of 4-1.png (train).
    """
    random, rows, vectors = np.random.default_rng(0), [], []
    for cluster, tag in enumerate(ANIMALS + OTHERS):
        centre = random.normal(size=16)
        for number in range(60 if tag in ANIMALS else 20):
            image = f"{cluster}-{number}.png"
            tags = [tag, "animal"] if tag in ANIMALS and number % 3 else [tag]
            tags = {"7-1.png": [tag, "cat"], "3-2.png": []}.get(image, tags)
            rows.append((image, tags, "train" if number % 5 else "test"))
            is_copy = image == "4-5.png"
            vectors.append(vectors[-4] if is_copy else centre + 0.6 * random.normal(size=16))
    return write_collection(tmp_path_factory.mktemp("zoo"), rows, np.array(vectors))


@pytest.fixture
def small(tmp_path):
    """Writes a collection without pictures from each image's tags; every third is a test image."""

    def write(tag_lists, splits=("test", "train", "train"), vectors=None):
        rows = [(f"{n}.png", tags, splits[n % len(splits)]) for n, tags in enumerate(tag_lists)]
        if vectors is None:
            vectors = np.random.default_rng(0).normal(size=(len(rows), 4))
        return write_collection(tmp_path / "small", rows, vectors, pictures=False)

    return write


@pytest.fixture
def study(zoo):
    """The library's own results, to hold the pages' numbers against."""
    return Study(load_features(open_collection(zoo, original=True)))


class Tab(AppTest):
    def mounted(self, script):
        """The data of each component that runs this script."""
        protos = [one.proto for one in self.get("bidi_component")]
        named = [proto for proto in protos if proto.component_name == f"annotator_{script}"]
        return [json.loads(proto.json)[0] for proto in named]

    @property
    def frames(self):
        """Each chart's figure, with what it shows at its slider's position."""
        return [
            chart["figure"] | chart["figure"].get("frames", [{}])[chart["position"]]
            for chart in self.mounted("chart")
        ]

    @property
    def figures(self):
        readouts = [frame["readout"] for frame in self.frames if "readout" in frame]
        values = {metric.label: metric.value for metric in self.metric}
        return values | {readout["label"]: readout["value"] for readout in readouts}

    @property
    def plots(self):
        for frame in self.frames:
            go.Figure(frame["data"], frame["layout"])  # Raises for what Plotly would ignore.
        return [frame["data"] for frame in self.frames]

    @property
    def cards(self):
        return [card for gallery in self.mounted("gallery") for card in gallery["cards"]]

    @property
    def says(self):
        kinds = self.markdown, self.caption, self.info, self.warning, self.error, self.success
        text = "\n".join(element.value for kind in kinds for element in kind)
        return text.replace("\\", "").replace("\u2060", "")

    def draw(self):
        """Some parts redraw themselves until their job is done. AppTest has no timer for that."""
        while True:
            self.run()
            assert not self.exception, self.exception[0].stack_trace
            if not any(button.key in ("stop features", "stop image") for button in self.button):
                return self
            time.sleep(0.2)

    def visit(self, page, **filters):
        self.switch_page(f"pages/{page}.py")
        self.query_params = filters
        return self.draw()

    def press(self, label):
        next(button for button in self.button if label in button.label).click()
        return self.draw()

    @property
    def known(self):
        return self.session_state["browser tab"]

    def event(self, kind, **fields):
        """An event as the browser would make it."""
        source, at = self.session_state["view state"].collection, time.monotonic_ns()
        if kind == "undo":
            fields.setdefault("action", ["", *self.known.undoable][-1])
        return {"type": kind, "id": f"{self.known.id} {at}", "at": at, "source": source, **fields}

    def deliver(self, *events, session=None):
        batch = {"tab": self.known.id, "session": session or self.known.session, "events": events}
        self.session_state[f"gallery {uuid.uuid4()}"] = {"events": batch}
        return self.draw()

    def send(self, kind, session=None, **fields):
        return self.deliver(self.event(kind, **fields), session=session)

    def decision(self, kind, cards):
        accepts = kind == "accepted"
        pairs = []
        for card in cards:
            tag, present, swap = card["proposal"].values()
            pairs.append((card["image"], tag, present == accepts))
            if swap:
                pairs.append((card["image"], swap, present != accepts))
        return self.event(kind, pairs=pairs)

    def decide(self, kind, cards):
        return self.deliver(self.decision(kind, cards))

    def untick(self, card):
        return self.send("unticked", pairs=[(card["image"], card["ticks"][0]["tag"], False)])


@pytest.fixture
def tab(zoo, monkeypatch, home):
    """Opens a page in a new tab, through the entry point."""

    def open_tab(page, collection=zoo, launch=(), **filters):
        monkeypatch.setenv(
            "ANNOTATOR_APP", json.dumps({"collection": str(collection), **dict(launch)})
        )
        app = AppTest.from_file(str(APP), default_timeout=600)
        app.__class__ = Tab
        return app.visit(page, **filters)

    yield open_tab
    while busy := [thread for thread in threading.enumerate() if thread.name == "annotator job"]:
        busy[0].join()
