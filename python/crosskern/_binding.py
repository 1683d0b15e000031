"""Sorts a dispatch's keyword arguments into bindings and values."""

import contextlib
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _core
from ._arrays import Array, convert, plain, to_array, to_dtype
from ._errors import ArgumentError
from ._interface import Interface, Resource
from ._layout import BlockLayout
from ._members import describe
from ._memory import Buffer, Image, Sampled, Sampler, Texels, guess_format
from ._tensors import as_argument, is_foreign_tensor

if TYPE_CHECKING:
    from ._device import Device

_HANDLES = Buffer | Image | Sampled | Sampler | Texels


def _is_one_handle(argument: object) -> bool:
    """Reflection does not tell an array of one resource from a single resource."""
    if not isinstance(argument, list | tuple):
        return False
    return len(argument) == 1 and isinstance(argument[0], _HANDLES)


def _stored_in(format: str) -> np.dtype[Any]:
    return to_dtype(_core.describe_format(format)[0])


def _check_shape(resource: Resource, buffer: Buffer, name: str) -> None:
    """The buffer need fit only one of the resource's blocks."""
    for block in resource["declarations"]:
        with contextlib.suppress(ArgumentError):
            return BlockLayout(block).check_shape(buffer.shape, buffer.dtype, name)
    BlockLayout(resource["block"]).check_shape(buffer.shape, buffer.dtype, name)


class Bound:
    """With `uploads`, arrays go to the device, and what the shader writes can be read back."""

    def __init__(
        self, interface: Interface, arguments: Mapping[str, object], device: "Device", uploads: bool
    ) -> None:
        self._uploads = uploads
        self._interface = interface
        self._device = device
        self.bindings: dict[str, list[object]] = {}
        self.values: dict[str, object] = {}
        self.written: dict[str, Buffer | Image] = {}
        """What arrays were uploaded to, if the shader writes that."""
        self._outputs: dict[str, Callable[[], Array]] = {}
        keywords: dict[int, str] = {}
        for name, argument in arguments.items():
            resource = interface.resource(name)
            if (
                resource is not None
                and (first := keywords.setdefault(resource["index"], name)) != name
            ):
                raise ArgumentError(f"'{first}' and '{name}' both bind '{resource['name']}'")
            if resource is None and isinstance(argument, Buffer) and interface.is_address(name):
                self.values[name] = argument.address
            elif (
                resource is None
                and isinstance(argument, list | tuple)
                and interface.is_address(f"{name}[0]")
            ):
                self.values[name] = [
                    each.address if isinstance(each, Buffer) else plain(each, name)
                    for each in argument
                ]
            elif resource is None and isinstance(argument, Buffer | Image):
                self.bindings[name] = [argument._handle]  # The library knows more names, or a hint.
            elif resource is None:
                if (
                    isinstance(argument, np.ndarray)
                    and argument.ndim
                    and interface.is_address(name)
                ):
                    raise ArgumentError(
                        f"'{name}' is an address, so it takes a Buffer, not an array"
                    )
                self.values[name] = plain(argument, name)
                interface.check_value(name, argument, self.values[name])
            elif not resource["is_array"] and not _is_one_handle(argument):
                self.bindings[name] = [self._bind(resource, name, argument)]
            elif isinstance(argument, list | tuple):
                self.bindings[name] = [
                    self._bind(resource, f"{name}[{i}]", each) for i, each in enumerate(argument)
                ]
            else:
                raise ArgumentError(f"'{name}' is an array of resources, so it takes a list")

    def serves(self, other: Interface) -> bool:
        """Whether another kernel takes the same bindings."""
        return bool(self._interface._resources == other._resources)

    def read_outputs(self) -> dict[str, Array]:
        return {name: read() for name, read in self._outputs.items()}

    def _check_buffer(self, resource: Resource, buffer: Buffer, format: str, name: str) -> None:
        """Refuses a buffer that the shader would misread, as any of its blocks or as texels."""
        if buffer.dtype == np.uint8:
            return
        if resource["declarations"]:
            if fault := self._interface.buffer_fault(resource, buffer.dtype):
                raise ArgumentError(
                    f"a buffer of {buffer.dtype} does not fit '{name}': it has {fault}"
                )
            _check_shape(resource, buffer, name)
        is_texels = format and not resource["dimensions"]
        if is_texels and (fault := _core.texel_fault(format, describe(buffer.dtype))):
            raise ArgumentError(f"'{name}' takes no buffer of {buffer.dtype}: it is {fault}")

    def _bind(self, resource: Resource, name: str, argument: Any) -> object:
        if is_foreign_tensor(argument):
            argument = as_argument(self._device, argument, name)
        if isinstance(argument, Buffer):
            self._check_buffer(resource, argument, resource["format"], name)
            return argument._handle
        if isinstance(argument, Image):
            return argument._handle
        if isinstance(argument, Sampler):
            return _core.Sampler(vars(argument))
        if isinstance(argument, Sampled):
            return _core.Sampled(argument.image._handle, _core.Sampler(vars(argument.sampler)))
        if isinstance(argument, Texels):
            self._check_buffer(resource, argument.buffer, argument.format, name)
            return _core.Texels(argument.buffer._handle, argument.format)
        if not self._uploads:
            raise ArgumentError(
                f"recorded work needs '{name}' as a Buffer or Image, not as an array"
            )
        memory, read = self._upload(self._device, resource, name, argument)
        if resource["writes"]:
            self.written[name] = memory
            self._outputs[name] = read
        return memory._handle

    @staticmethod
    def _upload(
        device: "Device", resource: Resource, name: str, argument: Any
    ) -> tuple[Buffer | Image, Callable[[], Array]]:
        if isinstance(argument, bytes | bytearray):
            raw = device.buffer(np.frombuffer(argument, np.uint8), label=name)
            return raw, raw.read
        array = to_array(argument, name)
        if resource["dimensions"]:
            axes = resource["dimensions"] + resource["layered"] + resource["cube"]
            format = resource["format"] or guess_format(array, axes, resource["sampled"], name)
            array = convert(argument, _stored_in(format), name)
            if array.shape[axes:] == (1,):
                array = array[..., 0]
            image = device.image(
                array, format, label=name, layered=resource["layered"], cube=resource["cube"]
            )
            return image, image.read
        if resource["block"]["members"]:
            layout = BlockLayout(resource["block"])
            layout.check_names(argument, name)
            if layout.dtype is not None and not array.dtype.names:
                array = convert(argument, layout.dtype, name)  # A list knows its integers.
            buffer = device.buffer(layout.pack(array, name), label=name)
            return buffer, lambda: layout.unpack(buffer.read(), array, name)
        if not resource["format"]:
            raise ArgumentError(
                f"'{name}' takes {'a Sampler' if resource['kind'] == 'sampler' else 'Texels'}"
            )
        texels = device.buffer(convert(argument, _stored_in(resource["format"]), name), label=name)
        return texels, texels.read
