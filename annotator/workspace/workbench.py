"""An open collection: its tags as they are now, and as they were when the models last learned."""

from __future__ import annotations

import threading
import time
from contextlib import suppress
from pathlib import Path

import pandas as pd

from annotator.collection import Collection
from annotator.errors import InputError
from annotator.formats import ReadOptions
from annotator.resources import DEMO
from annotator.workspace.decisions import Decisions
from annotator.workspace.extraction import Described, check_images, load_features
from annotator.workspace.home import data_folder
from annotator.workspace.jobs import Job, Jobs
from annotator.workspace.opening import open_collection
from annotator.workspace.results import Results
from annotator.workspace.study import Study
from annotator.workspace.version import Version

Specs = tuple[str, ...]

_RESULTS_KEPT = 3
_WARMED_UP_TO = 3000  # images; more would keep the machine busy for minutes, unasked.
OPENING = Jobs(kept=4)


class Workbench:
    """One for each open collection, shared by every tab.

    Deciding changes `now` at once. Models and findings keep to `trained` until `retrain`.
    With `original`, saved decisions are set aside and no new one can be made.
    """

    def __init__(self, source: Collection, *, original: bool = False) -> None:
        self.source = Version(source)
        self._decisions = None if original else Decisions(self.source.collection)
        self._latest = self.source
        self._results: dict[tuple[Specs, int], Job[Results]] = {}
        self._lock = threading.Lock()
        self.jobs = Jobs()
        self.trained = self.now
        self.previous = self.source

    @property
    def decisions(self) -> Decisions:
        if self._decisions is None:
            raise InputError(
                "The dashboard was started with --original, which sets decisions aside. "
                "Start it without that option to change tags."
            )
        return self._decisions

    @property
    def now(self) -> Version:
        latest, log = self._latest, self._decisions
        while log and (revision := log.revision) != latest.revision:
            read = Version(log.current, revision, log.history()[::-1])
            if log.revision == revision:  # Otherwise another tab decided in between.
                latest = self._latest = read
        return latest

    def changes(self) -> pd.DataFrame:
        """The tags added and removed since the source."""
        return self._decisions.changes() if self._decisions else pd.DataFrame()

    def retrain(self) -> None:
        """Make the tags as they are now the ones that results come from."""
        with self._lock:
            if (now := self.now).revision != self.trained.revision:
                self.previous, self.trained = self.trained, now
                self._keep_results(0)

    def checked(self, version: Version) -> Job[Collection]:
        """The version less its missing and damaged images. The files are examined once."""
        source, title = self.source.collection, "Checking the images"

        def examine() -> Collection:
            return source if source.source == DEMO else check_images(source)

        check = self.jobs.submit(("check",), title, examine, quick=True)
        if not check.succeeded or version.revision == 0:
            return check
        job = self.jobs.submit(
            ("check", version.revision), title, lambda: version.within(check.result()), quick=True
        )
        job.finished.wait()
        return job

    def described(self, specs: Specs) -> Job[Described]:
        source = self.source.collection
        return self.jobs.submit(
            ("features", specs), "Preparing features", lambda: load_features(source, specs)
        )

    def results(self, specs: Specs, version: Version) -> Job[Results]:
        """What these features give with this version of the tags. It waits for the features."""
        features, key = self.described(specs), (specs, version.revision)

        def prepare() -> Results:
            described = features.result()
            collection = version.within(described.collection)
            study = Study(described._replace(collection=collection), version.ruled_out(collection))
            return Results(study, self.jobs, key)

        with self._lock:
            self._results.pop(key, None)
            self._results[key] = job = self.jobs.submit((key,), "Preparing", prepare, quick=True)
            self._keep_results(_RESULTS_KEPT)
        return job

    def _keep_results(self, count: int) -> None:
        """Each holds images × images matrices, so only those used last stay in memory."""
        for old in list(self._results)[: max(len(self._results) - count, 0)]:
            del self._results[old]
            self.jobs.forget(lambda key, _, old=old: key[0] == old)  # type: ignore[misc]

    def warm_up(self, specs: Specs, method: str) -> None:
        """For a small collection with ready features, begin what the pages will ask for."""
        source = self.source.collection

        def work() -> None:
            time.sleep(1)  # The browser is still fetching the page from this same process.
            with suppress(InputError):  # The page that needs the result shows the message.
                results = self.results(specs, self.trained).result()
                for step in (results.tolerance, lambda: results.run(method), results.fusion):
                    step().result()
                results.findings().result()

        if len(source) <= _WARMED_UP_TO and source.features.keys() >= set(specs):
            self.jobs.submit(("warm up", specs), "Warming up", work, quick=True)


def workbench(
    source: str, options: ReadOptions, *, original: bool = False, read: Collection | None = None
) -> Job[Workbench]:
    """The source is read once, unless it is `read` already, and again when it changes on disk."""
    changed = None
    with suppress(OSError):
        changed = Path(source).stat().st_mtime_ns if Path(source).is_file() else None
    return OPENING.submit(
        (source, options, original, changed, data_folder()),
        "Reading the collection",
        lambda: Workbench(
            read or open_collection(source, options, original=True), original=original
        ),
        quick=True,
    )


def close(source: str) -> None:
    """Have the source read again when it is next asked for."""
    for opening in OPENING.forget(lambda key, _: key[0] == source):
        if opening.succeeded:
            opening.result().jobs.forget(lambda *_: True)
