"""Running a graph on ONNX Runtime: on a GPU if its provider is installed, or else on the CPU."""

import threading
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import numpy as np

from annotator.features.networks.weights import TENSORS, Weights
from annotator.storage.cache import Cache, digest
from annotator.utils.stopping import checkpoint

# Raise this when a graph changes, so that the weights are converted again.
_GRAPH_VERSION = 1
_CPU = "CPUExecutionProvider"
_GPUS = ("CUDAExecutionProvider", "MIGraphXExecutionProvider", "DmlExecutionProvider")


class Network:
    """The graph that the function `tower` of `towers` makes of the weights and of `settings`.

    `int8` applies to the CPU alone: the GPU providers lack its operators.
    """

    def __init__(self, weights: Weights, tower: str, *settings: Any, int8: bool) -> None:
        import onnxruntime

        def session(provider: str, int8: bool) -> Any:
            options = onnxruntime.SessionOptions()
            # Each core takes its own images, which beats sharing the cores within a layer.
            options.intra_op_num_threads = 1
            options.log_severity_level = 3
            graph = _converted(weights, tower, int8, settings)
            return onnxruntime.InferenceSession(graph, options, list({provider: 0, _CPU: 0}))

        onnxruntime.disable_telemetry_events()
        for provider in filter(onnxruntime.get_available_providers().__contains__, _GPUS):
            self._session = session(provider, False)
            if provider in self._session.get_providers():  # It is left out if it cannot start.
                self._turn: Any = threading.Lock()  # DirectML takes one thread at a time.
                return
        self._session, self._turn = session(_CPU, int8), nullcontext()

    def __call__(self, values: np.ndarray) -> np.ndarray:
        checkpoint()
        with self._turn:
            return self._session.run(None, {"input": values})[0]


def _converted(weights: Weights, tower: str, int8: bool, settings: tuple[Any, ...]) -> bytes:
    def convert() -> bytes:
        from safetensors import safe_open

        from annotator.features.networks import towers

        build: Callable[..., bytes] = getattr(towers, tower)
        with weights.reading(TENSORS) as path, safe_open(path, "np") as file:
            return build(file, int8, *settings)

    key = digest("graph", _GRAPH_VERSION, weights.revision, tower, int8, settings)
    return Cache().remember(key, convert)
