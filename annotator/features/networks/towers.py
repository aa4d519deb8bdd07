"""The graphs of SigLIP's two towers and of DINOv2, from weights as transformers names them."""

from typing import Any

import numpy as np

from annotator.features.networks.graph import Affine, Block, Graph

_SIGLIP_BLOCK = (
    *("layer_norm1", "self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"),
    *("self_attn.out_proj", "layer_norm2", "mlp.fc1", "mlp.fc2"),
)
_DINOV2_BLOCK = (
    *("norm1", "attention.attention.query", "attention.attention.key", "attention.attention.value"),
    *("attention.output.dense", "norm2", "mlp.fc1", "mlp.fc2"),
)
# The layers whose class tokens are summed, counted from 1.
_DINOV2_MIDDLE = range(5, 9)


class _Weights:
    """The tensors of an open safetensors file whose names begin with `prefix`."""

    def __init__(self, file: Any, prefix: str = "") -> None:
        self._file, self._prefix = file, prefix

    def __getitem__(self, name: str) -> np.ndarray:
        return self._file.get_tensor(self._prefix + name)

    def affine(self, name: str) -> Affine:
        return Affine(self[f"{name}.weight"], self[f"{name}.bias"])

    def layers(self, name: str) -> list["_Weights"]:
        start, keys = f"{self._prefix}{name}.", self._file.keys()
        count = len({key[len(start) :].split(".")[0] for key in keys if key.startswith(start)})
        return [_Weights(self._file, f"{start}{number}.") for number in range(count)]


def _siglip_layers(graph: Graph, tokens: str, weights: _Weights) -> str:
    for layer in weights.layers("encoder.layers"):
        tokens = graph.block(tokens, Block(*map(layer.affine, _SIGLIP_BLOCK)))
    return tokens


def siglip_image(file: Any, int8: bool, windows: np.ndarray) -> bytes:
    """From a picture's bytes to a vector for each row of `windows`, which marks patch tokens."""
    graph, weights = Graph(int8=int8), _Weights(file, "vision_model.")
    embedding = weights.affine("embeddings.patch_embedding")
    positions = weights["embeddings.position_embedding.weight"]
    side = round(len(positions) ** 0.5) * embedding.weight.shape[-1]
    grid = graph.patches(graph.input(np.uint8, [side, side, 3]), embedding, [0.5] * 3, [0.5] * 3)
    tokens = _siglip_layers(graph, graph.op("Add", graph.tokens(grid), positions), weights)
    tokens = graph.norm(tokens, weights.affine("post_layernorm"))
    pooled = _attention_pool(graph, tokens, weights, windows)
    hidden = graph.norm(pooled, weights.affine("head.layernorm"))
    hidden = graph.op("FastGelu", graph.linear(hidden, weights.affine("head.mlp.fc1")))
    change = graph.linear(hidden, weights.affine("head.mlp.fc2"))
    return graph.finish(graph.op("Add", pooled, change))


def _attention_pool(graph: Graph, tokens: str, weights: _Weights, windows: np.ndarray) -> str:
    """SigLIP's pooling, of each window's tokens alone.

    Its one query is a constant, so the keys are never formed: a token's logits are linear in it.
    """
    op = graph.op
    matrices, biases = (
        np.split(weights[f"head.attention.in_proj_{kind}"], 3) for kind in ("weight", "bias")
    )
    query = (matrices[0] @ weights["head.probe"].ravel() + biases[0]).reshape(-1, 64, 1)
    heads = len(query)
    to_logits = (query / 8 * matrices[1].reshape(heads, 64, -1)).sum(axis=1)
    logits = op("Transpose", op("MatMul", tokens, to_logits.T), perm=[2, 0, 1])
    shares = op("Softmax", op("Add", logits, np.where(windows, 0, -1e9)))
    [values] = graph.products(tokens, Affine(matrices[2], biases[2]))
    values = op("Transpose", op("Reshape", values, [-1, heads, 64]), perm=[1, 0, 2])
    pooled = op("Transpose", op("MatMul", shares, values), perm=[1, 0, 2])
    pooled = op("Add", op("Reshape", pooled, [len(windows), -1]), biases[2])
    return graph.linear(pooled, weights.affine("head.attention.out_proj"))


def siglip_text(file: Any, int8: bool) -> bytes:
    """From a text's rows of the table of words, which is too large for a graph, to its vector."""
    graph, weights = Graph(int8=int8), _Weights(file, "text_model.")
    positions = weights["embeddings.position_embedding.weight"]
    tokens = graph.op("Add", graph.input(np.float32, [1, *positions.shape]), positions)
    last = graph.op("Gather", _siglip_layers(graph, tokens, weights), -1, axis=1)
    last = graph.norm(last, weights.affine("final_layer_norm"))
    return graph.finish(graph.linear(last, weights.affine("head")))


def dinov2(file: Any, int8: bool) -> bytes:
    """From a picture's bytes, in any size, to three vectors: the last class token, the mean of the
    last patch tokens, and the sum of the middle layers' class tokens.
    """
    graph, weights = Graph(int8=int8), _Weights(file)
    op, norm = graph.op, weights.affine("layernorm")
    grid = graph.patches(
        graph.input(np.uint8, ["height", "width", 3]),
        weights.affine("embeddings.patch_embeddings.projection"),
        mean=(0.485, 0.456, 0.406),
        deviation=(0.229, 0.224, 0.225),
    )
    [positions] = weights["embeddings.position_embeddings"]
    side = round((len(positions) - 1) ** 0.5)
    grid = op("Add", grid, _resampled(graph, positions[1:].T.reshape(-1, side, side), grid))
    tokens = op(
        "Concat", weights["embeddings.cls_token"] + positions[0], graph.tokens(grid), axis=1
    )
    middle = []
    for number, layer in enumerate(weights.layers("encoder.layer"), 1):
        block = Block(*map(layer.affine, _DINOV2_BLOCK))
        block = block._replace(
            projection=_scaled(block.projection, layer["layer_scale1.lambda1"]),
            fc2=_scaled(block.fc2, layer["layer_scale2.lambda1"]),
        )
        tokens = graph.block(tokens, block, "BiasGelu")
        if number in _DINOV2_MIDDLE:
            middle.append(graph.norm(op("Gather", tokens, 0, axis=1), norm))
    tokens = graph.norm(tokens, norm)
    mean = op("ReduceMean", op("Slice", tokens, [1], [2**31], [1]), [1], keepdims=0)
    first = op("Gather", tokens, 0, axis=1)
    return graph.finish(op("Concat", first, mean, op("Sum", *middle), axis=0))


def _resampled(graph: Graph, planes: np.ndarray, grid: str) -> str:
    """Square `planes` at the size of `grid`, by bicubic interpolation.

    Resize would take as long as the whole network, so it only makes a matrix for each axis.
    """
    op, side = graph.op, planes.shape[-1]
    sizes = (op("Concat", op("Shape", grid, start=at, end=at + 1), [side], axis=0) for at in (2, 3))
    down, across = (op("Resize", np.eye(side), "", "", size, mode="cubic") for size in sizes)
    return op("MatMul", down, op("MatMul", planes, op("Transpose", across)))


def _scaled(layer: Affine, scales: np.ndarray) -> Affine:
    return Affine(layer.weight * scales[:, None], layer.bias * scales)
