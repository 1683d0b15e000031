"""Walks a shader's types, and holds the names in the host's records against them."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from . import _core
from ._arrays import to_dtype, to_scalar
from ._errors import ArgumentError

Member = dict[str, Any]
Number = tuple[int, np.dtype[Any]]
"""Its offset and its type."""
Names = Iterator[str | None]
"""The name of each field at any depth, in order, with None for each number between them."""


def numbers_of(member: Member, base: int = 0) -> Iterator[Number]:
    if not member["members"]:
        yield base, to_dtype(member["scalar"])
    elif member["is_struct"]:
        for part in member["members"]:
            yield from numbers_of(part, base + part["offset"])
    else:
        for i in range(member["count"]):
            yield from numbers_of(member["members"][0], base + i * member["stride"])


def _member_names(member: Member) -> Names:
    if not member["members"]:
        yield None
    elif member["is_struct"]:
        for part in member["members"]:
            yield part["name"]
            yield from _member_names(part)
    else:
        for _ in range(member["count"]):
            yield from _member_names(member["members"][0])


def field_names(dtype: np.dtype[Any]) -> Names:
    for _ in range(math.prod(dtype.shape)):
        if not dtype.base.names:
            yield None
        for name in dtype.base.names or ():
            yield name
            yield from field_names(dtype.base[name])


def value_names(value: object) -> Names:
    """Of structured arrays and named tuples, also inside lists."""
    if isinstance(value, np.ndarray | np.generic):
        for _ in range(value.size):
            yield from field_names(value.dtype)
    elif isinstance(value, list | tuple):
        fields = getattr(value, "_fields", None)
        for index, item in enumerate(value):
            if fields:
                yield fields[index]
            yield from value_names(item)
    else:
        yield None


def _places(names: Names, offsets: list[int]) -> list[tuple[str, int]]:
    """Each name, and where its first number lies."""
    places = []
    count = 0
    for name in names:
        if count == len(offsets):
            break
        if name is None:
            count += 1
        elif name:
            places.append((name, offsets[count]))
    return places


def _in_order(places: list[tuple[str, int]]) -> list[str]:
    return list(dict.fromkeys(name for name, _ in sorted(places, key=lambda each: each[1])))[:16]


def check_order(member: Member, given: Names, name: str) -> None:
    """Refuses a field that has a name which `member` has elsewhere, if it is filled in order."""
    offsets = [at for at, _ in numbers_of(member)]
    fields = _places(given, offsets)
    declared = _places(_member_names(member), offsets) if fields else []
    if not _core.has_misplaced(fields, declared):
        return
    raise ArgumentError(
        f"'{name}' has the members {_in_order(declared)}, but is given them in the order"
        f" {_in_order(fields)}"
    )


def _numbers_in(dtype: np.dtype[Any], base: int = 0) -> Iterator[Number]:
    for i in range(math.prod(dtype.shape)):
        start = base + i * dtype.base.itemsize
        if not dtype.base.fields:
            yield start, dtype.base
        for field in (dtype.base.fields or {}).values():
            yield from _numbers_in(field[0], start + field[1])


def describe(dtype: np.dtype[Any]) -> "_core.Record":
    """A buffer's element for the library, without the parts whose types no shader has."""
    numbers = list(_numbers_in(dtype))
    known = sorted((at, to_scalar(kind)) for at, kind in numbers if to_scalar(kind))
    index = {at: i for i, (at, _) in enumerate(known)}
    fields = _places(field_names(dtype), [at for at, _ in numbers])
    return (
        dtype.itemsize,
        [(scalar, at) for at, scalar in known],
        [(name, index[at]) for name, at in fields if at in index],
    )
