"""A model's files, on the Hugging Face Hub or in a folder. None of them is run or unpickled."""

import hashlib
import json
import re
from contextlib import suppress
from functools import partial
from http import HTTPStatus
from pathlib import Path
from typing import Any, NamedTuple

from annotator.errors import InputError

_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*(@[\w.-]+)?")
_FEATURE_FILE = re.compile(r"\.(np[yz]|[hf]vecs?(32)?)$", re.IGNORECASE)
_PINNED = re.compile(r"(.+)@([0-9a-f]{40})")
_CONFIG, _WEIGHTS, _SHARDS = "config.json", "model.safetensors", "model.safetensors.index.json"
_READ_FROM_FOLDER = (".json", ".safetensors", ".model", ".txt")


def is_hub_name(spec: str) -> bool:
    """Whether `spec` reads as `owner/model` or `owner/model@revision`, and not as a path."""
    is_path = _FEATURE_FILE.search(spec) or Path(spec).exists()
    return bool(_HUB_NAME.fullmatch(spec)) and not is_path


def is_pinned(name: str) -> bool:
    return bool(_PINNED.fullmatch(name))


def names_model(spec: str) -> bool:
    return is_hub_name(spec) or is_pinned(spec) or Path(spec).expanduser().is_dir()


def first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]


class Checkpoint(NamedTuple):
    """A name on the Hub with a commit, or a folder's whole path with a digest of its files."""

    repository: str
    revision: str

    def __str__(self) -> str:
        return f"{self.repository}@{self.revision}"

    @staticmethod
    def of(spec: str, *, download: bool = True) -> "Checkpoint":
        """The checkpoint that `spec` names.

        A name with no commit means the one that is in the Hub's cache here, if any is.
        """
        folder = Path(spec).expanduser()
        if folder.is_dir():
            return Checkpoint(str(folder.resolve()), _folder_digest(folder))
        if pinned := _PINNED.fullmatch(spec):
            return Checkpoint(pinned[1], pinned[2])
        repository, _, revision = spec.partition("@")
        config = Checkpoint(repository, revision or "main")._config_file(download)
        return Checkpoint(repository, config.parent.name)

    @property
    def is_folder(self) -> bool:
        return Path(self.repository).is_absolute()

    def config(self, *, download: bool = True) -> dict[str, Any]:
        return _read_json(self._config_file(download))

    def check(self) -> None:
        """Refuse a folder that has changed, and a model that cannot take images."""
        name, folder = self.repository, Path(self.repository)
        if self.is_folder and not (folder.is_dir() and _folder_digest(folder) == self.revision):
            raise InputError(
                f"The image model in {name} is gone or has changed, so new images would not be "
                "described as the earlier ones were. Put it back, or learn again."
            )
        if folder.is_dir() and not self.is_folder:  # transformers would prefer the folder.
            raise InputError(f"The folder {name} hides the Hub's model of that name. Rename it.")
        config = self.config()
        is_timm = "pretrained_cfg" in config
        if not (is_timm or self._file("preprocessor_config.json") or self._has_joint_processor()):
            raise InputError(
                f"{name} is not an image model: it has no preprocessor_config.json. To make one "
                "for a model of your own, call save_pretrained on its image processor."
            )

    def fetch_weights(self) -> None:
        """Refuse any but safetensors, wherever the model's own files might point a loader."""
        config, names = self.config(), [_WEIGHTS]
        if not self._file(_WEIGHTS) and (index := self._file(_SHARDS)):
            names = sorted(set(_read_json(index)["weight_map"].values()))
        points_elsewhere = "transformers_weights" in config or any(
            key.startswith(("checkpoint", "pretrained")) for key in config.get("model_args") or ()
        )
        if points_elsewhere or not all(n.endswith(".safetensors") and self._file(n) for n in names):
            raise InputError(
                f"{self.repository} does not keep its weights in {_WEIGHTS}. Other formats are "
                "pickles, which could run code. If you trust it, load it with transformers and "
                "call save_pretrained to write a folder that Annotator reads."
            )

    def _has_joint_processor(self) -> bool:
        file = self._file("processor_config.json")
        return file is not None and "image_processor" in _read_json(file)

    def _config_file(self, download: bool) -> Path:
        if file := self._file(_CONFIG, download):
            return file
        raise InputError(f"{self.repository} is not a transformers model: it has no {_CONFIG}.")

    def _file(self, name: str, download: bool = True) -> Path | None:
        """The path of one of the model's files; None if it has no such file."""
        if self.is_folder:
            file = Path(self.repository, name)
            return file if file.is_file() else None
        import huggingface_hub as hub

        # Each layer of the download has its own errors.
        try:
            cached = hub.try_to_load_from_cache(self.repository, name, revision=self.revision)
            if cached is not None:  # The cache also remembers which files are absent.
                return Path(cached) if isinstance(cached, str) else None
            hub.utils.disable_progress_bars()
            fetch = partial(hub.hf_hub_download, self.repository, name, revision=self.revision)
            return Path(fetch(local_files_only=not download))
        except Exception as error:
            cause = error.__cause__ if isinstance(error.__cause__, Exception) else error
            status = getattr(getattr(cause, "response", None), "status_code", None)
            if status == HTTPStatus.NOT_FOUND and name != _CONFIG:
                return None
            raise InputError(
                f"{self.repository} is not a file or folder here, and could not be downloaded "
                "from the Hugging Face Hub. Check the name, the connection and the free disk "
                f"space; a private or gated model needs HF_TOKEN. The cause: {first_line(cause)}"
            ) from error


def _read_json(file: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(file.read_bytes()))
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"{file}: cannot be read as a JSON object: {error}.") from error


def _file_digest(file: Path) -> str | None:
    with suppress(OSError), file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
    return None


def _folder_digest(folder: Path) -> str:
    from annotator.storage.chunks import for_each_file  # It would slow the dashboard's start.

    if not (folder / _CONFIG).is_file():
        raise InputError(f"{folder} is not a transformers model: it has no {_CONFIG}.")
    files = sorted(file for file in folder.iterdir() if file.suffix in _READ_FROM_FOLDER)
    digests = for_each_file(_file_digest, files, "Reading the model")
    return hashlib.sha256(json.dumps(digests).encode()).hexdigest()[:40]
