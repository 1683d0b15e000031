"""Converts arrays to the types and layouts that shaders have, or refuses."""

import contextlib
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ._errors import ArgumentError

Array = NDArray[Any]
Member = dict[str, Any]


def to_dtype(scalar: str) -> np.dtype[Any]:
    return np.dtype(f"{scalar[0]}{int(scalar[1:]) // 8}")


def _with_exact_integers(data: ArrayLike, floats: Array) -> Array:
    """NumPy makes floats of a list such as [2**63 + 1, 1], which loses the low bits."""
    if not (np.abs(floats) >= 2**53).any():
        return floats
    numbers = np.array(data, object).ravel().tolist()
    if all(isinstance(number, float) for number in numbers) or (floats != np.trunc(floats)).any():
        return floats
    for dtype in (np.int64, np.uint64):
        with contextlib.suppress(OverflowError):
            return np.array([int(number) for number in numbers], dtype).reshape(floats.shape)
    return floats


def to_array(data: ArrayLike, name: str) -> Array:
    if np.ma.is_masked(data):
        raise ArgumentError(f"'{name}' has masked elements; fill them first")
    try:
        array = np.asarray(data)
    except ValueError as error:
        raise ArgumentError(f"'{name}' is not an array: {error}") from None
    if isinstance(data, list | tuple) and array.dtype == np.float64:
        return _with_exact_integers(data, array)
    return array


def convert(data: ArrayLike, dtype: DTypeLike, name: str) -> Array:
    """A contiguous array of the same numbers. Only a float may round, and never to infinity."""
    array, target = to_array(data, name), np.dtype(dtype)
    if array.dtype == target:
        return np.asarray(array, order="C")
    if array.dtype.newbyteorder("=") == target:
        return array.astype(target, order="C")
    if array.dtype.kind not in "biuf":
        raise ArgumentError(f"'{name}' holds {array.dtype}, which does not convert to {target}")
    with np.errstate(all="ignore"):
        result = array.astype(target, order="C")
        if target.kind == "f":
            lost = np.isinf(result) & ~np.isinf(array)
        else:
            lost = (result.astype(array.dtype) != array) | ((result < 0) != (array < 0))
    if lost.any():
        raise ArgumentError(f"'{name}' holds {array[lost].flat[0]}, which {target} cannot")
    return result


def as_bytes(array: Array) -> NDArray[np.uint8]:
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8)


def _numbers(member: Member, base: int = 0) -> Iterator[tuple[int, np.dtype[Any]]]:
    if not member["members"]:
        yield base, to_dtype(member["scalar"])
    elif member["is_struct"]:
        for part in member["members"]:
            yield from _numbers(part, base + part["offset"])
    else:
        for i in range(member["count"]):
            yield from _numbers(member["members"][0], base + i * member["stride"])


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
        self._head: list[tuple[int, np.dtype[Any]]] = []
        if last["is_array"] and (last["count"] == 0 or len(members) == 1):
            self._head = list(_numbers({**block, "members": members[:-1]})) if members[:-1] else []
            self._start, self._stride = last["offset"], last["stride"]
            self._repeats, element = True, last["members"][0]
        else:
            self._start, self._stride, self._repeats, element = 0, block["size"], False, block
        self._element = list(_numbers(element))
        self._fields = [part["name"] for part in element["members"] if element["is_struct"]]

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

    def _check_order(self, dtype: np.dtype[Any], name: str) -> None:
        given = [field for field in dtype.names or () if field in self._fields]
        if given != [field for field in self._fields if field in given]:
            raise ArgumentError(
                f"'{name}' has the members {self._fields}, but is given them in the order {given}"
            )

    def check(self, shape: tuple[int, ...], dtype: np.dtype[Any], name: str) -> None:
        """Refuses device memory that the shader would not read as the array that it holds."""
        if dtype == np.uint8:
            return
        if not dtype.names and self.dtype is not None and self.dtype != dtype:
            raise ArgumentError(f"'{name}' holds {self.dtype}, but its buffer holds {dtype}")
        if self._head:
            return
        if dtype.names:
            self._check_order(dtype, name)
            record = np.zeros(1, dtype)
            start = record.ctypes.data
            numbers = [(column.ctypes.data - start, column.dtype) for column in _columns(record)]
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
            self._check_order(array.dtype, name)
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
