"""Runs the program, and reads and writes its file formats without using any of its code."""

import ast
import json
import os
import struct
import subprocess
import tempfile
import unittest
import zlib
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
PROGRAM = os.environ.get("CROSSKERN", str(ROOT / "build/bin/crosskern"))
BACKENDS = ["vulkan", "gl"]
STATUSES = ["pass", "wrong", "invalid", "unsupported", "crashed", "unchecked"]
CODES = {"f2": "e", "f4": "f", "f8": "d", "u1": "B", "u2": "H", "u4": "I", "i4": "i", "i8": "q"}


def case(body, data="values = [1, 2, 3, 4]", expect="", step="", top="", kind="u32", size=4):
    """A case whose shader has `v[]` and `i`. The body is on line 12 unless `top` has lines."""
    element = {"u32": "uint", "i32": "int", "f32": "float"}[kind]
    return f"""{top}
[buffers.v]
type = "{kind}"
{data}
[[steps]]
source = '''
#version 450
layout(local_size_x = {size}) in;
layout(std430, binding = 0) buffer B {{ {element} v[]; }};
void main() {{
  uint i = gl_GlobalInvocationID.x;
  {body}
}}
'''
bind = {{ B = "v" }}
{step if "groups" in step or "threads" in step else "groups = [1]" + chr(10) + step}
{"[expect.v]" + chr(10) + expect if expect else ""}
"""


PASSING = case("v[i] *= 2u;", expect="values = [2, 4, 6, 8]")
WRONG = case("v[i] *= 2u;", expect="values = [2, 4, 7, 8]")
# Mesa 22 ends loops by itself, so this waits on many groups instead of one endless loop.
ENDLESS = case(
    "for (uint k = 0u; k < 60000u; ++k) atomicAdd(v[k & 3u], k);", step="groups = [65535, 65535]"
)

OUT_OF_RANGE = case("v[i + 2u] = 7u; // </pre><img src=x onerror=alert(1)>")
# The clock is the one thing that two correct drivers are sure to disagree on.
DISAGREEING_IMAGE = """
[images.picture]
format = "r32ui"
size = [4, 3]
[[steps]]
source = '''
#version 450
#extension GL_ARB_shader_clock : require
layout(local_size_x = 1) in;
layout(r32ui, binding = 0) writeonly uniform uimage2D picture;
void main() { imageStore(picture, ivec2(2, 1), uvec4(clock2x32ARB().x)); }
'''
bind = { picture = "picture" }
groups = [1]
"""


def planted(operation):
    """The environment in which Vulkan gets every operation of this kind wrong."""
    folders = [Path(PROGRAM).parent.parent / "lib/faulty", os.environ.get("LD_LIBRARY_PATH")]
    return {
        "LD_LIBRARY_PATH": ":".join(str(folder) for folder in folders if folder),
        "PLANTED_FAULT": f"all { {'OpIMul': 132, 'OpBitwiseXor': 198}[operation] }",
    }


def npy(descr, shape, values, fortran=False):
    header = repr({"descr": descr, "fortran_order": fortran, "shape": tuple(shape)}) + "\n"
    data = struct.pack(f"{descr[0].replace('|', '<')}{len(values)}{CODES[descr[1:]]}", *values)
    return b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header.encode() + data


def read_npy(path):
    raw = path.read_bytes()
    end = 10 + struct.unpack_from("<H", raw, 8)[0]
    header = ast.literal_eval(raw[10:end].decode())
    values = struct.iter_unpack("<" + CODES[header["descr"][1:]], raw[end:])
    return header["shape"], [value for (value,) in values]


def png(width, height, depth, colour_type, rows, palette=b""):
    def chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    return (
        b"\x89PNG\r\n\x1a\n"
        + chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, depth, colour_type, 0, 0, 0))
        + (chunk(b"PLTE", palette) if palette else b"")
        + chunk(b"IDAT", zlib.compress(b"".join(b"\0" + bytes(row) for row in rows)))
        + chunk(b"IEND", b"")
    )


def read_png(path):
    """Rows of RGBA tuples."""
    raw = path.read_bytes()
    width, height = struct.unpack_from(">II", raw, 16)
    data = zlib.decompress(raw[raw.index(b"IDAT") + 4 :])
    rows = [[0] * (4 * width + 4)]
    for y in range(height):
        kind, *line = data[y * (4 * width + 1) : (y + 1) * (4 * width + 1)]
        row = [0] * 4
        for x, value in enumerate(line):
            a, b, c = row[x], rows[-1][x + 4], rows[-1][x]
            paeth = min((a, b, c), key=lambda p, guess=a + b - c: abs(guess - p))
            row.append((value + (0, a, b, (a + b) // 2, paeth)[kind]) % 256)
        rows.append(row)
    return [[tuple(row[x : x + 4]) for x in range(4, len(row), 4)] for row in rows[1:]]


def image_case(keys, expected):
    """A case that leaves image `a` as its keys make it, and checks it."""
    return f"""[images.a]
{keys}
[buffers.b]
type = "f32"
count = 1
[[steps]]
fill = {{ target = "b", value = 0 }}
[expect.a]
{expected}
"""


class CliTest(unittest.TestCase):
    maxDiff = None

    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def write(self, name, contents):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return name

    def options(self, env=None):
        quiet = {k: v for k, v in os.environ.items() if k not in ("COLUMNS", "NO_COLOR")}
        return {"cwd": self.folder, "env": quiet | {"CROSSKERN_REQUIRE": "vulkan,gl"} | (env or {})}

    def call(self, *arguments, status="pass", env=None, **more):
        """Checks the exit status, which is a name, a number or None for any."""
        command = [PROGRAM, *map(str, arguments)]
        done = subprocess.run(
            command, capture_output=True, text=True, check=False, **self.options(env), **more
        )
        if status is not None:
            wanted = STATUSES.index(status) if isinstance(status, str) else status
            self.assertEqual(done.returncode, wanted, (done.stdout + done.stderr)[-6000:])
        return done

    def report(self, *arguments, **more):
        return json.loads(self.call(*arguments, "--json", **more).stdout)

    def run_one(self, text, *flags, status="pass", name="a.toml"):
        (row,) = self.report("run", self.write(name, text), *flags, status=status)["cases"]
        self.assertEqual(row["status"], status)
        return row

    def check_all(self, expected, *flags):
        """Runs {file: (text, status, part of the message...)} at once, on both backends."""
        for name, (text, *_) in expected.items():
            self.write(name, text)
        rows = self.report("run", *expected, *flags, status=None)["cases"]
        self.assertEqual([row["file"] for row in rows], list(expected))
        for row in rows:
            _, status, *parts = expected[row["file"]]
            self.assertEqual([cell["backend"] for cell in row["backends"]], BACKENDS)
            for cell in row["backends"]:
                with self.subTest(file=row["file"], backend=cell["backend"]):
                    self.assertEqual(cell["status"], status, cell["message"])
                    for part in parts:
                        self.assertIn(part, cell["message"])
