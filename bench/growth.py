"""Shows how CPU time and memory grow with the size of the work: growth.py BUILD [NAME...]

Each row runs at one size and at ten times that. BUILD needs the tool and the Python package.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parent.parent
Command = list[str]
PYTHON_START = "import numpy as np, crosskern as ck; device = ck.open_device('vulkan')\n"


def python(code: str) -> Command:
    return [sys.executable, "-c", PYTHON_START + code]


def run_case(code: str, *flags: str, steps: int = 1, threads: int = 1) -> Command:
    Path("a.comp").write_text("layout(binding = 0) buffer Y { uint y[]; };\n" + code)
    step = f'[[steps]]\nshader = "a.comp"\nbind = {{ Y = "y" }}\nthreads = [{threads}]\n'
    step += "expect.y.fill = 0\n"
    Path("a.toml").write_text('buffers.y = { type = "u32", count = 4096 }\n' + step * steps)
    return ["crosskern", "run", "a.toml", "--timeout", "300", *flags]


def compare(rows: int) -> Command:
    report = json.loads((ROOT / "cli/tests/stored/run-1.json").read_text())
    first = next(case for case in report["cases"] if case["status"] == "pass")
    report["cases"] = [first | {"file": f"case_{i}.toml"} for i in range(rows)]
    Path("a.json").write_text(json.dumps(report))
    return ["crosskern", "compare", "a.json", "a.json"]


def holes(count: int) -> Command:
    return python(
        f"kept = [device.zeros(16) for _ in range({count})][::2]; device.wait()\n"
        f"larger = [device.zeros(256) for _ in range({count})]; device.wait()"
    )


def table(entries: int) -> Command:
    values = ", ".join(f"{i * 7919 % 100003}u" for i in range(entries))
    return run_case(f"const uint t[] = uint[]({values});\nvoid main() {{ y[1] = t[y[0]]; }}")


def checked_accesses(count: int) -> Command:
    reads = "".join(f"s += y[k + {i + 2}u];\n" for i in range(count))
    return run_case(f"void main() {{ uint s = 0u, k = y[0];\n{reads}y[1] = s; }}", "--check")


def argument_struct(floats: int) -> Command:
    Path("a.cpp").write_text(
        "#include <crosskern/crosskern.hpp>\nnamespace ck = crosskern;\n"
        f"struct Args {{ ck::Out<float> y; std::array<float, {floats}> weights; }};\n"
        "void run(const ck::Device& device, const ck::Shader& shader, const Args& args) {\n"
        "  device.run(device.kernel<Args>(shader), ck::Groups{1}, args);\n}\n"
    )
    return ["c++", "-std=c++20", "-fsyntax-only", f"-I{ROOT}/api/include", "a.cpp"]


def queued_writes(count: int) -> Command:
    return python(
        "frame = np.ones(4 << 20, np.float32); x = device.zeros(frame.shape)\n"
        "shader = ck.Shader.from_source('layout(local_size_x = 64) in; buffer X { float x[]; };'\n"
        "    'void main() { x[gl_GlobalInvocationID.x] = sin(x[gl_GlobalInvocationID.x]); }')\n"
        "work = device.commands().dispatch(device.kernel(shader), ck.Threads(1 << 21), x=x)\n"
        f"for _ in range({count}): x.write(frame); device.submit(work)\n"
        "device.wait()"
    )


def new_lengths(count: int) -> Command:
    return python(
        f"for n in range({count}): ck.kernels.broadcast(device, 'add', np.zeros(n + 1), 1)"
    )


def printed_lines(count: int) -> Command:
    code = 'layout(local_size_x = 50) in; void main() { debugPrintfEXT("%u", y[0]); }'
    return run_case(code, threads=count)


def findings(count: int) -> Command:
    return run_case("void main() { y[y[0] + 5000u] = 0u; }", "--check", steps=count)


def large_includes(count: int) -> Command:
    Path("large.glsl").write_text(("// " + "x" * 1020 + "\n") * 12 * 1024)
    return python(
        f"for n in range({count}):\n"
        "    with open('a.comp', 'w') as file:\n"
        "        file.write(f'#include \"large.glsl\"\\nvoid main() {{ int a = {n}; }}')\n"
        "    ck.Shader.from_file('a.comp')"
    )


def expression(terms: int) -> Command:
    return run_case(f"void main() {{ uint a = y[0]; y[1] = {' + '.join(['a'] * terms)}; }}")


def shuffled(count: int, noise: float, tolerance: str) -> Command:
    """Points in the unit square, against the same points in another order and slightly moved."""
    random = np.random.default_rng(0)
    points = random.random((count, 2), np.float32)
    np.save("found.npy", points)
    np.save("expected.npy", random.permutation(points) + random.uniform(-noise, noise, (count, 2)))
    Path("a.toml").write_text(
        'buffers.v.file = "found.npy"\n'
        f'expect.v = {{ file = "expected.npy", order = "any"{tolerance} }}\n'
        '[[steps]]\nsource = "buffer V { vec2 v[]; }; void main() { v[0].x = abs(v[0].x); }"\n'
        'bind.V = "v"\ngroups = [1]\n'
    )
    return ["crosskern", "run", "a.toml", "--backend", "vulkan", "--timeout", "300"]


def any_order(count: int) -> Command:
    return shuffled(count, 0, "")


def any_order_within_tolerance(count: int) -> Command:
    # Of a million points, each fits about four others.
    return shuffled(count, 1e-4, ", abs = 1e-3")


# Each with its smaller size.
ROWS: dict[Callable[[int], Command], int] = {
    compare: 1000,
    holes: 2000,
    table: 2000,
    checked_accesses: 30,
    argument_struct: 26,
    queued_writes: 10,
    new_lengths: 130,
    printed_lines: 10_000,
    findings: 500,
    large_includes: 5,
    expression: 3000,
    any_order: 100_000,
    any_order_within_tolerance: 100_000,
}


def measure(row: Callable[[int], Command], size: int) -> tuple[float, str]:
    """The CPU seconds, and a cell of the table."""
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["CROSSKERN_CACHE_DIR"] = f"{folder}/cache"
        child = subprocess.Popen(row(size), stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode != (1 if row is findings else 0):
            sys.exit(f"{row.__name__} of {size} ended with status {child.returncode}")
        cached = sum(path.stat().st_size for path in Path("cache").rglob("*")) >> 20
        os.chdir(ROOT)
    seconds = usage.ru_utime + usage.ru_stime
    cache = f", cache {cached} MiB" if row is large_includes else ""
    return seconds, f"{size}: {seconds:.2f} s, {usage.ru_maxrss >> 10} MiB{cache}"


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    build = Path(sys.argv[1]).resolve()
    os.environ["PATH"] = f"{build}/bin:{os.environ['PATH']}"
    os.environ["PYTHONPATH"] = f"{build}/python"
    os.environ["MESA_SHADER_CACHE_DISABLE"] = "true"
    print("| Work | Small | Ten times that | Ratio of times |\n|---|---|---|---|")
    for row, size in ROWS.items():
        if sys.argv[2:] and row.__name__ not in sys.argv[2:]:
            continue
        (short, small), (long, large) = measure(row, size), measure(row, 10 * size)
        print(f"| `{row.__name__}` | {small} | {large} | {long / short:.1f} |", flush=True)


if __name__ == "__main__":
    main()
