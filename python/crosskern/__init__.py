"""One compute shader on Vulkan and OpenGL, with NumPy arrays in and out."""

from . import _core, kernels
from ._bench import Series, Timing, bench
from ._commands import Commands, Dispatch, Groups, Indirect, Kernel, Submission, Threads
from ._compare import Comparison, compare
from ._device import Device, DeviceInfo, Tolerance, list_devices, open_device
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
from ._memory import Buffer, Image, Readback, Sampled, Sampler, Texels
from ._reflection import Reflection
from ._shader import Shader
from ._tune import Candidate, Tuning, tune

__version__: str = _core.version

__all__ = [
    "ArgumentError",
    "Buffer",
    "Candidate",
    "CheckError",
    "Commands",
    "Comparison",
    "Device",
    "DeviceError",
    "DeviceInfo",
    "Dispatch",
    "Error",
    "FileError",
    "Finding",
    "Groups",
    "Image",
    "Indirect",
    "Kernel",
    "Readback",
    "Reflection",
    "Sampled",
    "Sampler",
    "Series",
    "Shader",
    "ShaderError",
    "Submission",
    "Texels",
    "Threads",
    "Timing",
    "Tolerance",
    "Tuning",
    "UnsupportedError",
    "bench",
    "compare",
    "kernels",
    "list_devices",
    "open_device",
    "tune",
]
