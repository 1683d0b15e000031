"""Converts arrays to the types that shaders have, or refuses."""

import contextlib
import importlib
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ._errors import ArgumentError, Error, UnsupportedError

Array = NDArray[Any]


def to_dtype(scalar: str) -> np.dtype[Any]:
    if scalar != "bf16":
        return np.dtype(f"{scalar[0]}{int(scalar[1:]) // 8}")
    try:
        importlib.import_module("ml_dtypes")  # It adds the name to NumPy's.
    except ImportError:
        raise UnsupportedError("NumPy has no bfloat16 without the package ml_dtypes") from None
    return np.dtype("bfloat16")


def to_scalar(dtype: np.dtype[Any]) -> str:
    """The reverse of that. It is empty for a type that no shader has."""
    if dtype.name == "bfloat16":
        return "bf16"
    return (
        f"{dtype.kind}{8 * dtype.itemsize}" if dtype.kind in "iuf" and dtype.itemsize <= 8 else ""
    )


def is_float(dtype: np.dtype[Any]) -> bool:
    return "f" in to_scalar(dtype)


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


def _rounded_integers(data: ArrayLike, floats: Array) -> Array:
    """Which numbers of a list that also has floats are integers, and have changed in `floats`."""
    lost = np.zeros(floats.shape, bool)
    large = np.abs(floats) >= 2 << np.finfo(floats.dtype).nmant
    if large.any():
        pairs = zip(np.array(data, object)[large], floats[large].tolist(), strict=True)
        lost[large] = [
            isinstance(given, int | np.integer) and int(given) != stored for given, stored in pairs
        ]
    return lost


def to_array(data: ArrayLike, name: str) -> Array:
    if np.ma.is_masked(data):
        raise ArgumentError(f"'{name}' has masked elements; fill them first")
    try:
        array = np.asarray(data)
    except (ValueError, TypeError, RuntimeError) as error:
        if isinstance(error, Error):  # From reading a Buffer.
            raise
        raise ArgumentError(f"'{name}' is not an array: {error}") from None
    if isinstance(data, list | tuple) and array.dtype == np.float64:
        return _with_exact_integers(data, array)
    return array


def _to_bfloat16(data: ArrayLike, array: Array, target: np.dtype[Any], name: str) -> Array:
    exact = convert(data, np.float64, name)
    with np.errstate(all="ignore"):
        result = exact.astype(target)
    back = result.astype(np.float64)
    lost = np.isinf(back) & ~np.isinf(exact) if array.dtype.kind == "f" else back != exact
    if lost.any():
        raise ArgumentError(f"'{name}' holds {array[lost].flat[0]}, which {target} cannot")
    return result


def convert(data: ArrayLike, dtype: DTypeLike, name: str) -> Array:
    """A contiguous array of the same numbers. Only a float may round, and never to infinity."""
    array, target = to_array(data, name), np.dtype(dtype)
    may_hide_integers = array.dtype.kind == target.kind == "f" and isinstance(data, list | tuple)
    if array.dtype == target and not may_hide_integers:
        return np.asarray(array, order="C")
    if not array.dtype.isnative and array.dtype.newbyteorder("=") == target:
        return array.astype(target, order="C")
    if to_scalar(array.dtype) == "bf16":
        return convert(array.astype(np.float32), target, name)
    if to_scalar(target) == "bf16":
        return _to_bfloat16(data, array, target, name)
    if array.dtype.kind not in "biuf" or target.names:
        raise ArgumentError(f"'{name}' holds {array.dtype}, which does not convert to {target}")
    with np.errstate(all="ignore"):
        result = array.astype(target, order="C")
        if target.kind == "f":
            lost = np.isinf(result) & ~np.isinf(array)
            if (
                array.dtype.kind != "f"
                and (np.abs(result) >= 2 << np.finfo(result.dtype.str).nmant).any()
            ):
                lost |= result.astype(np.longdouble) != array.astype(np.longdouble)
        else:
            lost = (result.astype(array.dtype) != array) | ((result < 0) != (array < 0))
        if may_hide_integers:
            lost = lost | _rounded_integers(data, result)
    if lost.any():
        given = np.array(data, object) if may_hide_integers else array
        raise ArgumentError(f"'{name}' holds {given[lost].flat[0]}, which {target} cannot")
    return result


def as_bytes(array: Array) -> NDArray[np.uint8]:
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8)


def plain(value: object, name: str) -> object:
    """Numbers and nested lists of them, as Python's own types."""
    if isinstance(value, np.floating):
        return float(value)
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist(), name)
    if isinstance(value, list | tuple):
        return [plain(item, name) for item in value]
    if isinstance(value, float) or (isinstance(value, int) and -(2**63) <= value < 2**64):
        return value
    raise ArgumentError(f"'{name}' is given {value!r}, which is no number of 64 bits")
