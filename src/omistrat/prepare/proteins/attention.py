"""Attention in bfloat16 on a processor, for models with narrow heads. It needs torch."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

_WIDEST_HEAD = 32
_SCORES_AT_ONCE = 2**18


class NarrowHeadAttention(TorchFunctionMode):  # type: ignore[misc]
    """Inside this context, unmasked attention runs as plain products on blocks that stay in cache.

    torch's fused kernel gains nothing from bfloat16 on such heads, and small protein models spend
    most of their time in it.
    """

    def __torch_function__(
        self, function: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if function is torch.nn.functional.scaled_dot_product_attention and len(args) == 3:
            plain = kwargs.get("attn_mask") is None and not kwargs.get("is_causal")
            if plain and args[0].shape == args[1].shape and args[0].shape[-1] <= _WIDEST_HEAD:
                return _attend(*args, scale=kwargs.get("scale"))
        return function(*args, **kwargs)


def _attend(*parts: torch.Tensor, scale: float | None) -> torch.Tensor:
    shape = parts[0].shape
    length, width = shape[-2:]
    query, key, value = (part.reshape(-1, length, width) for part in parts)
    query = (query * ((scale or width**-0.5) / math.log(2))).bfloat16().contiguous()
    # Softmax ignores what all keys share. Without it a row's scores average zero, so their powers
    # cannot all underflow, and no pass is needed to find and subtract the largest.
    key = (key - key.mean(dim=1, keepdim=True)).bfloat16().contiguous()
    # A row of ones makes the same product give the denominators.
    value = torch.nn.functional.pad(value.bfloat16(), (0, 1), value=1).transpose(1, 2).contiguous()
    query = query.transpose(1, 2).contiguous()
    sums = torch.empty_like(value)
    heads = max(1, _SCORES_AT_ONCE // length**2)
    for start in range(0, len(query), heads):
        some = slice(start, start + heads)
        torch.bmm(value[some], torch.bmm(key[some], query[some]).exp2_(), out=sums[some])
    for head in (~sums.float().sum(dim=(1, 2)).isfinite()).nonzero().flatten():
        sums[head] = value[head] @ (key[head] @ query[head] * math.log(2)).softmax(dim=0)
    return (sums[:, :-1] / sums[:, -1:]).transpose(1, 2).reshape(shape)
