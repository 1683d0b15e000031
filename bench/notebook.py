"""Measures what docs/notebooks.md says of tuning and of PyTorch. It needs the Python package.

python3 bench/notebook.py [SIDE]  with matrices of SIDE x SIDE, 2048 by default
"""

import importlib
import sys
import time
from typing import Any

import numpy as np

import crosskern as ck

# With SHORTCUT it leaves out half of each sum, and so is the fastest and wrong.
PRODUCT = """#version 450
layout(local_size_x = TILE, local_size_y = TILE / ROWS) in;
layout(constant_id = 0) const bool SHORTCUT = false;
layout(binding = 0) readonly buffer A { float a[]; };
layout(binding = 1) readonly buffer B { float b[]; };
layout(binding = 2) writeonly buffer C { float c[]; };
layout(push_constant) uniform P { uint n; };
shared float left[TILE][TILE], right[TILE][TILE];
void main() {
  uint x = gl_LocalInvocationID.x, y = gl_LocalInvocationID.y * ROWS;
  uvec2 corner = gl_WorkGroupID.xy * TILE;
  float sums[ROWS];
  for (uint r = 0; r < ROWS; ++r) sums[r] = 0;
  for (uint start = 0; start < (SHORTCUT ? n / 2 : n); start += TILE) {
    for (uint r = 0; r < ROWS; ++r) {
      left[y + r][x] = a[(corner.y + y + r) * n + start + x];
      right[y + r][x] = b[(start + y + r) * n + corner.x + x];
    }
    barrier();
    for (uint k = 0; k < TILE; ++k) {
      for (uint r = 0; r < ROWS; ++r) sums[r] += left[y + r][k] * right[k][x];
    }
    barrier();
  }
  for (uint r = 0; r < ROWS; ++r) c[(corner.y + y + r) * n + corner.x + x] = sums[r];
}"""
TILES, ROWS = (8, 16, 32), (1, 2, 4, 8)

STEP = """#version 450
layout(local_size_x = 256) in;
layout(binding = 0) buffer X { int x[]; };
void main() { x[gl_GlobalInvocationID.x] *= 3; }"""


def tune_and_sweep(device: ck.Device, side: int) -> None:
    a, b = np.random.default_rng(1).integers(-4, 5, (2, side, side)).astype(np.float32)
    arguments: dict[str, Any] = {"a": device.buffer(a), "b": device.buffer(b), "n": side}
    arguments["c"] = device.zeros((side, side))
    start = time.perf_counter()
    tuning = ck.tune(
        device,
        ck.Shader.from_source(PRODUCT, defines={"TILE": 8, "ROWS": 1}),
        lambda variant: ck.Groups(side // variant["TILE"], side // variant["TILE"]),
        defines={"TILE": TILES, "ROWS": ROWS},
        constants={"SHORTCUT": [False, True]},
        expected={"c": a @ b},
        progress=False,
        **arguments,
    )
    spent = time.perf_counter() - start
    sweep = {
        (tile, rows): ck.bench(
            device,
            device.kernel(ck.Shader.from_source(PRODUCT, defines={"TILE": tile, "ROWS": rows})),
            ck.Groups(side // tile, side // tile),
            seconds=0.3,
            **arguments,
        ).seconds
        for tile in TILES
        for rows in ROWS
    }
    chosen: Any = tuning.best.defines["TILE"], tuning.best.defines["ROWS"]
    wrong = [each for each in tuning.candidates if each.constants["SHORTCUT"]]
    print(
        f"{device.info.backend}: tuning took {spent:.1f} s and chose {chosen}, which takes"
        f" {sweep[chosen] / min(sweep.values()):.3f} of the sweep's best time, and the worst"
        f" {max(sweep.values()) / min(sweep.values()):.1f}. It rejected"
        f" {sum(each.seconds is None for each in wrong)} of the {len(wrong)} wrong variants."
    )


def take_turns(torch: Any, backend: str, count: int = 1 << 20, rounds: int = 1000) -> None:
    vulkan = ck.open_device("vulkan")
    buffer = vulkan.zeros(count, np.int32, shareable=True)
    tensor = torch.from_dlpack(buffer)
    device = vulkan if backend == "vulkan" else ck.open_device(backend)
    commands = device.commands().dispatch(
        device.kernel(ck.Shader.from_source(STEP)),
        ck.Threads(count),
        x=buffer if backend == "vulkan" else device.import_buffer(buffer),
    )
    wrong = torch.zeros(count, dtype=torch.bool, device="cuda")
    for _ in range(2):  # The first time warms up.
        start = time.perf_counter()
        for turn in range(rounds):
            tensor.fill_(turn)
            device.submit(commands)
            wrong |= tensor != 3 * turn
        wrong_count = wrong.sum().item()
        each = (time.perf_counter() - start) / rounds
    print(f"{backend}: a round with PyTorch takes {1e6 * each:.0f} µs; {wrong_count} are wrong.")


def main() -> None:
    for backend in ("vulkan", "gl"):
        tune_and_sweep(ck.open_device(backend), int(sys.argv[1]) if sys.argv[1:] else 2048)
    torch = importlib.import_module("torch")
    for backend in ("vulkan", "gl"):
        take_turns(torch, backend)


if __name__ == "__main__":
    main()
