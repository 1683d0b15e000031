"""Times `shrink` on a failing random case for each of five planted faults: shrink.py BUILD"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

FAULTS = {
    "OpUDiv": 134,
    "OpFMul": 133,
    "OpShiftLeftLogical": 196,
    "OpBitwiseXor": 198,
    "OpAtomicIAdd": 234,
}


def main() -> None:
    build = Path(sys.argv[1]).resolve()
    folders = [str(build / "lib/faulty"), *os.environ.get("LD_LIBRARY_PATH", "").split(":")]
    with tempfile.TemporaryDirectory() as folder:

        def call(opcode: int, *arguments: str) -> int:
            planted = {
                "LD_LIBRARY_PATH": ":".join(filter(None, folders)),
                "PLANTED_FAULT": f"all {opcode}",
            }
            command = [str(build / "bin/crosskern"), *arguments]
            return subprocess.run(
                command, cwd=folder, env=os.environ | planted, capture_output=True, check=False
            ).returncode

        call(0, "generate", "--seeds", "1-200", "--out", "cases")
        cases = sorted(Path(folder, "cases").iterdir())
        vulkan = ("--backend", "vulkan")
        for name, opcode in FAULTS.items():
            case = next(each for each in cases if call(opcode, "run", str(each), *vulkan) == 1)
            start = time.monotonic()
            if call(opcode, "shrink", str(case), "--out", "small.toml", *vulkan) != 0:
                raise SystemExit(f"{name}: {case.name} could not be shrunk")
            seconds = time.monotonic() - start
            if (call(opcode, "run", "small.toml", *vulkan), call(0, "run", "small.toml")) != (1, 0):
                raise SystemExit(f"{name}: the small case does not show the fault")
            before, after = (
                path.read_text().count("\n") for path in (case, Path(folder, "small.toml"))
            )
            print(
                f"{name}: {case.name} from {before} to {after} lines in {seconds:.0f} s", flush=True
            )


if __name__ == "__main__":
    main()
