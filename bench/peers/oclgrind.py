"""Times the reference against Oclgrind on a tiled product, both with all checks: oclgrind.py BUILD

Each time is that of the whole command, the best of three. It needs Debian's `oclgrind`.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SIDE = 128
BODY = f"""
  float sum = 0.0f;
  for (uint tile = 0u; tile < {SIDE // 16}u; ++tile) {{
    tile_a[row][column] = a[y * {SIDE}u + tile * 16u + column];
    tile_b[row][column] = b[(tile * 16u + row) * {SIDE}u + x];
    BARRIER;
    for (uint k = 0u; k < 16u; ++k) sum += tile_a[row][k] * tile_b[k][column];
    BARRIER;
  }}
  c[y * {SIDE}u + x] = sum;
}}
"""
OPENCL = """kernel void product(global const float* a, global const float* b, global float* c) {
  local float tile_a[16][16], tile_b[16][16];
  uint column = get_local_id(0), row = get_local_id(1), x = get_global_id(0), y = get_global_id(1);
""" + BODY.replace("BARRIER", "barrier(CLK_LOCAL_MEM_FENCE)")
GLSL = """#version 450
layout(local_size_x = 16, local_size_y = 16) in;
layout(binding = 0) readonly buffer A { float a[]; };
layout(binding = 1) readonly buffer B { float b[]; };
layout(binding = 2) writeonly buffer C { float c[]; };
shared float tile_a[16][16], tile_b[16][16];
void main() {
  uint column = gl_LocalInvocationID.x, row = gl_LocalInvocationID.y;
  uint x = gl_GlobalInvocationID.x, y = gl_GlobalInvocationID.y;
""" + BODY.replace("BARRIER", "barrier()")
COUNT = SIDE * SIDE
SIMULATION = f"""product.cl
product
{SIDE} {SIDE} 1
16 16 1
<size={4 * COUNT} float fill=0.3>
<size={4 * COUNT} float fill=0.7>
<size={4 * COUNT} float fill=0>
"""
CASE = f"""
buffers.a = {{ type = "f32", count = {COUNT}, random = {{ seed = 1 }} }}
buffers.b = {{ type = "f32", count = {COUNT}, random = {{ seed = 2 }} }}
buffers.c = {{ type = "f32", count = {COUNT} }}
[[steps]]
shader = "product.comp"
bind = {{ A = "a", B = "b", C = "c" }}
threads = [{SIDE}, {SIDE}]
"""


def measure(command: list[str], cores: int) -> tuple[float, float]:
    """Seconds, and the peak memory in MiB. It leaves the output in out.txt."""
    best = (float("inf"), 0.0)
    allowed = ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores]))
    for _ in range(3):
        with open("out.txt", "w") as out:
            start = time.monotonic()
            process = subprocess.Popen(["taskset", "-c", allowed, *command], stdout=out)
            _, process.returncode, usage = os.wait4(process.pid, 0)
        if process.returncode != 0:
            raise SystemExit(f"{command[0]} has failed:\n{Path('out.txt').read_text()}")
        best = min(best, (time.monotonic() - start, usage.ru_maxrss / 1024))
    return best


def main() -> None:
    program = str(Path(sys.argv[1], "bin/crosskern").resolve())
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name, text in (("cl", OPENCL), ("comp", GLSL), ("sim", SIMULATION), ("toml", CASE)):
            Path(f"product.{name}").write_text(text)
        checks = ["--data-races", "--uniform-writes", "--uninitialized", "--num-threads", "1"]
        peer, memory = measure(["oclgrind-kernel", *checks, "product.sim"], 1)
        print(f"Oclgrind, 1 core: {peer:.2f} s, {memory:.0f} MiB")
        ours = [program, "run", "product.toml", "--backend", "vulkan", "--check-non-finite"]
        cores = 1
        while cores <= len(os.sched_getaffinity(0)):
            seconds, memory = measure([*ours, "--reference-budget", "all", "--json"], cores)
            counts = json.loads(Path("out.txt").read_text())["cases"][0]["backends"][0]["reference"]
            if counts["confirmed"] != COUNT:
                raise SystemExit(f"the reference has not confirmed every value: {counts}")
            print(f"ours, {cores} cores: {seconds:.2f} s, {memory:.0f} MiB, {peer / seconds:.1f}x")
            cores *= 2


if __name__ == "__main__":
    main()
