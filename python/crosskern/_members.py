"""Walks a shader's types, and holds the names in the host's records against them."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from . import _core
from ._arrays import to_dtype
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


def shares_a_name(member: Member, dtype: np.dtype[Any]) -> bool:
    names = {_core.folded(part["name"]) for part in member["members"]}
    return any(_core.folded(field) in names for field in dtype.names or ())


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


def check_order(member: Member, given: Names, name: str, offsets: list[int] | None = None) -> None:
    """Refuses a field that has a name which `member` has elsewhere.

    `offsets` say where the given numbers lie. Without them, they fill the member in order.
    """
    own_offsets = [at for at, _ in numbers_of(member)]
    fields = _places(given, offsets or own_offsets)
    declared = _places(_member_names(member), own_offsets) if fields else []
    if (misplaced := _core.find_misplaced(fields, declared)) is None:
        return
    field, stray, wanted = misplaced
    if _in_order(declared) == _in_order(fields):
        raise ArgumentError(
            f"'{name}' has '{field}' at byte {wanted} of {member['size']} bytes, but is"
            f" given it at byte {stray}"
        )
    raise ArgumentError(
        f"'{name}' has the members {_in_order(declared)}, but is given them in the order"
        f" {_in_order(fields)}"
    )
