"""DINOv2's forward pass with the stock model's maths and fewer passes over memory."""

from itertools import accumulate
from typing import Any

import torch
from torch.nn import functional

# The layers whose class tokens are summed, counted from 1.
_MIDDLE = range(5, 9)


class Network:
    """Takes images of 3 × height × width, in any sizes, and gives three vectors for each: the last
    class token, the mean of the last patch tokens, and the sum of the middle layers' class tokens.

    All the images' tokens share the matrix products, and each image attends to its own alone.
    """

    def __init__(self, stock: Any) -> None:
        stock.requires_grad_(False)
        self.device, self._config = stock.device, stock.config
        self._embed, self._normalise = stock.embeddings, stock.layernorm
        self._layers = [_fold_weights(layer) for layer in stock.encoder.layer]
        self._blanks: dict[tuple[int, ...], torch.Tensor] = {}

    def _tokens(self, image: torch.Tensor) -> torch.Tensor:
        """The image's input tokens.

        A blank image's tokens hold the position grid, which is slow to resample.
        """
        if image.shape not in self._blanks:
            self._blanks[image.shape] = self._embed(torch.zeros_like(image)[None])[0]
        weight = self._embed.patch_embeddings.projection.weight
        patches = functional.conv2d(image, weight, stride=self._config.patch_size)
        return self._blanks[image.shape] + functional.pad(patches.flatten(1).T, (0, 0, 1, 0))

    def _layer_norm(self, rows: torch.Tensor) -> torch.Tensor:
        return functional.layer_norm(rows, rows.shape[1:], eps=self._config.layer_norm_eps)

    def _attend(self, queries_keys_values: torch.Tensor) -> torch.Tensor:
        heads = queries_keys_values.view(
            1, len(queries_keys_values), 3, self._config.num_attention_heads, -1
        )
        attended = functional.scaled_dot_product_attention(*heads.permute(2, 0, 3, 1, 4))
        return attended[0].transpose(0, 1).flatten(1)

    def __call__(self, *images: torch.Tensor) -> tuple[torch.Tensor, ...]:
        # Every token is kept: merging similar ones moves the vectors more than a smaller input
        # of the same cost does.
        tokens = [self._tokens(image) for image in images]
        rows, counts = torch.cat(tokens), [len(own) for own in tokens]
        firsts, middle = [0, *accumulate(counts[:-1])], []
        for number, (qkv, projection, fc1, fc2) in enumerate(self._layers, 1):
            queries_keys_values = functional.linear(self._layer_norm(rows), *qkv)
            attended = torch.cat([self._attend(own) for own in queries_keys_values.split(counts)])
            rows.addmm_(attended, projection[0].T).add_(projection[1])
            hidden = torch.ops.aten.gelu_(functional.linear(self._layer_norm(rows), *fc1))
            rows.addmm_(hidden, fc2[0].T).add_(fc2[1])
            if number in _MIDDLE:
                middle.append(self._normalise(rows[firsts]))
        rows = self._normalise(rows)
        means = torch.stack([own[1:].mean(0) for own in rows.split(counts)])
        return rows[firsts], means, torch.stack(middle).sum(0)


def _fold_weights(layer: Any) -> list[tuple[torch.Tensor, torch.Tensor]]:
    """Four weights and biases that take in the layer's norms' gains and its output scales."""
    *qkv, projection, fc1, fc2 = (
        part for part in layer.modules() if isinstance(part, torch.nn.Linear)
    )

    def after(norm: Any, parts: list[Any]) -> tuple[torch.Tensor, torch.Tensor]:
        weight, bias = torch.cat([p.weight for p in parts]), torch.cat([p.bias for p in parts])
        return weight * norm.weight, bias + weight @ norm.bias

    def before(scale: Any, part: Any) -> tuple[torch.Tensor, torch.Tensor]:
        return part.weight * scale.lambda1[:, None], part.bias * scale.lambda1

    return [
        after(layer.norm1, qkv),
        before(layer.layer_scale1, projection),
        after(layer.norm2, [fc1]),
        before(layer.layer_scale2, fc2),
    ]
