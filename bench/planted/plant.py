"""Counts the planted faults that the reference catches with no expectation: plant.py BUILD

Some are in the shader that the Vulkan device gets, and the others are undefined behaviour in the
source. A fault in the device counts only if it changes an output.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

CASES = Path(__file__).resolve().parent / "cases"
OPERATOR = re.compile(r" (?:[-+*/%&|^]=?|<<|>>|[<>]=?) |atomicAdd|subgroupAdd")
# Neither glslang nor a driver can know that it is 0.
ZERO = "(gl_NumWorkGroups.z - 1u)"
DECLARATION = r"^(\s+(float|uint) \w+) = (.*);$"
UNDEFINED = [
    (DECLARATION, r"\1;"),
    (r"^(\s+float \w+) = (.*);$", r"\1 = sqrt(-1.0 - abs(\2) - float(ZERO));"),
    (r"^(\s+uint \w+) = (.*);$", r"\1 = (\2) / ZERO;"),
    (r"^(\s+uint \w+) = (.*);$", r"\1 = (\2) << (32u + ZERO);"),
    (r"^(\s+.*\b(?:x|y|a|b|sums|bins))\[", r"\1[100000u + ZERO + "),
    (r"^(\s+)barrier\(\);$", r"\1if (gl_LocalInvocationIndex != 5u) barrier();"),
    (r"^(\s+)barrier\(\);$", ""),
]


@dataclass
class Fault:
    name: str
    text: str
    line: int
    operation: int | None = None
    """Which of the line's operations the device gets wrong, if the fault is the device's."""


@dataclass
class Result:
    caught: bool
    named: bool


def faults_of(case: Path) -> Iterator[Fault]:
    text = case.read_text()
    lines = text.split("\n")
    for index, line in enumerate(lines):
        if not line.startswith(" "):
            continue
        # A wrong loop might not end, and what is planted in a loop's own line shows in all others.
        for operation, _ in enumerate([] if "for (" in line else OPERATOR.findall(line)):
            yield Fault(case.stem, text, index + 1, operation)
        for pattern, replacement in UNDEFINED:
            changed = re.sub(pattern, replacement.replace("ZERO", ZERO), line)
            if changed != line:
                yield Fault(
                    case.stem, "\n".join([*lines[:index], changed, *lines[index + 1 :]]), index + 1
                )


def call(build: Path, fault: Fault, *arguments: str) -> tuple[dict[str, Any], list[bytes]]:
    """Gives the result on Vulkan, and the files that --out has written."""
    environment = dict(os.environ)
    if fault.operation is not None:
        paths = [str(build / "lib/faulty"), *environment.get("LD_LIBRARY_PATH", "").split(":")]
        environment["LD_LIBRARY_PATH"] = ":".join(filter(None, paths))
        environment["PLANTED_FAULT"] = f"{fault.line} {fault.operation}"
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "a.toml").write_text(fault.text)
        command = [
            str(build / "bin/crosskern"),
            *arguments,
            "a.toml",
            "--backend",
            "vulkan",
            "--json",
        ]
        done = subprocess.run(
            command, cwd=folder, env=environment, capture_output=True, check=False
        )
        outputs = [path.read_bytes() for path in sorted(Path(folder).rglob("*.npy"))]
    return json.loads(done.stdout)["cases"][0]["backends"][0], outputs


def examine(build: Path, fault: Fault, clean: list[bytes]) -> Result | None:
    cell, _ = call(build, fault, "explain")
    if cell["status"] == "invalid":
        raise SystemExit(cell["message"])
    caught = cell["status"] == "wrong"
    if fault.operation is None:
        places = {
            quoted["line"] for each in cell.get("findings", []) for quoted in each.get("source", [])
        }
        return Result(caught, fault.line in places)
    if not caught and call(build, fault, "run", "--out", "out")[1] == clean:
        return None
    return Result(
        caught, cell.get("explanation", {}).get("departure", {}).get("line") == fault.line
    )


def main() -> None:
    build = Path(sys.argv[1]).resolve()
    clean = {}
    faults: list[Fault] = []
    for case in sorted(CASES.glob("*.toml")):
        cell, clean[case.stem] = call(
            build, Fault(case.stem, case.read_text(), 0), "run", "--out", "out"
        )
        if cell["status"] != "pass":
            raise SystemExit(f"{case}: {cell['message']}")
        faults += faults_of(case)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = list(pool.map(lambda fault: examine(build, fault, clean[fault.name]), faults))
    for title, in_device in (("in the device", True), ("in the source", False)):
        counted = [
            (fault, result)
            for fault, result in zip(faults, results, strict=True)
            if result and (fault.operation is not None) == in_device
        ]
        for fault, result in counted:
            if not (result.caught and result.named):
                source = fault.text.split("\n")[fault.line - 1].strip() or "(a barrier is gone)"
                outcome = "not named" if result.caught else "missed"
                print(f"  {outcome}: {fault.name}:{fault.line}: {source}")
        caught = sum(result.caught for _, result in counted)
        named = sum(result.named for _, result in counted)
        print(f"{title}: {len(counted)} faults, {caught} caught, {named} named by their line")


if __name__ == "__main__":
    main()
