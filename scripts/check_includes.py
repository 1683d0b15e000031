"""Fails if a part of the project includes a header from a part that it must not know."""

import posixpath
import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# Each of these folders of api/src includes only those before it.
CORE = ["frontend", "program", "instrument", "record", "execute", "layers", "handles"]
SHARED = ["api/include", "api/support"]
FOR_BACKENDS = [*SHARED, "api/spirv", "api/backend", "api/cures"]
LIBRARIES = [*SHARED, "shaders/include", "testing"]

# What each part may include besides itself. A file belongs to the longest folder that holds it.
ALLOWED = {
    "api/include": [],
    "api/support": ["api/include"],
    "api/spirv": SHARED,
    "api/backend": SHARED,
    "api/cures": [*SHARED, "api/spirv", "api/backend"],
    **{
        f"api/src/{folder}": FOR_BACKENDS + [f"api/src/{above}" for above in CORE[:index]]
        for index, folder in enumerate(CORE)
    },
    # The judge calls the reference's executor, which is a library of its own.
    "api/src/layers/judge": [*FOR_BACKENDS, "backend_reference", "api/src/layers"]
    + [f"api/src/{above}" for above in CORE[: CORE.index("layers")]],
    "api/tools": [*SHARED, "api/src"],
    **{folder.name: FOR_BACKENDS for folder in ROOT.glob("backend_*")},
    "testing": ["api/include"],
    "shaders": [*SHARED, "api/backend/quirks.hpp"],
    "conformance": [*LIBRARIES, "api/spirv", "shaders"],
    "bench": [*LIBRARIES, "shaders", "conformance"],
    "bench/planted": [],
    "bench/demo": [*LIBRARIES, "conformance", "examples"],
    "bench/peers": [*LIBRARIES, "shaders", "conformance", "bench", "examples"],
    # Users copy these, so they get only what is installed.
    "examples": ["api/include", "shaders/include", "testing/include"],
    # The layer is loaded into other people's programs, so it takes nothing of the library.
    "capture_layer": [],
    "capture_layer/recorder": [
        *FOR_BACKENDS,
        "api/src",
        "backend_vulkan/formats.hpp",
        "capture_layer",
    ],
    "cli": [*LIBRARIES, "api/spirv", "conformance", "bench", "capture_layer/recorder"],
    "python": [*LIBRARIES, "api/src"],
}
# Where the compiler looks, after the folder of the file itself and that of its part.
SEARCHED = ["api/include", "api", "api/src", "shaders/include", "shaders", "testing/include", ""]
DRIVERS = {
    "vulkan": [
        "api/include/crosskern/vulkan.hpp",
        "examples/particles",
        "backend_vulkan",
        "capture_layer",
        "bench/peers",
        "bench/planted",
    ],
    "glad": ["backend_gl", "bench/peers"],
    "EGL": ["backend_gl", "bench/peers"],
    "GL": ["backend_gl", "bench/peers"],
    "spirv_cross": ["backend_gl", "capture_layer/recorder"],
}


def is_in(path: str, folders: list[str]) -> bool:
    return any((path + "/").startswith(folder + "/") for folder in folders)


def faults(root: Path, path: str) -> list[str]:
    part = max((part for part in ALLOWED if is_in(path, [part])), key=len, default=None)
    if part is None:
        return [f"{path}: it is in no known folder"] if is_in(path, ["api/src"]) else []
    found = []
    text = (root / path).read_text(encoding="utf-8")
    for header in re.findall(r'^\s*#\s*include\s*[<"](.+?)[>"]', text, re.MULTILINE):
        places = (
            posixpath.normpath(posixpath.join(folder, header))
            for folder in (posixpath.dirname(path), part, *SEARCHED)
        )
        own = next((place for place in places if (root / place).is_file()), None)
        if own is None:
            users = DRIVERS.get(header.split("/")[0], [part])
            allowed = part in users or is_in(path, [each for each in users if each not in ALLOWED])
        else:
            allowed = is_in(own, [part, *ALLOWED[part]])
        if not allowed:
            found.append(f"{path}: must not include {header}")
    return found


def main() -> int:
    root = Path(sys.argv[1]) if sys.argv[1:] else ROOT
    tops = {part.split("/")[0] for part in ALLOWED}
    paths = [path.relative_to(root) for top in tops for path in (root / top).rglob("*.[ch]pp")]
    found = [
        fault
        for path in sorted(paths)
        if "tests" not in path.parts
        for fault in faults(root, path.as_posix())
    ]
    for fault in found:
        print(fault, file=sys.stderr)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
