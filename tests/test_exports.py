"""The shared libraries export what their headers declare, and nothing else. It needs build/."""

import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
LIBRARIES = [
    ("crosskern::", "lib/libcrosskern.so", "api/libcrosskern_core.a", "api/include"),
    (
        "crosskern::kernels::",
        "lib/libcrosskern_kernels.so",
        "shaders/libcrosskern_kernels_core.a",
        "shaders/include",
    ),
]


def symbols(file, *options):
    """The kind of each symbol that the file defines, by its name."""
    command = [
        "nm",
        "--demangle",
        "--defined-only",
        "--extern-only",
        *options,
        ROOT / "build" / file,
    ]
    listing = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return {
        name: kind for kind, name in re.findall(r"^[0-9a-f]+ (\w) (.+)$", listing, re.MULTILINE)
    }


def public_names(folder):
    """The classes and free functions that the headers declare."""
    text = "".join(path.read_text() for path in (ROOT / folder).rglob("*.hpp"))
    classes = re.findall(r"^(?:class|struct) (\w+)[^;\n]*\{", text, re.MULTILINE)
    return {*classes, *re.findall(r"^[\w\[][^(\n]* (\w+)\(", text, re.MULTILINE)}


def is_public(symbol, namespace, names):
    found = re.match(rf"(?:(?:typeinfo|typeinfo name|vtable) for )?{namespace}(\w+)", symbol)
    return found is not None and found[1] in names


@pytest.mark.parametrize(("namespace", "shared", "static", "headers"), LIBRARIES)
def test_exports_are_the_public_names(namespace, shared, static, headers):
    names = public_names(headers)
    exported = symbols(shared, "--dynamic")
    assert [each for each in exported if not is_public(each, namespace, names)] == []

    functions = [name for name, kind in symbols(static).items() if kind == "T"]
    public = [each for each in functions if is_public(each, namespace, names)]
    assert 0 < len(public) < len(functions)
    assert [each for each in public if each not in exported] == []
