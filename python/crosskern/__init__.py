"""One compute shader on Vulkan and OpenGL, with NumPy arrays in and out."""

from . import _core, kernels
from ._compare import Comparison, compare
from ._device import (
    Commands,
    Device,
    DeviceInfo,
    Groups,
    Kernel,
    Threads,
    Tolerance,
    list_devices,
    open_device,
)
from ._errors import (
    ArgumentError,
    CheckError,
    DeviceError,
    Error,
    FileError,
    Finding,
    ShaderError,
    UnsupportedError,
)
from ._memory import Buffer, Image, Sampled, Sampler, Texels
from ._shader import Shader

__version__: str = _core.version

__all__ = [
    "ArgumentError",
    "Buffer",
    "CheckError",
    "Commands",
    "Comparison",
    "Device",
    "DeviceError",
    "DeviceInfo",
    "Error",
    "FileError",
    "Finding",
    "Groups",
    "Image",
    "Kernel",
    "Sampled",
    "Sampler",
    "Shader",
    "ShaderError",
    "Texels",
    "Threads",
    "Tolerance",
    "UnsupportedError",
    "compare",
    "kernels",
    "list_devices",
    "open_device",
]
