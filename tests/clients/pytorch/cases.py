"""conda-forge's PyTorch gives on the device what it gives on the CPU."""

from collections.abc import Callable
from pathlib import Path

import torch
from attention import ATTENTION_CASES
from layers import CUDNN_CASES
from models import Gpt2, resnet18
from support import check_each
from torch import linalg, nn
from torch.nn.attention import SDPBackend, sdpa_kernel


def positive(a: torch.Tensor) -> torch.Tensor:
    return a @ a.mH + torch.eye(a.shape[-1], device=a.device)


def rebuilt_from_svd(a: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    u, values, v = linalg.svd(a, full_matrices=False)
    return values, u * values.unsqueeze(-2) @ v


def trained(build: Callable[[], nn.Module], inputs: torch.Tensor) -> list[torch.Tensor | None]:
    """The gradients of one step, and what the model infers after it."""
    torch.manual_seed(1)
    model = build().to(inputs.device)
    nn.functional.cross_entropy(model(inputs), torch.arange(len(inputs), device=inputs.device)).backward()
    torch.optim.SGD(model.parameters(), lr=0.01).step()
    return [model.eval()(inputs), *(parameter.grad for parameter in model.parameters())]


def gpt2(x: torch.Tensor) -> list[torch.Tensor | None]:
    # lavapipe takes many minutes to compile the gradient of fused attention.
    with sdpa_kernel(SDPBackend.MATH):
        return trained(lambda: Gpt2(50, 8), (10 * x.abs()).long())


def compiled(x: torch.Tensor) -> torch.Tensor:
    def function(x: torch.Tensor) -> torch.Tensor:
        return (x.sin() * 2).softmax(-1) @ x.T

    return torch.compile(function)(x) if x.is_cuda else function(x)


# A function, and the shapes of its random arguments.
CASES: dict[str, tuple[Callable, list[tuple[int, ...]]]] = {
    "elementwise": (lambda x, y: (x.tanh() * y + 1).half(), [(1000,), (1000,)]),
    "softmax": (lambda x: x.softmax(-1), [(20, 100)]),
    "sort": (lambda x: x.sort().values.cumsum(0), [(500,)]),
    "matmul": (torch.matmul, [(3, 40, 50), (50, 30)]),
    "sparse": (lambda a, b: a.relu().to_sparse_csr() @ b, [(30, 40), (40, 5)]),
    "fft": (lambda x: (torch.fft.rfft2(x), torch.fft.ifft(x.cfloat(), dim=1)), [(3, 7, 20)]),
    "gpt-2": (gpt2, [(2, 8)]),
    "resnet-18": (lambda x: trained(lambda: resnet18(4), x), [(4, 3, 64, 64)]),
    "compile": (compiled, [(20, 50)]),
    "solve": (lambda a, b: linalg.solve(positive(a), b), [(12, 12), (12, 2)]),
    "batched-solve": (lambda a, b: linalg.solve(positive(a), b), [(20, 6, 6), (20, 6, 2)]),
    "batched-inv": (lambda a: linalg.inv(positive(a)), [(20, 6, 6)]),
    "batched-det": (linalg.det, [(20, 6, 6)]),
    "batched-lstsq": (lambda a, b: linalg.lstsq(a, b, driver="gels").solution, [(20, 12, 4), (20, 12, 2)]),
    "batched-geqrf": (torch.geqrf, [(20, 8, 5)]),
    "cholesky": (lambda a: linalg.cholesky(positive(a)), [(12, 12)]),
    "qr": (linalg.qr, [(12, 7)]),
    "eigh": (lambda a: linalg.eigvalsh(positive(a)), [(12, 12)]),
    "svd": (rebuilt_from_svd, [(8, 5)]),
    "batched-svd": (rebuilt_from_svd, [(3, 6, 6)]),
    **CUDNN_CASES,
    **ATTENTION_CASES,
}
# Relative and absolute. A case whose name ends in a narrow type may be wrong by a few of that type's roundings.
TOLERANCE = (1e-3, 1e-4)
NARROW_TOLERANCES = {"float16": (2e-3, 2e-3), "bfloat16": (16e-3, 16e-3)}


def check(case: str) -> None:
    function, shapes = CASES[case]
    torch.manual_seed(0)
    arguments = [torch.randn(shape) for shape in shapes]
    got = function(*(argument.cuda() for argument in arguments))
    relative, absolute = NARROW_TOLERANCES.get(case.split("-")[-1], TOLERANCE)
    torch.testing.assert_close(got, function(*arguments), check_device=False, rtol=relative, atol=absolute)
    # NVIDIA's cuDNN keeps its kernels in further files.
    maps = Path("/proc/self/maps").read_text()
    assert "cuvee-libraries" not in maps or "libcudnn_" not in maps, "NVIDIA's cuDNN was loaded"


torch.backends.cudnn.allow_tf32 = False
check_each(CASES, check)
