"""Fails if a part of the project includes a header from a part that it must not know."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TOOLS = r"(cli|bench|conformance)/"
KERNELS = r"crosskern/kernels"
DRIVERS = r"(vulkan|glad|EGL|GL|spirv_cross|backend_\w+)/"
CORE = r"(shader|record|check|watch)/|(handles|program|device_state|states)\.hpp"

# The first folder that matches decides.
FORBIDDEN = {
    "api/include": r"(?!crosskern/|boost/)\w+/",
    "api/backend": r"(?!crosskern/|backend/|support/)\w+/",
    "api": f"{DRIVERS}|{TOOLS}|{KERNELS}",
    "backend_vulkan": f"{CORE}|{TOOLS}|{KERNELS}|(glad|EGL|backend_gl)/",
    "backend_gl": f"{CORE}|{TOOLS}|{KERNELS}|(vulkan|backend_vulkan)/",
    "shaders": f"{DRIVERS}|{TOOLS}|backend/",
    "conformance": f"{DRIVERS}|(cli|bench|backend)/",
    "bench/peers": "cli/",
    "bench": f"{DRIVERS}|(cli|backend)/",
    "cli": f"{DRIVERS}|backend/",
    "python": f"{DRIVERS}|(cli|backend)/",
}


def faults(path: Path) -> list[str]:
    rule = next((rule for folder, rule in FORBIDDEN.items() if path.is_relative_to(folder)), None)
    if rule is None or "tests" in path.parts:
        return []
    text = (ROOT / path).read_text(encoding="utf-8")
    headers = re.findall(r'^#include [<"](?:\.\./)*(.+)[>"]', text, re.MULTILINE)
    return [f"{path}: must not include {header}" for header in headers if re.match(rule, header)]


def main() -> int:
    folders = {folder.split("/")[0] for folder in FORBIDDEN}
    paths = [path for folder in folders for path in (ROOT / folder).rglob("*.[ch]pp")]
    found = [fault for path in sorted(paths) for fault in faults(path.relative_to(ROOT))]
    for fault in found:
        print(fault, file=sys.stderr)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
