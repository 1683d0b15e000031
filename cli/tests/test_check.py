"""`run --check`, and the search for the first divergence."""

import os
import struct
import subprocess
import unittest
from pathlib import Path

from harness import (
    BACKENDS,
    DISAGREEING_IMAGE,
    HERE,
    OUT_OF_RANGE,
    PASSING,
    PROGRAM,
    ROOT,
    CliTest,
    case,
    read_png,
)

SWAP = case(
    "t[i] = v[i];\n barrier();\n v[i] = t[3u - i];", expect="values = [4, 3, 2, 1]"
).replace("void main", "shared uint t[4]; void main")
PARTICLES = """#version 450
#extension GL_ARB_shader_clock : require
layout(local_size_x = 8) in;
struct Particle { uint age; uint seed; };
layout(std430, binding = 0) buffer B { Particle particles[]; };
uniform bool faulty = false;
void main() {
  uint i = gl_LocalInvocationIndex;
  particles[i].age += particles[(i + 1u) & 7u].seed + 1u;
  barrier();
  if (faulty && i == 5u) particles[i].seed = clock2x32ARB().x;
}
"""


class Findings(CliTest):
    def findings(self, text, *flags, status="wrong"):
        row = self.run_one(text, *flags, status=status)
        self.assertEqual([cell["status"] for cell in row["backends"]], [status] * 2)
        return [cell["findings"] for cell in row["backends"]]

    def test_an_access_out_of_range(self):
        for (finding,) in self.findings(OUT_OF_RANGE, "--check"):
            self.assertEqual(
                [finding[key] for key in ("kind", "file", "line", "bound", "count", "step")],
                ["out_of_range", "a.toml", 12, [4], 2, 1],
            )
            self.assertEqual(finding["index"], [finding["invocation"][0] + 2])
        self.assertIn(
            "12 | v[i + 2u] = 7u;", self.call("run", "a.toml", "--check", status="wrong").stdout
        )

    def test_a_race_names_both_lines(self):
        self.run_one(SWAP, "--check")
        for found in self.findings(SWAP.replace("barrier();", ""), "--check"):
            race = next(finding for finding in found if finding["kind"] == "race")
            self.assertEqual({race["line"], race["other_line"]}, {12, 14})

    def test_the_loop_budget(self):
        text = case("for (uint k = 0u; k < 500u; ++k) v[i] += k;")
        self.run_one(text, "--check")
        for (finding,) in self.findings(text, "--loop-budget", "100"):
            self.assertEqual((finding["kind"], finding["line"]), ("runaway_loop", 12))

    def test_nan_is_found_on_request(self):
        text = case("v[i] = 1.0 / v[i];", "values = [1, 2, 0, 4]", kind="f32")
        self.run_one(text, "--check")
        for (finding,) in self.findings(text, "--check-non-finite"):
            self.assertEqual((finding["kind"], finding["invocation"]), ("non_finite", [2, 0, 0]))

    def test_printing_needs_no_flag(self):
        text = case('debugPrintfEXT("v is %u", v[i]);').replace(
            "450\n", "450\n#extension GL_EXT_debug_printf : require\n"
        )
        for found in self.findings(text, status="pass"):
            self.assertEqual([f["message"].rpartition("v is ")[2][0] for f in found], list("1234"))

    def test_a_finding_stays_with_its_case(self):
        self.check_all({
            "first.toml": (PASSING, "pass"),
            "bad.toml": (OUT_OF_RANGE, "wrong", "bad.toml:12", "step 1, 2 times"),
            "good.toml": (PASSING, "pass"),
        }, "--check", "--jobs", "1")  # fmt: skip


class Divergence(CliTest):
    def test_a_fault_in_step_37_of_50_is_found_there(self):
        self.write("p.comp", PARTICLES)
        text = '[buffers.p]\ntype = "u32"\ncount = 16\n'
        for step in range(1, 51):
            text += '[[steps]]\nshader = "p.comp"\nbind = { B = "p" }\ngroups = [1]\n'
            text += "params = { faulty = true }\n" if step == 37 else "repeat = 2\n"
        row = self.run_one(text, status="wrong")
        self.assertEqual([cell["status"] for cell in row["backends"]], ["pass", "pass"])
        self.assertEqual((row["divergence"]["step"], row["divergence"]["variable"]), (37, "p"))
        difference = row["divergence"]["difference"]
        self.assertEqual((difference["member"], difference["differing"]), ("particles[5].seed", 1))
        self.assertIn("first divergence after step 37", row["message"])

    def test_an_image_gets_a_heat_map(self):
        self.run_one(DISAGREEING_IMAGE, "--out", "out", status="wrong")
        for name in ("picture.png", "picture.step1.png"):
            rows = read_png(self.folder / "out/diff" / name)
            self.assertEqual(
                [(x, y) for y in range(3) for x in range(4) if rows[y][x][0]], [(2, 1)]
            )

    def test_a_case_may_allow_it(self):
        self.run_one(DISAGREEING_IMAGE + "[expect.picture]\ncompare = false")
        self.run_one(DISAGREEING_IMAGE + "[expect.picture]\nabs = 1e10")

    def test_bench_ranks_neither(self):
        report = self.report("bench", self.write("a.toml", DISAGREEING_IMAGE), status="wrong")
        self.assertEqual(report["benchmarks"], [])


class Capture(CliTest):
    def test_the_stored_capture_still_runs(self):
        self.call("run", HERE / "stored/capture-1", "--out", "out")
        for backend in BACKENDS:
            doubled = struct.pack("<4I", 2, 4, 6, 8)
            self.assertTrue(
                (self.folder / "out" / backend / "v.npy").read_bytes().endswith(doubled)
            )

    @unittest.skipUnless(os.environ.get("CROSSKERN_RESNET18"), "needs CROSSKERN_RESNET18")
    def test_a_capture_of_resnet_replays_to_the_same_logits(self):
        example = Path(PROGRAM).with_name("crosskern-resnet")
        inputs = [os.environ["CROSSKERN_RESNET18"], ROOT / "examples/photo/astronaut.png"]
        subprocess.run(
            [example, *inputs, "--backend", "vulkan", "--logits", "logits.txt"],
            check=True,
            capture_output=True,
            **self.options({"CROSSKERN_CAPTURE": "capture"}),
        )
        logits = [float(word) for word in (self.folder / "logits.txt").read_text().split()]
        self.assertEqual(len(logits), 1000)
        self.call("run", "capture", "--backend", "vulkan", "--timeout", "600", "--out", "out")
        results = [path.read_bytes() for path in self.folder.glob("out/vulkan/*.npy")]
        self.assertTrue(any(struct.pack("<1000f", *logits) in data for data in results))

    def test_a_capture_folder_runs(self):
        self.write("a.toml", PASSING)
        self.call("run", "a.toml", "--backend", "vulkan", env={"CROSSKERN_CAPTURE": "capture"})
        (row,) = self.report("run", "capture", "--out", "out")["cases"]
        self.assertEqual((row["status"], row["checked"]), ("pass", "agreement"))
        (row,) = self.report("run", "capture", "--backend", "gl")["cases"]
        self.assertEqual((row["status"], row["checked"]), ("pass", "reference"))
        doubled = b"".join(n.to_bytes(4, "little") for n in (2, 4, 6, 8))
        self.assertTrue(
            any(f.read_bytes().endswith(doubled) for f in self.folder.glob("out/gl/*.npy"))
        )
