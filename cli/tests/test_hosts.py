"""Shaders that their host completes, and what reports say of emulation."""

from harness import CliTest

PREAMBLE = """#version 450
#extension GL_EXT_shader_explicit_arithmetic_types : require
#define Number uint8_t
Number twice(Number x) { return x + x; }
"""
SHADER = """layout(binding = 0) buffer V { Number v[]; };
void main() {
  uint i = gl_LocalInvocationIndex;
  v[i + PAST] = twice(Number(i + gl_WorkGroupSize.y));
}
"""
CASE = """[buffers]
v = {{ type = "u8", count = 6 }}
[[steps]]
shader = "s.comp"
preamble = {{ file = "macros.h" }}
group_size = {size}
defines = {{ PAST = {past} }}
bind = {{ V = "v" }}
groups = [1]
[expect.v]
values = [4, 6, 8, 10, 12, 14]
"""
FLAGS = ("s.comp", "--preamble", "macros.h", "-DPAST=0", "--group-size")


class Hosts(CliTest):
    def setUp(self):
        super().setUp()
        self.write("macros.h", b"\xef\xbb\xbf" + PREAMBLE.replace("\n", "\r\n").encode())
        self.write("s.comp", SHADER)

    def test_a_case_gives_both_and_findings_keep_the_shaders_lines(self):
        self.check_all(
            {
                "right.toml": (CASE.format(size="[3, 2]", past=0), "pass"),
                "past.toml": (CASE.format(size="[3, 2]", past=1), "wrong", "s.comp:4"),
                "empty.toml": (CASE.format(size="[3, 0]", past=0), "invalid", "at least 1"),
            }
        )

    def test_the_starter_case_keeps_both(self):
        text = self.call("inspect", "--case", *FLAGS, "3,2").stdout
        self.assertIn('preamble = { file = "macros.h" }\ngroup_size = [3, 2]', text)
        self.run_one(text, status="wrong")  # Each of its groups writes the same bytes.

    def test_a_group_size_yields_to_a_declared_one(self):
        for layout, size, status in [
            ("local_size_x = 4", "4", "pass"),
            ("local_size_x_id = 0, local_size_y = 2", "16,2", "pass"),
            ("local_size_x = 4", "8", "invalid"),
            ("local_size_x = 4", "4,2", "invalid"),
        ]:
            self.write("s.comp", f"layout({layout}) in;\n{SHADER}")
            done = self.call("inspect", *FLAGS, size, "--backend", "reference", status=status)
            if status == "pass":
                self.assertIn("work group " + size.replace(",", " x "), done.stdout)
            else:
                self.assertIn("declares a work group of 4 x 1 x 1", done.stderr)

    def test_reports_say_what_was_emulated(self):
        vulkan, gl = self.report("inspect", *FLAGS, "3,2")["backends"]
        self.assertEqual((vulkan["emulated"], gl["emulated"]), ([], ["int8", "storage8"]))
        self.assertRegex(self.call("devices").stdout, r"int8 +yes +emulated")
        case = self.write("a.toml", CASE.format(size="[3, 2]", past=0))
        timed = self.call("bench", case, "--time", "0.1").stdout
        self.assertIn("a.toml: gl emulates int8, storage8", timed)
