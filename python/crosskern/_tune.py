import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from ._arrays import Array, as_bytes, convert, is_float, plain, to_array, to_scalar
from ._binding import Bound
from ._commands import Grid
from ._device import Device, Tolerance
from ._display import duration, html_table, text_table
from ._errors import ArgumentError, ShaderError, UnsupportedError
from ._memory import Buffer, Image
from ._shader import Shader, macro_text
from ._tensors import as_argument, is_foreign_tensor


@dataclass(frozen=True)
class Candidate:
    defines: dict[str, object]
    constants: dict[Any, object]
    seconds: float | None
    """Of one run. None if it was rejected."""
    rejection: str

    def _row(self) -> list[str]:
        names = " ".join(
            f"{name}={value}" for name, value in (self.defines | self.constants).items()
        )
        return [
            names,
            self.rejection.partition("\n")[0] if self.seconds is None else duration(self.seconds),
        ]


@dataclass(frozen=True, repr=False)
class Tuning:
    candidates: tuple[Candidate, ...]
    """The fastest first, and the rejected ones last."""

    @property
    def best(self) -> Candidate:
        return self.candidates[0]

    def _caption(self) -> str:
        right = sum(each.seconds is not None for each in self.candidates)
        return f"Tuning: {right} of {len(self.candidates)} variants are right"

    def __repr__(self) -> str:
        return text_table(self._caption(), [each._row() for each in self.candidates])

    def _repr_html_(self) -> str:
        rows = (each._row() for each in self.candidates)
        return html_table(self._caption(), ["Variant", "Time, or why it was rejected"], rows)


def _find_difference(
    name: str, expected: ArrayLike, actual: Array, tolerance: Tolerance | None
) -> str:
    """Empty if they agree."""
    wanted = to_array(expected, name)
    if wanted.size != actual.size:
        raise ArgumentError(f"'{name}' has shape {actual.shape}, but {wanted.shape} is expected")
    if actual.dtype.names:
        if wanted.dtype.names != actual.dtype.names:
            raise ArgumentError(
                f"'{name}' has the fields {actual.dtype.names}, and so must what is expected"
            )
        found = (
            _find_difference(f"{name}.{each}", wanted[each], actual[each], tolerance)
            for each in actual.dtype.names
        )
        return next(filter(None, found), "")
    wanted = convert(wanted, actual.dtype, name)
    scalar = to_scalar(actual.dtype)
    limit = tolerance._to_core() if tolerance and is_float(actual.dtype) else None
    difference = _core.compare_arrays(as_bytes(wanted), as_bytes(actual), scalar, limit)
    if difference is None:
        return ""
    first, count = difference
    index = [int(each) for each in np.unravel_index(first, actual.shape)]
    values = f"{actual.flat[first]!s}, not {wanted.flat[first]!s}"
    return f"{name}{index} is {values}; {count} of {actual.size} are wrong"


class _Search:
    """What the library's tuner calls back."""

    def __init__(
        self, device: Device, shader: Shader, grid: Any, arguments: dict[str, object]
    ) -> None:
        self.device, self.shader, self.grid, self.arguments = device, shader, grid, arguments
        self.given_defines: dict[str, dict[str, object]] = {}
        self.given_keys: dict[str, Any] = {}
        self.bad_calls: list[ArgumentError] = []
        self._bound: Bound | None = None

    def defines(self, texts: dict[str, str]) -> dict[str, object]:
        """The values as they were given."""
        return {name: self.given_defines[name][text] for name, text in texts.items()}

    def constants(self, values: dict[str, object]) -> dict[Any, object]:
        """By the names or numbers that were given."""
        return {self.given_keys[key]: value for key, value in values.items()}

    def record(self, defines: dict[str, str], constants: dict[str, object]) -> object:
        variant = self.defines(defines) | self.constants(constants)
        grid = self.grid(variant) if callable(self.grid) else self.grid
        try:
            kernel = self.device.kernel(self.shader._with_defines(defines), constants)
            # Variants whose blocks are alike share their arrays' memory.
            if self._bound is None or not self._bound.serves(kernel._interface):
                self._bound = self.device.commands()._bind(kernel, self.arguments, uploads=True)
            return self.device.commands()._add(kernel, grid, self._bound)._handle
        except (ArgumentError, ShaderError, UnsupportedError) as error:
            if isinstance(error, ArgumentError):
                self.bad_calls.append(error)
            return str(error)

    def find_fault(self, expected: Mapping[str, ArrayLike], tolerance: Tolerance | None) -> str:
        """Before the first variant has run, this judges the arguments themselves."""
        outputs = self._bound.read_outputs() if self._bound else {}
        for name, wanted in expected.items():
            given: Any = self.arguments[name]
            if isinstance(given, Buffer | Image):
                actual = given.read()
            elif name in outputs:
                actual = outputs[name]
            else:
                actual = _on_host(self.device, given, name)
            if difference := _find_difference(name, wanted, actual, tolerance):
                return difference
        return ""


