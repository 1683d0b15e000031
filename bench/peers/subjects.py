"""What gets timed, and the client of crosskern-peers."""

import json
import subprocess
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

# Runs in one CUDA graph, and in one of our command lists (subjects.cpp).
RUNS_IN_A_ROW = 20


class MissingError(Exception):
    """This machine lacks a device, feature or package."""


class WrongError(Exception):
    """A result was wrong, or the work failed."""


class Layer(NamedTuple):
    inputs: int
    outputs: int
    side: int
    window: int
    stride: int

    def __str__(self) -> str:
        return f"{self.inputs}->{self.outputs}, {self.side}, k{self.window}, s{self.stride}"


@dataclass
class Subject:
    sample: Callable[[], float]
    """Gives the seconds of one run."""
    plan: str = ""
    facts: dict[str, float] = field(default_factory=dict)
    logits: list[float] = field(default_factory=list)


class Ours:
    """A running crosskern-peers. server.cpp lists the requests."""

    def __init__(self, process: "subprocess.Popen[str]", **defaults: bool) -> None:
        self._process = process
        self._defaults = defaults

    def ask(self, action: str, **request: object) -> dict[str, Any]:
        assert self._process.stdin and self._process.stdout
        line = json.dumps({"do": action, **self._defaults, **request})
        print(line, file=self._process.stdin, flush=True)
        answer = self._process.stdout.readline()
        if not answer:
            raise SystemExit(f"crosskern-peers ended with status {self._process.wait()} at {line}")
        reply: dict[str, Any] = json.loads(answer)
        if "error" in reply:
            raise (MissingError if reply["missing"] else WrongError)(reply["error"])
        return reply

    def subject(self, action: str, backend: str, **request: object) -> Subject:
        reply = self.ask(action, backend=backend, **request)
        return Subject(
            lambda: float(self.ask("sample", id=reply["id"])["seconds"]),
            reply["plan"],
            reply["facts"],
            reply["logits"],
        )
