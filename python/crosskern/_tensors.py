"""Takes other libraries' tensors, through DLPack."""

import ctypes
import math
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _core
from ._arrays import Array, to_dtype, to_scalar
from ._errors import ArgumentError, UnsupportedError
from ._memory import CPU, CUDA, Buffer

if TYPE_CHECKING:
    from ._device import Device


def is_foreign_tensor(argument: object) -> bool:
    return hasattr(argument, "__dlpack__") and not isinstance(argument, np.ndarray | Buffer)


class _Tensor:
    def __init__(self, tensor: Any, name: str) -> None:
        if not hasattr(tensor, "__dlpack__"):
            raise ArgumentError(f"'{name}' is a {type(tensor).__name__}, which lacks __dlpack__")
        try:
            self.device = tuple(map(int, tensor.__dlpack_device__()))
            self._capsule = tensor.__dlpack__()
        except (BufferError, RuntimeError, ValueError) as error:
            raise ArgumentError(f"'{name}' cannot be shared: {error}") from None
        self.address, shape, dtype, self.is_dense = _core.describe_tensor(self._capsule)
        if not dtype:
            raise ArgumentError(f"'{name}' holds {tensor.dtype}, which no buffer does")
        self.shape, self.dtype = tuple(shape), to_dtype(dtype)
        self.name, self._given = name, tensor

    def own_memory(self, device: "Device") -> Buffer | None:
        """The buffer that it lies in, if it was made from one of this device's."""
        size = math.prod(self.shape) * self.dtype.itemsize
        for buffer in list(device._lent):
            if buffer.__dlpack_device__() != self.device:
                continue
            if buffer._cuda is None:
                start = buffer._handle.mapped(buffer).ctypes.data
            else:
                start = buffer._cuda.address_of(buffer._handle)
            if start <= self.address <= start + buffer.nbytes - size:
                self.require_dense()
                return buffer._part(self.address - start, self.shape, self.dtype)
        return None

    def require_dense(self) -> None:
        if not self.is_dense:
            raise ArgumentError(f"'{self.name}' has gaps or another order; make it contiguous")

    def to_array(self) -> Array:
        """Of a tensor on the CPU. NumPy's own from_dlpack() does not know bfloat16."""
        if to_scalar(self.dtype) != "bf16":
            return np.from_dlpack(self._given)
        self.require_dense()
        size = math.prod(self.shape) * self.dtype.itemsize
        return np.frombuffer(ctypes.string_at(self.address, size), self.dtype).reshape(self.shape)

    def refuse_to_copy(self) -> ArgumentError:
        option = "shareable" if self.device[0] == CUDA else "mapped"
        return ArgumentError(
            f"'{self.name}' lies in another library's memory, which cannot be used without a copy."
            f" Make the tensor from a buffer with {option}=True, or copy it with"
            " device.from_dlpack(tensor, copy=True)"
        )


def from_dlpack(device: "Device", given: Any, copy: bool, label: str) -> Buffer:
    if copy and isinstance(given, np.ndarray | Buffer):
        return device.buffer(np.asarray(given), label=label)
    tensor = _Tensor(given, label or "tensor")
    if not copy:
        if (buffer := tensor.own_memory(device)) is None:
            raise tensor.refuse_to_copy()
        return buffer
    if tensor.device[0] == CPU:
        return device.buffer(tensor.to_array(), label=label)
    if tensor.device[0] != CUDA or "export_memory" not in device.info.features:
        raise UnsupportedError(
            f"'{tensor.name}' is on a device that {device.info.name} ({device.info.backend}) shares"
            " no memory with; move it to the CPU"
        )
    tensor.require_dense()
    buffer = device.zeros(tensor.shape, tensor.dtype, label=label, shareable=True)
    _core.CudaMemory.of(buffer._handle).copy(tensor.address, buffer._handle)
    return buffer


def as_argument(device: "Device", given: Any, name: str) -> object:
    """The buffer that a tensor lies in. Any other on the CPU counts as an array."""
    tensor = _Tensor(given, name)
    if (buffer := tensor.own_memory(device)) is not None:
        return buffer
    if tensor.device[0] != CPU:
        raise tensor.refuse_to_copy()
    return tensor.to_array()