def _on_host(device: Device, given: Any, name: str) -> Array:
    if is_foreign_tensor(given):
        given = as_argument(device, given, name)
    array = (
        np.frombuffer(given, np.uint8)
        if isinstance(given, bytes | bytearray)
        else to_array(given, name)
    )
    # The shader's type is not known yet, and this one holds whatever may be expected.
    return array if array.dtype.names else array.astype(np.float64)


def _show_progress(variant: str, done: int, total: int) -> None:
    end = "; timing them\n" if done == total else ""
    print(f"\rtuning: checked {done} of {total} variants", end=end, file=sys.stderr, flush=True)


def tune(
    device: Device,
    shader: Shader,
    grid: Grid | Callable[[dict[Any, Any]], Grid],
    /,
    *,
    expected: Mapping[str, ArrayLike],
    defines: Mapping[str, Iterable[object]] | None = None,
    constants: Mapping[str, Iterable[object]] | Mapping[int, Iterable[object]] | None = None,
    tolerance: Tolerance | None = None,
    progress: bool | Callable[[str, int, int], object] = True,
    **arguments: object,
) -> Tuning:
    """Tries every combination of `defines` and `constants`, and times those that are right.

    The other keywords are those of Device.run(), and `expected` says what some must hold after it.
    A `grid` that is a function gets the variant's values by name.
    """
    if not expected or not set(expected) <= set(arguments):
        raise ArgumentError(f"'expected' must name some of the arguments: {', '.join(arguments)}")
    if not isinstance(tolerance, Tolerance | None):
        raise ArgumentError(f"a tolerance is a Tolerance, such as Tolerance(abs={tolerance!r})")
    search = _Search(device, shader, grid, arguments)
    for name, values in (defines or {}).items():
        if not shader._mentions(name):
            raise ArgumentError(f"the shader has no source that mentions the define '{name}'")
        search.given_defines[name] = {macro_text(value): value for value in _choices(name, values)}
    search.given_keys = {str(key): key for key in constants or {}}
    choices = {
        str(key): plain(_choices(key, values), str(key))
        for key, values in (constants or {}).items()
    }
    report = progress if callable(progress) else _show_progress if progress else lambda *_: None

    def on_progress(variant: str, done: int, total: int) -> None:
        if len(search.bad_calls) == total:  # Then it is the call that is wrong.
            raise search.bad_calls[0]
        report(variant, done, total)

    earlier_findings = len(device.findings)
    found = _core.tune(
        device._handle,
        {name: list(values) for name, values in search.given_defines.items()},
        choices,
        search.record,
        lambda: search.find_fault(expected, tolerance),
        on_progress,
    )
    # A variant's failure is its rejection, and no failure of the caller's.
    findings = device.findings
    findings[earlier_findings:] = [each for each in findings[earlier_findings:] if not each.failure]
    return Tuning(
        tuple(
            Candidate(search.defines(texts), search.constants(values), seconds, why)
            for texts, values, seconds, why in found
        )
    )


def _choices(name: object, values: Iterable[object]) -> list[object]:
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise ArgumentError(f"'{name}' needs a list of values to try, not {values!r}")
    return list(values)
