"""What a kernel takes, by the names that a keyword may use."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from . import _core
from ._arrays import convert, is_float
from ._errors import ArgumentError
from ._members import check_order, describe, numbers_of, value_names

Resource = dict[str, Any]

_FLOAT_TYPES = {"float16_t": np.float16, "float": np.float32, "double": np.float64}


def _flatten(value: object) -> Iterator[object]:
    if isinstance(value, list):
        for item in value:
            yield from _flatten(item)
    else:
        yield value


class Interface:
    def __init__(self, kernel: _core.Kernel) -> None:
        reflected = kernel.reflect()
        self._kernel = kernel
        self._resources = reflected["resources"]
        self._constants = reflected["constants"]
        self._by_name: dict[str, Resource | None] = {}

    def resource(self, name: str) -> Resource | None:
        """A binding may have several blocks. The result's `block` is the one that has the name."""
        if name not in self._by_name:
            self._by_name[name] = self._find(name)
        return self._by_name[name]

    def _find(self, name: str) -> Resource | None:
        if (found := self._kernel.find_resource(name)) is None:
            return None
        index, block, by_member = found
        resource: Resource = self._resources[index] | {"index": index, "block": block}
        # The name of a uniform block's member takes a value.
        return None if by_member and resource["kind"] == "uniform_buffer" else resource

    def is_address(self, path: str) -> bool:
        try:
            return bool(self._kernel.find_value(path)["is_address"])
        except ArgumentError:
            return False

    def buffer_fault(self, resource: Resource, dtype: np.dtype[Any]) -> str | None:
        return self._kernel.buffer_fault(resource["index"], describe(dtype))

    def check_value(self, path: str, given: object, value: object) -> None:
        """Refuses fields in another order, and an integer that would round to a float.

        `value` is `given` in plain numbers and lists. The library checks the rest.
        """
        numbers = list(_flatten(value))
        always_exact = 256
        may_round = any(isinstance(each, int) and abs(each) > always_exact for each in numbers)
        has_names = len(numbers) > 1 and any(value_names(given))
        if not (may_round or has_names):
            return
        part = self._kernel.find_value(path)
        check_order(part, value_names(given), path)
        for number, (_, dtype) in zip(numbers, numbers_of(part), strict=False):
            if isinstance(number, int) and is_float(dtype):
                convert(number, dtype, path)

    def check_constants(self, values: dict[str, object]) -> None:
        """The same for specialization constants."""
        for number, name, type_name, _ in self._constants:
            value = values.get(name, values.get(str(number)))
            if isinstance(value, int) and type_name in _FLOAT_TYPES:
                convert(value, _FLOAT_TYPES[type_name], name or str(number))
