"""HLSL and Slang as sources. `scripts/setup --test` installs their compiler."""

import os
from pathlib import Path

from harness import CliTest

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "crosskern"
WITH_SLANGC = f"{CACHE}/slang/slangtorch/bin:{os.environ['PATH']}"

SAXPY = """#include "twice.hlsli"
cbuffer Params : register(b0) { float alpha; float2x2 m; };
StructuredBuffer<float> x : register(t0);
RWStructuredBuffer<float> y : register(u0);
RWByteAddressBuffer total : register(u3, space1);
groupshared float seen[4];
[numthreads(WIDTH, 1, 1)]
void CS(uint3 id : SV_DispatchThreadID) {
  seen[id.x] = twice(x[id.x]);
  GroupMemoryBarrierWithGroupSync();
  y[id.x] += alpha * seen[3 - id.x] + mul(m, float2(1, 0)).y;
  total.InterlockedAdd(0, id.x);
}
"""
SAXPY_CASE = """
buffers.x = { type = "f32", values = [1, 2, 3, 4] }
buffers.y = { type = "f32", values = [10, 10, 10, 10] }
buffers.total = { type = "u32", count = 1 }
[[steps]]
shader = "my shaders/saxpy.hlsl"
entry = "CS"
defines = { WIDTH = 4 }
bind = { x = "x", y = "y", "1.3" = "total" }
params = { alpha = 3, m = [[0, 0], [100, 0]] }
groups = [1]
[expect]
y.values = [134, 128, 122, 116]
total.values = [6]
"""


def inline(body, language="slang", more=""):
    """The body is on line 10."""
    return f"""buffers.v = {{ type = "u32", values = [1, 2, 3, 4] }}
[[steps]]
bind = {{ v = "v" }}
groups = [1]
source = '''
RWStructuredBuffer<uint> v;
[numthreads(4, 1, 1)]
void main(uint3 id : SV_DispatchThreadID) {{
  uint i = id.x;
  {body}
}}
'''
language = "{language}"
{more}
"""


class Languages(CliTest):
    def options(self, env=None):
        return super().options({"PATH": WITH_SLANGC} | (env or {}))

    def test_hlsl_keeps_registers_of_different_kinds_apart(self):
        self.write("my shaders/saxpy.hlsl", SAXPY)
        self.write("my shaders/twice.hlsli", "float twice(float v) {\n  return 2 * v;\n}\n")
        self.run_one(SAXPY_CASE, "--check")

        self.write("my shaders/twice.hlsli", "float twice(float v) {\n  return sqrt(-v);\n}\n")
        text = self.call("run", "a.toml", status="wrong").stdout
        self.assertRegex(text, r"twice\.hlsli:2: ")
        self.assertIn("2 | return sqrt(-v);", text)

    def test_slang_imports_modules(self):
        self.write("sums.slang", "public T add<T : IArithmetic>(T a, T b) { return a + b; }\n")
        more = 'preamble = "import sums;"\nexpect.v.values = [1, 3, 5, 7]'
        self.run_one(inline("v[i] = add(v[i], i);", more=more))

    def test_slang_pointers(self):
        self.write(
            "a.slang",
            "struct Pair { float a; float b; };\n"
            "[[vk::push_constant]] cbuffer P { Pair* pairs; };\n"
            "[numthreads(1, 1, 1)] void main() { pairs[1].b = pairs->a + pairs[1].a; }\n",
        )
        self.run_one(
            'buffers.x = { type = "f32", values = [1, 2, 3, 0] }\nexpect.x.values = [1, 2, 3, 4]\n'
            '[[steps]]\nshader = "a.slang"\nparams.pairs = { address_of = "x" }\ngroups = [1]\n',
            "--check",
        )

    def test_findings_and_errors_name_their_own_lines(self):
        waived = "v[i + 4 * (i / 3)] = 7; // crosskern: allow out_of_range"
        self.check_all(
            {
                "a.toml": (inline("v[i + 1] = 7;", "hlsl"), "wrong", "a.toml:10: ", "'v': index 4"),
                "b.toml": (inline("v[0] = i;"), "wrong", "b.toml:10: ", "race"),
                "c.toml": (inline("v[i] = j;"), "invalid", "c.toml:10: undefined identifier 'j'"),
                "d.toml": (inline(waived, more="expect.v.values = [7, 7, 7, 4]"), "pass"),
                "e.toml": (inline("", more='entry = "CS"'), "invalid", "e.toml:", "'CS'"),
                "f.toml": (inline("", "wgsl"), "invalid", "f.toml:13: ", "glsl, hlsl or slang"),
            }
        )

    def test_says_how_to_get_a_missing_compiler(self):
        case = self.write("a.toml", inline("v[i] = 0;"))
        done = self.call("run", case, status="unsupported", env={"PATH": str(self.folder)})
        self.assertIn("need `slangc` on PATH", done.stdout)
        self.assertIn("pip install --no-deps slangtorch", done.stdout)
