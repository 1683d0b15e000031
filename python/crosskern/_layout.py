"""Lays arrays out as a shader's blocks have them, or refuses."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from ._arrays import Array, convert
from ._errors import ArgumentError
from ._members import (
    Member,
    Number,
    check_order,
    field_names,
    numbers_of,
    value_names,
)


def _columns(array: Array) -> Iterator[Array]:
    """Views of each number in the records of a structured array."""
    if array.dtype.names:
        for name in array.dtype.names:
            field = array[name]
            for index in np.ndindex(field.shape[1:]):
                yield from _columns(field[(slice(None), *index)])
    else:
        yield array


def _spans(shape: tuple[int, ...]) -> list[int]:
    """How many numbers all axes hold, then all but the first, and so on down to none."""
    return [math.prod(shape[i:]) for i in range(len(shape) + 1)]


class BlockLayout:
    """A block as some leading numbers and then equal elements, each with its padding."""

    def __init__(self, block: Member) -> None:
        members = block["members"]
        last = members[-1]
        self._head: list[Number] = []
        if last["is_array"] and (last["count"] == 0 or len(members) == 1):
            self._head = (
                list(numbers_of({**block, "members": members[:-1]})) if members[:-1] else []
            )
            self._start, self._stride = last["offset"], last["stride"]
            self._repeats, element = True, last["members"][0]
        else:
            self._start, self._stride, self._repeats, element = 0, block["size"], False, block
        self._element = list(numbers_of(element))
        self._member = element

        numbers = self._head + [(self._start + at, dtype) for at, dtype in self._element]
        first = numbers[0][1]
        self.dtype = first if all(dtype == first for _, dtype in numbers) else None
        """The type of all its numbers, if they have one."""
        self.is_dense = self._stride == len(self._element) * first.itemsize and numbers == [
            (i * first.itemsize, first) for i in range(len(numbers))
        ]

    def _records(self, memory: Array) -> list[Array]:
        count = (memory.size - self._start) // self._stride
        return [
            np.ndarray(count, dtype, memory, self._start + at if count else 0, (self._stride,))
            for at, dtype in self._element
        ]

    def check_names(self, value: object, name: str) -> None:
        """Refuses named tuples that have the members in another order."""
        if isinstance(value, list | tuple) and not self._head:
            check_order(self._member, value_names(value), name)

    def check_shape(self, shape: tuple[int, ...], dtype: np.dtype[Any], name: str) -> None:
        """Refuses device memory whose last axes hold an element, but without its padding."""
        width = len(self._element)
        padded = self._repeats and not self._head and self._stride != width * dtype.itemsize
        if padded and not dtype.names and width > 1 and width in _spans(shape)[1:]:
            places = ", ".join(f"{kind} at {at}" for at, kind in self._element[:8])
            raise ArgumentError(
                f"'{name}' has elements of {self._stride} bytes ({places}), which its buffer of"
                f" shape {shape} and type {dtype} does not match; a Buffer holds its own padding"
            )

    def _columns_of(self, array: Array, name: str) -> list[Array]:
        width = len(self._element)
        if array.dtype.names:
            check_order(self._member, field_names(array.dtype), name)
            columns = list(_columns(array.reshape(-1)))
            if len(columns) == width:
                return columns
        elif self.dtype is not None and width in _spans(array.shape):
            # Some axes must span an element: a flat array may well hold its own padding.
            return list(array.reshape(-1, width).T)
        raise ArgumentError(
            f"'{name}' has elements of {width} numbers in {self._stride} bytes; give an array with"
            f" {width} numbers in each record or, if they have one type, in its last axes"
        )

    def pack(self, array: Array, name: str) -> Array:
        """The array as the shader reads it."""
        if self.is_dense and self.dtype is not None and not array.dtype.names:
            return convert(array, self.dtype, name)
        if self._head:
            raise ArgumentError(f"'{name}' has members before its array; give it as bytes")
        columns = self._columns_of(array, name)
        memory = np.zeros(self._start + len(columns[0]) * self._stride, np.uint8)
        for target, column in zip(self._records(memory), columns, strict=True):
            target[:] = convert(column, target.dtype, name)
        return memory

    def unpack(self, packed: Array, like: Array, name: str) -> Array:
        """The reverse of pack(), in the shape of the array that was packed."""
        if self.is_dense and not like.dtype.names:
            return packed
        result = np.zeros(like.shape, like.dtype if like.dtype.names else self.dtype)
        for target, column in zip(
            self._columns_of(result, name), self._records(packed), strict=True
        ):
            target[:] = convert(column, target.dtype, name)
        return result
