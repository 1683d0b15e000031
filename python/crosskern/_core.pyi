from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any, TypeAlias, overload

import numpy as np
from numpy.typing import NDArray

_Path: TypeAlias = str | PathLike[str]
_Sizes: TypeAlias = Sequence[int]
_Floats: TypeAlias = NDArray[np.float32]
_Result: TypeAlias = tuple[Buffer, list[int]]

version: str

class Shader: ...

Record = tuple[int, list[tuple[str, int]], list[tuple[str, int]]]

class Kernel:
    def reflect(self) -> dict[str, Any]: ...
    def find_resource(self, name: str, /) -> tuple[int, dict[str, Any], bool] | None: ...
    def buffer_fault(self, resource: int, record: Record, /) -> str | None: ...
    def find_value(self, path: str, /) -> dict[str, Any]: ...

class Buffer:
    def read(self, out: NDArray[np.uint8], /) -> None: ...
    def write(self, data: NDArray[np.uint8], /) -> None: ...

class Image:
    def read(self, out: NDArray[np.uint8], /) -> None: ...
    def write(self, data: NDArray[np.uint8], /) -> None: ...

class Sampler:
    def __init__(self, filter: str, address: str, /) -> None: ...

class Sampled:
    def __init__(self, image: Image, sampler: Sampler, /) -> None: ...

class Texels:
    def __init__(self, buffer: Buffer, format: str, /) -> None: ...

class Inbox:
    def take(self) -> list[dict[str, Any]]: ...

class Commands:
    def dispatch(
        self,
        kernel: Kernel,
        threads: bool,
        counts: _Sizes,
        bindings: dict[str, list[object]],
        values: dict[str, object],
        /,
    ) -> None: ...

class Device:
    def info(self) -> dict[str, Any]: ...
    def buffer(self, size: int, label: str, /) -> Buffer: ...
    def image(self, format: str, sides: _Sizes, label: str, /) -> Image: ...
    def kernel(self, shader: Shader, constants: dict[str, object], /) -> Kernel: ...
    def commands(self) -> Commands: ...
    def submit(self, commands: Commands, /) -> None: ...
    def run(self, commands: Commands, /) -> None: ...
    def wait(self) -> None: ...

class Context:
    @overload
    def __init__(self, device: Device, /) -> None: ...
    @overload
    def __init__(self, device: Device, tune: bool, tuning_file: _Path | None, /) -> None: ...

class CompileOptions:
    defines: Mapping[str, str]
    include_dirs: Sequence[_Path]
    preamble: str
    entry: str
    optimize: bool
    group_size: Sequence[int] | None

def compile_file(path: _Path, options: CompileOptions, /) -> Shader: ...
def compile_source(text: str, options: CompileOptions, /) -> Shader: ...
def describe_format(format: str, /) -> tuple[str, int]: ...
def open(
    backend: str | None,
    device: str,
    checks: Sequence[str],
    validate: bool,
    timeout: float | None,
    tolerance: Sequence[float] | None,
    inbox: Inbox,
) -> Device: ...
def apis() -> list[str]: ...
def list_devices(backend: str, /) -> list[dict[str, Any]]: ...
def conv2d_float32(
    context: Context,
    input: Buffer,
    sizes: _Sizes,
    weights: _Floats,
    bias: _Floats,
    window: Sequence[_Sizes],
    groups: int,
    clamp: Sequence[float],
    method: tuple[str, str],
    residual: Buffer | None,
    /,
) -> _Result: ...
def gemm_float32(
    context: Context,
    a: Buffer,
    b: Buffer,
    sizes: _Sizes,
    bias: _Floats,
    clamp: Sequence[float],
    method: tuple[str, str],
    residual: Buffer | None,
    /,
) -> _Result: ...
def pool2d_float32(
    context: Context, how: str, input: Buffer, sizes: _Sizes, window: Sequence[_Sizes], /
) -> _Result: ...
def reduce_float32(context: Context, how: str, input: Buffer, sizes: _Sizes, /) -> _Result: ...

conv2d_float16 = conv2d_float32
gemm_float16 = gemm_float32
pool2d_float16 = pool2d_float32
reduce_float16 = reduce_float32

def broadcast(
    context: Context, op: str, a: Buffer, a_sizes: _Sizes, b: Buffer, b_sizes: _Sizes, /
) -> _Result: ...
def luminance(context: Context, image: Image, form: str, /) -> tuple[_Result, _Result]: ...
def ssdo_masks(context: Context, depth: Image, /) -> _Result: ...
def has_misplaced(host: list[tuple[str, int]], shader: list[tuple[str, int]], /) -> bool: ...
def texel_fault(format: str, record: Record, /) -> str | None: ...
