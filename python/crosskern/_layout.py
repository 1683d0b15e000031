"""Lays arrays out as a shader's blocks have them, or refuses."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from ._arrays import Array, convert, to_dtype
from ._errors import ArgumentError

Member = dict[str, Any]


def numbers_of(member: Member, base: int = 0) -> Iterator[tuple[int, np.dtype[Any]]]:
    if not member["members"]:
        yield base, to_dtype(member["scalar"])
    elif member["is_struct"]:
        for part in member["members"]:
            yield from numbers_of(part, base + part["offset"])
    else:
        for i in range(member["count"]):
            yield from numbers_of(member["members"][0], base + i * member["stride"])


def _member_names(member: Member) -> Iterator[str | None]:
    """The name of each field at any depth, in order, with None for each number between them."""
    if not member["members"]:
        yield None
    elif member["is_struct"]:
        for part in member["members"]:
            yield part["name"]
            yield from _member_names(part)
    else:
        for _ in range(member["count"]):
            yield from _member_names(member["members"][0])


def _field_names(dtype: np.dtype[Any]) -> Iterator[str | None]:
    """The same for a structured type."""
    for _ in range(math.prod(dtype.shape)):
        if not dtype.base.names:
            yield None
        for name in dtype.base.names or ():
            yield name
            yield from _field_names(dtype.base[name])


def _places(names: Iterator[str | None], offsets: list[int]) -> dict[str, set[int]]:
    """Where each name's first number lies, given the offset of every number."""
    places: dict[str, set[int]] = {}
    count = 0
    for name in names:
        if name is None:
            count += 1
        elif name and count < len(offsets):
            for spelling in (name, "~" + name.replace("_", "").lower()):
                places.setdefault(spelling, set()).add(offsets[count])
    return places


def _columns(array: Array) -> Iterator[Array]:
    """Views of each number in the records of a structured array."""
    if array.dtype.names:
        for name in array.dtype.names:
            field = array[name]
            for index in np.ndindex(field.shape[1:]):
                yield from _columns(field[(slice(None), *index)])
    else:
        yield array


def types_in(dtype: np.dtype[Any]) -> set[np.dtype[Any]]:
    return {column.dtype for column in _columns(np.zeros(1, dtype))}


def _spans(shape: tuple[int, ...]) -> list[int]:
    """How many numbers all axes hold, then all but the first, and so on down to none."""
    return [math.prod(shape[i:]) for i in range(len(shape) + 1)]


class BlockLayout:
    """A block as some leading numbers and then equal elements, each with its padding."""

    def __init__(self, block: Member) -> None:
        members = block["members"]
        last = members[-1]
        self._head: list[tuple[int, np.dtype[Any]]] = []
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
        self._types = {dtype for _, dtype in numbers}
        self.dtype = first if len(self._types) == 1 else None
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

    def _check_order(self, dtype: np.dtype[Any], offsets: list[int], name: str) -> None:
        """Refuses a field with a member's name elsewhere. `offsets` say where its numbers go."""
        declared = _places(_member_names(self._member), [at for at, _ in self._element])
        for field, places in _places(_field_names(dtype), offsets).items():
            if field in declared and places - declared[field] and declared[field] - places:
                members = [each for each in _member_names(self._member) if each]
                given = [each for each in _field_names(dtype) if each]
                raise ArgumentError(
                    f"'{name}' has the members {members[:16]}, but is given them in the order"
                    f" {given[:16]}"
                )

    def check(self, shape: tuple[int, ...], dtype: np.dtype[Any], name: str) -> None:
        """Refuses device memory that the shader would not read as the array that it holds."""
        if dtype == np.uint8:
            return
        record = np.zeros(1, dtype)
        start = record.ctypes.data
        numbers = [(column.ctypes.data - start, column.dtype) for column in _columns(record)]
        if not any(kind in self._types for _, kind in numbers):
            held = " and ".join(sorted(map(str, self._types)))
            raise ArgumentError(f"'{name}' holds {held}, but its buffer holds {dtype}")
        if dtype.names and (not self._head or dtype.itemsize == self._stride):
            self._check_order(dtype, [at for at, _ in numbers], name)
        if self._head:
            return
        if dtype.names:
            # A record with other numbers than an element has may be a part of one, or several.
            misplaced = len(numbers) == len(self._element) and (
                numbers != self._element or (self._repeats and dtype.itemsize != self._stride)
            )
        else:
            width = len(self._element)
            padded = self._stride != width * dtype.itemsize
            misplaced = self._repeats and padded and width > 1 and width in _spans(shape)[1:]
        if misplaced:
            places = ", ".join(f"{kind} at {at}" for at, kind in self._element[:8])
            raise ArgumentError(
                f"'{name}' has elements of {self._stride} bytes ({places}), which its buffer of"
                f" shape {shape} and type {dtype} does not match; a Buffer holds its own padding"
            )

    def _columns_of(self, array: Array, name: str) -> list[Array]:
        width = len(self._element)
        if array.dtype.names:
            self._check_order(array.dtype, [at for at, _ in self._element], name)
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
