"""The makers' files of the built-in encoders, downloaded once into the Hugging Face cache."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from annotator.errors import InputError
from annotator.features.checkpoints import first_line
from annotator.utils import progress
from annotator.wording import option

TENSORS, TOKENIZER = "model.safetensors", "tokenizer.json"


class Weights(NamedTuple):
    """A model on the Hub, at one commit, since other weights would not match stored vectors."""

    repository: str
    revision: str
    megabytes: int
    files: tuple[str, ...] = (TENSORS,)

    @property
    def size(self) -> str:
        return f"{self.megabytes / 1000:.1f} GB" if self.megabytes > 999 else f"{self.megabytes} MB"

    @property
    def are_here(self) -> bool:
        return all(map(self._cached, self.files))

    def path(self, name: str) -> Path:
        """One of the files. All are fetched together, so that all work offline afterwards."""
        self.fetch()
        return Path(self._cached(name))

    def fetch(self) -> None:
        from huggingface_hub import hf_hub_download

        if self.are_here:
            return
        progress.say(f"Downloading {self.repository} ({self.size}). This happens once.")
        # Each layer of the download (hub, HTTP client, Xet) has its own errors.
        try:
            for name in self.files:
                with _bar(f"Downloading {name}, in MB") as bar:
                    hf_hub_download(self.repository, name, revision=self.revision, tqdm_class=bar)
        except Exception as error:
            raise InputError(
                f"Could not download {self.repository} ({self.size}) from the Hugging Face Hub. "
                "Check the connection and the free disk space, set HF_HOME to a copy of another "
                f"machine's model cache, or use {option('features', 'classic')}, which needs no "
                f"download. The cause: {first_line(error)}"
            ) from error

    @contextmanager
    def reading(self, name: str) -> Iterator[Path]:
        """The path of a file, with its reader's errors turned into advice."""
        path = self.path(name)
        try:
            yield path
        except MemoryError:
            raise
        except Exception as error:  # safetensors and tokenizers raise plain exceptions.
            raise InputError(
                f"{path} is damaged: {first_line(error)}. Delete {path.parents[2]}, and it will "
                "be downloaded again."
            ) from error

    def _cached(self, name: str) -> str:
        from huggingface_hub import try_to_load_from_cache

        found = try_to_load_from_cache(self.repository, name, revision=self.revision)
        return found if isinstance(found, str) else ""


@contextmanager
def _bar(task: str) -> Iterator[Any]:
    """A tqdm class, which is how the Hub's client reports, that passes its bytes on as steps."""
    from tqdm import tqdm

    with progress.reporting(task) as report:

        class Bar(tqdm):
            def __init__(self, total: int | None = None, initial: int = 0, **_: Any) -> None:
                super().__init__(total=total, initial=initial, file=io.StringIO(), disable=False)

            def update(self, n: float | None = 1) -> None:
                super().update(n)
                report(int(self.n) // 10**6, int(self.total or 0) // 10**6)

        yield Bar
