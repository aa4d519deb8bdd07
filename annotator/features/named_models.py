"""Any image model that transformers loads, named by its place on the Hub or by its folder."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from annotator.errors import InputError
from annotator.features import deep
from annotator.features.checkpoints import Checkpoint, first_line
from annotator.features.descriptor import Descriptor
from annotator.features.encoders import Encoder, unit_rows
from annotator.features.extractor import Learned
from annotator.utils.parallel import interruptible, threads
from annotator.utils.progress import say

_CLASS_TOKENS = ("cls_token", "class_embedding")
_TEXT_TOKENS = 64


def precision() -> Any:
    """bfloat16 where the hardware has it. Emulated, it is slower than float32."""
    import torch

    device = deep.device()
    if device == "cuda":
        is_native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        is_native = device == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if is_native else torch.float32


class Loaded(NamedTuple):
    """A model with the image processor that came with it."""

    model: Any
    processor: Any
    has_class_token: bool

    def image_vector(self, image: Image.Image) -> np.ndarray:
        with deep.inference_pass(self.model):
            inputs = self.processor(images=image, return_tensors="pt")
            inputs = inputs.to(self.model.dtype).to(self.model.device)
            if hasattr(self.model, "get_text_features"):
                return _join_parts([_output_vector(self.model.get_image_features(**inputs))])
            return _join_parts(self._parts(self.model(**inputs)))

    def tokens(self, tokenizer: Any, text: str) -> Any:
        """The text's tokens, padded since SigLIP reads its last position.

        The other models mask the padding.
        """
        length = min(self.model.config.text_config.max_position_embeddings, _TEXT_TOKENS)
        return tokenizer(
            text, padding="max_length", truncation=True, max_length=length, return_tensors="pt"
        )

    def text_vector(self, tokens: Any) -> np.ndarray:
        with deep.inference_pass(self.model):
            output = self.model.get_text_features(**tokens.to(self.model.device))
            return _join_parts([_output_vector(output)])

    def _parts(self, output: Any) -> list[Any]:
        # A classifier's checkpoint has no weights for the pooler that follows a class token.
        if self.has_class_token:
            tokens = output.last_hidden_state[0].float()
            return [tokens[0], tokens[1:].mean(dim=0)]
        if getattr(output, "pooler_output", None) is not None:
            return [output.pooler_output]
        hidden = output.last_hidden_state[0].float()  # Tokens × width, or channels × a grid.
        return [hidden.mean(dim=0 if hidden.ndim == 2 else (1, 2))]


def _output_vector(output: Any) -> Any:
    """The vector in a model's output.

    transformers 4 gives the vector itself, and 5 an object that holds it.
    """
    return getattr(output, "pooler_output", output)


def _join_parts(parts: Sequence[Any]) -> np.ndarray:
    arrays = [part.float().flatten().cpu().numpy() for part in parts]
    return unit_rows(np.concatenate([unit_rows(array) for array in arrays]))


class NamedModel(Encoder):
    """An encoder that the user named.

    Its descriptor is named `repository@revision`, which is all that a saved model keeps.
    """

    longest_side = 1024

    def __init__(self, checkpoint: Checkpoint) -> None:
        self.checkpoint, self.names = checkpoint, (str(checkpoint),)
        self.repository, self.revision = checkpoint
        self.name = self.repository

    @staticmethod
    def of(spec: str, *, download: bool = True) -> "NamedModel":
        deep.require_extra(spec)
        return NamedModel(Checkpoint.of(spec, download=download))

    def has_text_tower(self, *, download: bool = True) -> bool:
        return "text_config" in self.checkpoint.config(download=download)

    def load(self) -> Loaded:
        return interruptible(self._load_model)

    def _load_model(self) -> Loaded:
        self.checkpoint.check()
        say(f"Loading {self.name}. A model on the Hub is downloaded the first time.")
        with self._reporting_errors():
            self.checkpoint.fetch_weights()
            config, processor = self._load("AutoConfig"), self._load("AutoImageProcessor")
            config._attn_implementation = None  # A config may name a kernel to download and run.
            if hasattr(config, "mask_ratio"):  # MAE would hide patches at random.
                config.mask_ratio = 0
            model, report = self._load(
                "AutoModel",
                config=config,
                torch_dtype=precision(),
                use_safetensors=True,
                output_loading_info=True,
            )
            names = [name for name, _ in model.named_parameters()]
            has_class_token = any(name.endswith(_CLASS_TOKENS) for name in names)
            absent = sorted(set(names).intersection(report["missing_keys"]))
            if absent := [key for key in absent if not (has_class_token and "pooler" in key)]:
                raise InputError(f"{self.name} has no weights for {absent[0]}.")
            loaded = Loaded(model.to(deep.device()), processor, has_class_token)
            loaded.image_vector(Image.new("RGB", (64, 48), "grey"))  # Some want a text too.
        return loaded

    def describe(self, images: Sequence[Image.Image], learned: Learned) -> list[Descriptor]:
        """A vector for each image.

        A pass for each image, since bfloat16's rounding would depend on the size of a batch.
        """
        loaded = self.network()
        return [Descriptor(self.names[0], np.stack([loaded.image_vector(one) for one in images]))]

    def encode_texts(self, texts: Sequence[str]) -> np.ndarray:
        loaded = self.network()
        with self._reporting_errors():
            tokenizer = interruptible(lambda: self._load("AutoTokenizer"))
            # A tokenizer cannot be shared by threads.
            inputs = [loaded.tokens(tokenizer, text) for text in texts]
            task = f"Reading the tags with {self.name}"
            return np.stack(list(threads(loaded.text_vector, inputs, task)))

    def _load(self, kind: str, **options: Any) -> Any:
        import transformers

        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        options |= {"revision": self.revision, "trust_remote_code": False}
        load = partial(getattr(transformers, kind).from_pretrained, self.repository, **options)
        with suppress(Exception):  # Only a file that is not yet here is worth asking the Hub for.
            return load(local_files_only=True)
        return load()

    @contextmanager
    def _reporting_errors(self) -> Iterator[None]:
        """Turn transformers' many errors for a model that it cannot load or run into one."""
        try:
            yield
        except InputError:
            raise
        except ImportError as error:
            cause = " ".join(str(error).split())
            raise InputError(f"{self.name} needs another package. {cause}") from error
        except Exception as error:
            raise InputError(
                f"{self.name} cannot be used as an image model. Annotator runs only the "
                f"architectures that come with transformers. The cause: {first_line(error)}"
            ) from error
