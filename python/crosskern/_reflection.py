"""What a shader takes, for its user to read."""

from dataclasses import dataclass, field, fields
from typing import Any, TypeVar

_Made = TypeVar("_Made", "Member", "Resource")


@dataclass(frozen=True)
class Member:
    """A block or a part of one. A vector, matrix or array repeats its one member."""

    name: str
    type: str
    offset: int
    size: int
    count: int = field(repr=False)
    stride: int = field(repr=False)
    members: tuple["Member", ...] = field(repr=False)


@dataclass(frozen=True)
class Resource:
    name: str
    kind: str
    set: int
    binding: int | None
    access: str
    count: int = field(repr=False)
    used: bool = field(repr=False)
    block: Member | None = field(repr=False)
    dimensions: int = field(repr=False)
    layered: bool = field(repr=False)
    cube: bool = field(repr=False)
    format: str = field(repr=False)


@dataclass(frozen=True)
class Constant:
    id: int
    name: str
    type: str
    value: object


@dataclass(frozen=True)
class Reflection:
    group_size: tuple[int, int, int]
    shared_memory: int
    resources: tuple[Resource, ...]
    push_constants: Member | None
    constants: tuple[Constant, ...]


def _make(kind: type[_Made], given: dict[str, Any], **changed: Any) -> _Made:
    values = {each.name: given[each.name] for each in fields(kind)} | changed
    return kind(**values)


def _member(given: dict[str, Any]) -> Member:
    return _make(Member, given, members=tuple(map(_member, given["members"])))


def to_reflection(given: dict[str, Any]) -> Reflection:
    resources = (
        _make(Resource, each, block=_member(each["block"]) if each["declarations"] else None)
        for each in given["resources"]
    )
    return Reflection(
        given["group_size"],
        given["shared_memory"],
        tuple(resources),
        _member(given["push_constants"]) if given["push_constants"] else None,
        tuple(Constant(*each) for each in given["constants"]),
    )
