from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ._display import html_table


@dataclass(frozen=True)
class Finding:
    """What a check found, a line that a shader printed, or a divergence between two devices."""

    kind: str
    failure: bool
    message: str
    file: str
    line: int
    variable: str
    text: str
    index: tuple[int, ...]
    bound: tuple[int, ...]
    group: tuple[int, int, int]
    invocation: tuple[int, int, int]
    count: int
    step: int

    def __repr__(self) -> str:
        return f"<Finding {self.kind}: {self.message}>"


def findings_as_html(caption: str, findings: Sequence[Finding]) -> str:
    return html_table(
        caption, ["Kind", "Message"], ([each.kind, each.message] for each in findings)
    )


class Findings(list[Finding]):
    """A list that shows as a table in a notebook."""

    def _repr_html_(self) -> str:
        return findings_as_html(f"Findings: {len(self)}", self)


class Error(Exception):
    """The base of crosskern's exceptions. `code` is the name of the C++ library's error code."""

    code = ""


class ArgumentError(Error, ValueError):
    """The call is wrong on every device."""

    code = "invalid_argument"


class ShaderError(Error, ValueError):
    """The shader does not compile. The message names the file and line."""

    code = "invalid_shader"


class FileError(Error, OSError):
    code = "io"


class UnsupportedError(Error):
    """There is no such device, or it lacks a feature, or the work is over one of its limits."""

    code = "unsupported"


class DeviceError(Error, RuntimeError):
    """The driver failed, ran out of memory, or did not finish in time."""

    code = "driver"


class CheckError(Error):
    code = "check_failed"

    def __init__(self, findings: Sequence[Finding], message: str = "") -> None:
        super().__init__(findings, message)
        self.findings = tuple(findings)

    def __str__(self) -> str:
        return self.args[1] or "\n".join(finding.message for finding in self.findings)


def from_code(code: str, message: bytes, findings: Sequence[dict[str, Any]]) -> Error:
    if findings:
        return CheckError([Finding(**fields) for fields in findings])
    if code == CheckError.code:
        return CheckError([], message.decode(errors="replace"))
    kinds: dict[str, type[Error]] = {
        kind.code: kind for kind in (ArgumentError, ShaderError, FileError, UnsupportedError)
    }
    kinds |= {"no_device": UnsupportedError, "limit_exceeded": UnsupportedError, "internal": Error}
    error = kinds.get(code, DeviceError)(message.decode(errors="replace"))
    error.code = code
    return error
