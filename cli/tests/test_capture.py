"""`crosskern capture`, on the plain Vulkan program in capture_layer/tests."""

import resource
import signal
import subprocess
from pathlib import Path

import tomllib
from harness import PROGRAM, CliTest, npy, read_npy

VULKAN_PROGRAM = Path(PROGRAM).with_name("vulkan_program")
# The validation layer prints on standard output, which must stay as it is without our layer.
VALIDATED = {
    "VK_INSTANCE_LAYERS": "VK_LAYER_KHRONOS_validation",
}
HEAD = """#version 450
#extension GL_EXT_buffer_reference : require
layout(local_size_x = 4) in;
layout(constant_id = 0) const int BIAS = 0;
layout(binding = 0) buffer X { float x[]; };
layout(binding = 1) buffer Y { float y[]; };
layout(binding = 3, r32f) writeonly uniform image2D stored;
layout(binding = 4) uniform samplerBuffer texels;
"""
SAXPY = "y[i] += alpha * x[i] + float(BIAS);"
PICTURE = "layout(binding = 2) uniform sampler2D picture;"


class Capture(CliTest):
    def shader(self, body=SAXPY, name="a", declared=PICTURE, pushed="float alpha;", flags=()):
        """The program's argument for it. The body is on line 13."""
        text = f"{HEAD}{declared}\nlayout(push_constant) uniform P {{ {pushed} }};\n"
        text += f"void main() {{\n  int i = int(gl_GlobalInvocationID.x);\n  {body}\n}}\n"
        source = self.write(f"{name}.comp", text)
        compiler = ["glslangValidator", "--target-env", "vulkan1.2", *flags]
        subprocess.run(
            [*compiler, source, "-o", f"{name}.spv"],
            cwd=self.folder,
            check=True,
            capture_output=True,
        )
        return f"shader={name}.spv"

    def capture(self, *words, flags=(), out="out", **more):
        return self.call("capture", "--out", out, *flags, "--", VULKAN_PROGRAM, *words, **more)

    def cases(self, out="out"):
        paths = sorted((self.folder / out).glob("*.toml"))
        return {path.stem: tomllib.loads(path.read_text()) for path in paths}

    def result(self, case, name="Y", out="out"):
        return read_npy(self.folder / out / case["captured"]["results"][name])[1]

    def statuses(self, *arguments, **more):
        rows = self.report("run", *arguments, **more)["cases"]
        return [{cell["backend"]: cell["status"] for cell in row["backends"]} for row in rows]

    def assert_replays(self, count):
        passed = {"vulkan": "pass", "gl": "pass", "captured": "pass"}
        self.assertEqual(self.statuses("out"), [passed] * count)

    def test_keeps_one_dispatch_of_each_pipeline_and_leaves_the_program_as_it_is(self):
        words = [self.shader(), "dispatch", "dispatch", "constant=100", "push", "secondary"]
        words += ["constant=7", "indirect", "submit", "exit=9"]
        plain = subprocess.run([VULKAN_PROGRAM, *words], capture_output=True, **self.options())
        done = self.capture(*words, status=9, env=VALIDATED)
        self.assertEqual(done.stdout, "131 145 159 173 155 164 173 182\n")
        self.assertEqual((plain.stdout.decode(), plain.returncode), (done.stdout, 9))
        self.assertIn("captured 3 of 3 kernels, as 3 cases in out", done.stderr)

        first, second, third = self.cases().values()
        self.assertEqual(first["buffers"]["X"]["values"], [1, 2, 3, 4, 5, 6, 7, 8])
        self.assertEqual(first["buffers"]["Y"]["values"], [10] * 8)
        self.assertEqual(self.result(first), [10 + 2 * x for x in range(1, 9)])
        self.assertEqual(second["buffers"]["Y"]["values"], [10 + 5 * x for x in range(1, 9)])
        self.assertEqual(self.result(second), [110 + 9 * x for x in range(1, 9)])
        (step,) = third["steps"]
        self.assertEqual((step["constants"], step["params"]), ({"BIAS": 7}, {"alpha": 5}))
        self.assertEqual(step["groups"], [1, 1, 1])
        (self.folder / "out").rename(self.folder / "moved")
        (self.folder / "a.spv").unlink()
        self.assertEqual(
            [set(row.values()) for row in self.statuses("moved", "--check")], [{"pass"}] * 3
        )

    def test_takes_images_texels_and_work_in_place(self):
        images = self.shader(
            "ivec2 at = ivec2(i & 1, i >> 1);\n"
            "float red = textureLod(picture, (vec2(at) + 2.5) / 2.0, 0.0).r;\n"
            "if (i < 4) imageStore(stored, at, vec4(round(255.0 * red) + texelFetch(texels, i).r));"
        )
        in_place = self.shader("if (i < 4) y[i] += x[i];", "b")
        words = [images, "dispatch", in_place, "in-place", "dispatch", "submit"]
        self.assertEqual(self.capture(*words, env=VALIDATED).stdout, "6 8 10 12 0 0 0 0\n")
        first, second = self.cases().values()
        self.assertEqual(self.result(first, "stored"), [1, 66, 131, 196])
        sampler = {"image": "picture", "filter": "linear", "address": "repeat", "max_level": 0}
        self.assertEqual(first["steps"][0]["bind"]["picture"], sampler)
        self.assertEqual(self.result(second), [1, 2, 3, 4, 6, 8, 10, 12, 0, 0, 0, 0])
        self.assertEqual(second["steps"][0]["bind"]["Y"], {"buffer": "Y", "offset": 16, "size": 32})
        self.assert_replays(2)

    def test_the_drivers_result_is_judged_and_is_no_expectation(self):
        self.capture(self.shader(), "dispatch", "submit")
        ((name, case),) = self.cases().items()
        path = f"out/{case['captured']['results']['Y']}"
        self.write(path, npy("<f4", [8], [12, 14, 16, 18, 20, 23, 24, 26]))
        (row,) = self.report("run", "out", status="wrong")["cases"]
        self.assertEqual([cell["status"] for cell in row["backends"]], ["pass", "pass", "wrong"])
        self.assertRegex(row["backends"][2]["message"], r"Y\[5\] is 23 on .*\(captured\).* 22")
        self.assertEqual(row["backends"][2]["reference"]["contradicted"], 1)

        self.write(path, npy("<f4", [2], [1, 2]))
        self.assertIn(
            "holds 8 bytes, but 'Y' has 32", self.call("run", "out", status="invalid").stderr
        )
        path = self.folder / f"out/{name}.toml"
        path.write_text(path.read_text().replace("groups =", "repeat = 2\ngroups ="))
        self.assertIn("result of one dispatch", self.call("run", "out", status="invalid").stderr)

    def test_the_drivers_result_is_judged_at_its_own_subgroup_size(self):
        subgroups = "#extension GL_KHR_shader_subgroup_basic : require"
        shader = self.shader("y[i] = gl_SubgroupSize;", declared=subgroups)
        narrow = {"LP_NATIVE_VECTOR_WIDTH": "128", "MESA_SHADER_CACHE_DISABLE": "true"}
        self.assertEqual(self.capture(shader, "dispatch", "submit", env=narrow).stdout[:4], "4 4 ")
        (row,) = self.report("run", "out", "--backend", "reference", status="wrong")["cases"]
        self.assertIn("disagree", row["message"])
        self.assertEqual([cell["reference"]["confirmed"] for cell in row["backends"]], [8, 8])

    def test_a_fault_is_named_by_its_line_in_the_source_or_in_decompiled_glsl(self):
        # The first statement's read is written out only in the last.
        body = "float far = x[i + 1];\n  for (int k = 0; k < i; ++k) far += 1.0;\n  y[i] = far;"
        words = [self.shader(body), "dispatch", self.shader(body, "b", flags=["-g"]), "dispatch"]
        self.capture(*words, "submit")
        self.assertEqual(list(self.cases()), ["001_kernel", "002_b"])
        text = self.call("run", "out", "--backend", "vulkan", status="wrong").stdout
        self.assertIn("b.comp:13: ", text)
        listing = "out/001_kernel_data/kernel.glsl"
        lines = (self.folder / listing).read_text().splitlines()
        (number,) = [number for number, line in enumerate(lines, 1) if "x[i + 1]" in line]
        self.assertIn(f"{listing}:{number}: ", text)
        self.assertIn(f"{number} | {lines[number - 1].strip()}", text)

    def test_captures_every_level_of_a_view(self):
        second = "y[i] = 1.0 + texelFetch(picture, ivec2(0), 1).r;"
        self.capture(self.shader(second), "mips", "dispatch", "submit")
        (case,) = self.cases().values()
        self.assertEqual(case["images"]["picture"]["levels"], 2)
        self.assert_replays(1)

    def test_captures_the_buffers_that_addresses_reach(self):
        types = (
            "layout(buffer_reference) buffer F { float v[]; };"
            "layout(buffer_reference) buffer R { float v[8]; F next; };"
        )
        direct = self.shader("p.v[i] += alpha;", "a", types, "float alpha; R p;")
        linked = self.shader("y[i] = p.next.v[i] * alpha;", "b", types, "float alpha; R p;")
        # The program frees a buffer that our copies read, before it submits them.
        words = ["spare", direct, "dispatch", linked, "dispatch", "free-spare", "submit"]
        plain = subprocess.run([VULKAN_PROGRAM, *words], cwd=self.folder, capture_output=True)
        self.assertEqual(self.capture(*words, env=VALIDATED).stdout, plain.stdout.decode())
        first, second = self.cases().values()
        self.assertEqual([len(case["addresses"]) for case in (first, second)], [1, 2])
        self.assertEqual(list(self.result(second))[128:136], [3 * x for x in range(1, 9)])
        self.assert_replays(2)

    def test_lists_what_it_cannot_capture(self):
        words = [self.shader(name="b"), "base", "base", "submit", "begin", "constant=1", "dispatch"]
        # These are only recorded, as the program has nothing that they could use.
        samples = PICTURE.replace("sampler2D", "sampler2DMS")
        words += [
            self.shader("y[i] = texelFetch(picture, ivec2(0), 1).r;", "a", samples),
            "dispatch",
        ]
        listed = self.capture(*words).stderr
        for line in (
            "001_kernel: 2 dispatches not captured: its work groups start from a base",
            "002_kernel: 1 dispatch not captured: it was never submitted",
            "003_kernel: 1 dispatch not captured: 'picture' is a multisampled image",
            "captured 0 of 3 kernels",
        ):
            self.assertIn(line, listed)
        self.assertEqual(list((self.folder / "out").iterdir()), [])

    def test_flags_choose_the_dispatches(self):
        def kept(out, flags, *words):
            self.capture(self.shader(), *words, flags=flags, out=out)
            return [self.result(case, out=out)[0] for case in self.cases(out).values()]

        four = ["dispatch"] * 4 + ["submit"]
        self.assertEqual(kept("a", ["--skip", 1, "--count", 2], *four), [15, 19])
        self.assertEqual(
            kept("b", ["--count", 2], "dispatch", "submit", "again", "again"), [12, 14]
        )
        self.assertEqual(
            kept("c", ["--filter", "up"], "dispatch", "constant=1", "name=../up", *four), [16]
        )
        self.assertEqual(list(self.cases("c")), ["002____up"])
        # A recording that is thrown away does not use up the pipeline's one case.
        self.assertEqual(kept("d", [], "submit", "begin", "dispatch", "begin", *four), [13])
        # An earlier capture stays.
        self.assertEqual(kept("d", [], *four), [13, 12])

    def test_stays_under_its_size(self):
        words = [self.shader(), *["dispatch"] * 9, "submit"]
        done = self.capture(*words, flags=["--count", 9, "--max-size", 0.01])
        self.assertIn("not captured: it would take the capture over --max-size 0.0", done.stderr)
        files = [path for path in (self.folder / "out").rglob("*") if path.is_file()]
        self.assertLessEqual(sum(path.stat().st_size for path in files), 0.01 * 2**20)
        self.assertIn(len(self.cases()), range(1, 9))

    def test_what_came_before_a_crash_still_runs(self):
        words = [self.shader(), "dispatch", "submit", "abort"]
        no_dump = lambda: resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # noqa: E731
        done = self.capture(*words, status=-signal.SIGABRT, preexec_fn=no_dump)
        self.assertIn("was ended by signal 6", done.stderr)
        self.assert_replays(1)

    def test_what_came_before_a_full_disk_still_runs(self):
        large = self.shader("y[i] = y[i] * 0.5 + x[i];" * 100, "b")
        words = [self.shader(), "dispatch", large, "dispatch", "submit"]
        # Only the tool is under the limit, as the driver keeps its memory in files.
        limit = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (8000, -1))  # noqa: E731
        program = ["sh", "-c", 'ulimit -f unlimited; exec "$0" "$@"', VULKAN_PROGRAM, *words]
        done = self.call(
            "capture", "--out", "out", "--", *program, status="invalid", preexec_fn=limit
        )
        self.assertEqual(done.stdout, "2 4 6 8 10 12 14 16\n")
        self.assertRegex(done.stderr, "the capture is incomplete.*002_kernel.*File too large")
        self.assertEqual(len(list((self.folder / "out").iterdir())), 2)
        self.assert_replays(1)

    def test_hands_a_signal_on_to_the_program(self):
        script = 'trap "exit 7" TERM; "$0" "$@"; while :; do sleep 0.05; done'
        program = ["sh", "-c", script, VULKAN_PROGRAM, self.shader(), "dispatch", "submit"]
        command = [PROGRAM, "capture", "--out", "out", "--", *program]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        with subprocess.Popen(command, text=True, **pipes, **self.options()) as tool:
            tool.stdout.readline()
            tool.terminate()
            self.assertIn("captured 1 of 1 kernel", tool.communicate(timeout=60)[1])
        self.assertEqual(tool.returncode, 7)

    def test_says_why_nothing_was_captured(self):
        done = self.call(
            "capture", "--out", "out", "--", "sh", "-c", "cat; exit 3", status=3, input="in"
        )
        self.assertEqual(done.stdout, "in")
        self.assertIn("made no instance through the Vulkan loader", done.stderr)
        self.assertIn("recorded no compute dispatch", self.capture("submit").stderr)
        done = self.call("capture", "--out", "out", "--", "./missing", status="invalid")
        self.assertIn("cannot run './missing'", done.stderr)
        done = self.capture("submit", out=self.write("file", ""), status="invalid")
        self.assertEqual(done.stdout, "")
        self.assertIn("file: cannot write a capture", done.stderr)
