"""PyTorch with cuDNN, replayed in CUDA graphs."""

import copy
import functools
import itertools
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import timm
import torch
from safetensors.torch import save_file
from subjects import RUNS_IN_A_ROW, Layer, MissingError, Subject, WrongError
from torch.nn.utils.fusion import fuse_conv_bn_eval

LAYOUTS = (torch.contiguous_format, torch.channels_last)
TOLERANCES = {"f32": 1e-3, "tf32": 1e-2, "f16": 2e-2}

torch.set_grad_enabled(False)


def describe() -> str:
    return f"PyTorch {torch.__version__}, cuDNN {torch.backends.cudnn.version()}"


def use(precision: str) -> Any:
    """Sets PyTorch up for f32, tf32 or f16, and gives the tensors' type."""
    if not torch.cuda.is_available():
        raise MissingError("PyTorch finds no CUDA device")
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = precision == "tf32"
    torch.backends.cuda.matmul.allow_tf32 = precision == "tf32"
    return torch.float16 if precision == "f16" else torch.float32


def check(actual: Any, expected: Any, precision: str) -> None:
    actual = torch.as_tensor(actual, device=expected.device).double().reshape(expected.shape)
    error = float((actual - expected).abs().max() / expected.abs().max())
    if not error <= TOLERANCES[precision]:
        raise WrongError(f"the result is off by {error:.2g} of its largest value")


def graphed(work: Callable[[], Any], runs: int = RUNS_IN_A_ROW) -> tuple[Subject, Any]:
    """The subject, and the result of its first replay."""
    for _ in range(3):
        work()
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(runs - 1):
            work()
        result = work()
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))

    def sample(
        _inputs: object = work,
    ) -> float:  # The graph does not keep its inputs alive.
        graph.replay()  # Keeps the GPU busy while the host launches the one that counts.
        start.record()
        graph.replay()
        end.record()
        end.synchronize()
        return float(start.elapsed_time(end)) / 1e3 / runs

    sample()
    return Subject(sample), result


def by_wall_clock(work: Callable[[], object]) -> Subject:
    def sample() -> float:
        start = time.perf_counter()
        work()
        torch.cuda.synchronize()
        return time.perf_counter() - start

    sample()
    return Subject(sample)


def transfer(size: int, upward: bool, pinned: bool) -> Subject:
    use("f32")
    host = torch.zeros(size // 4, pin_memory=pinned)
    far = torch.zeros(size // 4, device="cuda")
    source, target = (host, far) if upward else (far, host)
    source.uniform_()
    subject = by_wall_clock(lambda: target.copy_(source))
    if not torch.equal(host, far.cpu()):
        raise WrongError("the transfer changed the numbers")
    return subject


def eager(calls: int) -> Subject:
    use("f32")
    counter = torch.zeros(1, device="cuda")

    def work() -> None:
        for _ in range(calls):
            counter.add_(1)

    subject = by_wall_clock(work)
    if counter.item() != calls:
        raise WrongError(f"{calls} calls counted {counter.item()}")
    return subject


def in_best_layout(
    make: Callable[[Any], Callable[[], Any]], expected: Any, precision: str, runs: int
) -> Subject:
    subjects = []
    for layout in LAYOUTS:
        subject, result = graphed(make(layout), runs)
        check(result, expected, precision)
        subjects.append(subject)
    return min(subjects, key=lambda subject: min(subject.sample() for _ in range(3)))


def conv(layer: Layer, batch: int, precision: str) -> Subject:
    dtype = use(precision)
    x = torch.randn(batch, layer.inputs, layer.side, layer.side, device="cuda").to(dtype)
    w = torch.randn(layer.outputs, layer.inputs, layer.window, layer.window, device="cuda").to(
        dtype
    )
    convolve = functools.partial(
        torch.nn.functional.conv2d, stride=layer.stride, padding=layer.window // 2
    )

    def make(layout: Any) -> Callable[[], Any]:
        return functools.partial(convolve, x.to(memory_format=layout), w.to(memory_format=layout))

    return in_best_layout(make, convolve(x.double(), w.double()), precision, RUNS_IN_A_ROW)


def gemm(side: int, precision: str) -> Subject:
    dtype = use(precision)
    a, b = (torch.randn(side, side, device="cuda").to(dtype) for _ in range(2))

    def make(layout: Any) -> Callable[[], Any]:
        """cuBLAS gets b by rows or by columns."""
        return functools.partial(torch.mm, a, b if layout == LAYOUTS[0] else b.T.contiguous().T)

    return in_best_layout(make, a.double() @ b.double(), precision, RUNS_IN_A_ROW)


def broadcast_add(a_shape: Sequence[int], b_shape: Sequence[int]) -> Subject:
    use("f32")
    a = torch.randn(*a_shape, device="cuda")
    b = torch.randn(*b_shape, device="cuda")
    out = torch.empty_like(a)
    subject, result = graphed(lambda: torch.add(a, b, out=out))
    check(result[-1].cpu(), a[-1].cpu().double() + b[-1].cpu().double(), "f32")
    return subject


def fold_norms(model: Any) -> Any:
    """A copy in which each batch normalization is part of the convolution before it."""
    folded = copy.deepcopy(model)
    for parent in list(folded.modules()):
        children = list(parent.named_children())
        for (first, layer), (second, norm) in itertools.pairwise(children):
            if isinstance(norm, torch.nn.BatchNorm2d):
                setattr(parent, first, fuse_conv_bn_eval(layer, norm))
                setattr(parent, second, torch.nn.Identity())
    return folded


class SeededResNet:
    """ResNet-50 with random weights, saved with one input for the other side to read."""

    def __init__(self, folder: Path) -> None:
        torch.manual_seed(1)
        model = timm.create_model("resnet50", zero_init_last=False)
        # Weak last layers and measured statistics keep the activations as a trained network's are.
        for name, norm in model.named_modules():
            if isinstance(norm, torch.nn.BatchNorm2d):
                norm.momentum = 1
                norm.weight.uniform_(0.5, 1).mul_(0.2 if name.endswith("bn3") else 1)
                norm.bias.normal_(0, 0.1)
        model(torch.randn(4, 3, 224, 224))
        model.eval()
        self.input = torch.randn(1, 3, 224, 224)
        self.logits = model(self.input).double()
        self.weight_count = sum(int(tensor.numel()) for tensor in model.parameters())
        self.folded = fold_norms(model)
        self.folder = folder
        save_file(model.state_dict(), folder / "model.safetensors")
        channels_last = self.input.permute(0, 2, 3, 1).contiguous()
        save_file({"input": channels_last}, folder / "input.safetensors")

    def check(self, logits: Sequence[float], precision: str) -> None:
        check(logits, self.logits, precision)

    def subject(self, precision: str) -> Subject:
        dtype = use(precision)

        def make(layout: Any) -> Callable[[], Any]:
            model = copy.deepcopy(self.folded).to("cuda", dtype, memory_format=layout)
            return functools.partial(model, self.input.to("cuda", dtype, memory_format=layout))

        return in_best_layout(make, self.logits, precision, RUNS_IN_A_ROW)
