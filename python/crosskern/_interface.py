"""What a kernel takes, by the names that a keyword may use."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from ._arrays import convert
from ._members import Member, check_order, numbers_of, value_names

Resource = dict[str, Any]

_FLOAT_TYPES = {"float16_t": np.float16, "float": np.float32, "double": np.float64}


def _flatten(value: object) -> Iterator[object]:
    if isinstance(value, list):
        for item in value:
            yield from _flatten(item)
    else:
        yield value


def _follow(member: Member, steps: list[str]) -> Member | None:
    """The part at a path of member names and indices."""
    if not steps:
        return member
    for part in member["members"]:
        if part["name"] == steps[0] if member["is_struct"] else steps[0].isdigit():
            return _follow(part, steps[1:])
    return None


class Interface:
    def __init__(self, reflected: dict[str, Any]) -> None:
        self.resources: dict[str, Resource] = {}
        """A binding may have several blocks. Each name leads to the `block` that has it."""
        self._constants = reflected["constants"]
        self._value_blocks: list[Member] = [reflected["push_constants"]]
        members: dict[str, Resource] = {}
        for index, resource in enumerate(reflected["resources"]):
            resource["index"] = index
            if resource["binding"] is not None:
                self.resources[f"{resource['set']}.{resource['binding']}"] = resource
            for name in (resource["name"], *resource["aliases"]):
                self.resources[name] = resource
            for block, instance in resource["declarations"]:
                declared = resource | {"block": block}
                self.resources |= {name: declared for name in (block["name"], instance) if name}
                if resource["kind"] == "uniform_buffer":
                    self._value_blocks.append(block)
                elif not instance and len(block["members"]) == 1:
                    members[block["members"][0]["name"]] = declared
        self.resources = members | self.resources

    def _part_at(self, path: str) -> Member | None:
        steps = re.findall(r"\w+", path)
        # The path may start with the name of its block or instance.
        for rest in (steps, steps[1:]):
            parts = [part for block in self._value_blocks if (part := _follow(block, rest))]
            if len(parts) > 1 and steps:  # The first name tells which block is meant.
                named = self.resources.get(steps[0], {"block": self._value_blocks[0]})["block"]
                parts = [part] if (part := _follow(named, rest)) else []
            if parts:
                return parts[0]
        return None

    def check_value(self, path: str, given: object, value: object) -> None:
        """Refuses fields in another order, and an integer that would round to a float.

        `value` is `given` in plain numbers and lists. The library checks the rest.
        """
        numbers = list(_flatten(value))
        always_exact = 2048
        may_round = any(isinstance(each, int) and abs(each) > always_exact for each in numbers)
        has_names = len(numbers) > 1 and any(value_names(given))
        if not (may_round or has_names) or not (part := self._part_at(path)):
            return
        check_order(part, value_names(given), path)
        for number, (_, dtype) in zip(numbers, numbers_of(part), strict=False):
            if isinstance(number, int) and dtype.kind == "f":
                convert(number, dtype, path)

    def check_constants(self, values: dict[str, object]) -> None:
        """The same for specialization constants."""
        for number, name, type_name in self._constants:
            value = values.get(name, values.get(str(number)))
            if isinstance(value, int) and type_name in _FLOAT_TYPES:
                convert(value, _FLOAT_TYPES[type_name], name or str(number))
