"""Each of PyTorch's ways to compute attention, with its gradients."""

from collections.abc import Callable

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention

# The result's gradient, the query, the key and the value. The fused kernels take 64 or 128 tokens at a time.
SHAPES = [(1, 2, 150, 32)] * 4
# Other keys than queries, with half as many heads; and a mask.
CROSS_SHAPES = [(2, 4, 70, 32)] * 2 + [(2, 2, 96, 32)] * 2 + [(2, 1, 70, 96)]


def attention(path: SDPBackend, dtype: torch.dtype) -> Callable:
    """It is causal unless there is a mask. The CPU computes in f32, from the same rounded operands."""

    def attend(*tensors: torch.Tensor) -> list[torch.Tensor]:
        on_device = tensors[0].is_cuda
        gradient, *operands = (tensor.to(dtype).to(dtype if on_device else torch.float32) for tensor in tensors)
        inputs = [operand.requires_grad_() for operand in operands[:3]]
        has_mask = len(operands) > len(inputs)
        with sdpa_kernel(path if on_device else SDPBackend.MATH):
            result = scaled_dot_product_attention(*operands, is_causal=not has_mask, enable_gqa=has_mask)
        return [tensor.float() for tensor in (result, *torch.autograd.grad(result, inputs, gradient))]

    return attend


def cases(name: str, path: SDPBackend, kinds: list[str], shapes: list = SHAPES) -> dict:
    return {f"{name}-attention-{kind}": (attention(path, getattr(torch, kind)), shapes) for kind in kinds}


HALVES = ["float16", "bfloat16"]
ATTENTION_CASES = {
    **cases("unfused", SDPBackend.MATH, ["float32", *HALVES]),
    **cases("cudnn", SDPBackend.CUDNN_ATTENTION, HALVES),
    **cases("cudnn-cross", SDPBackend.CUDNN_ATTENTION, ["float16"], CROSS_SHAPES),
    **cases("efficient", SDPBackend.EFFICIENT_ATTENTION, ["float32", *HALVES]),
    **cases("flash", SDPBackend.FLASH_ATTENTION, HALVES),
}
