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
        self.run_one(text)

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

    def test_a_variable_with_a_qualifiers_name_declares_no_group_size(self):
        self.write("s.comp", f"const uint local_size_x = 3u;\n{SHADER}")
        done = self.call("inspect", *FLAGS, "8", "--backend", "reference")
        self.assertIn("work group 8 x 1 x 1", done.stdout)

    def test_a_group_size_is_given_once_and_has_up_to_three_sides(self):
        for words in (["8", "--group-size", "4"], ["1,1,1,1"], ["8,"], ["8x4"], ["-1"]):
            done = self.call("inspect", *FLAGS, *words, status="invalid")
            self.assertIn("--group-size", done.stderr)

    def test_a_preamble_file_has_its_own_includes_and_lines(self):
        self.write("host/macros.h", '#include "rest.h"\n')
        self.write("host/rest.h", "#define Number uint\n#define twice(x) (2u * (x))\n")
        self.write("rest.h", "#error this one is beside the shader\n")
        self.write("host/bad.h", "#version 450\n\nno sense;\n")
        self.write(
            "host/past.h", "#define Number uint\nuint a[2];\nuint twice(uint x) { return a[x]; }"
        )
        text = CASE.format(size="[3, 2]", past=0).replace("u8", "u32")
        self.check_all(
            {
                "right.toml": (text.replace("macros", "host/macros"), "pass"),
                "bad.toml": (text.replace("macros", "host/bad"), "invalid", "host/bad.h:3:"),
                "past.toml": (text.replace("macros", "host/past"), "wrong", "host/past.h:3:"),
            }
        )

    def test_linked_units_share_the_preambles_functions(self):
        self.write("s.comp", "Number other(Number x);\n" + SHADER.replace("twice", "other"))
        self.write("t.comp", "Number other(Number x) { return twice(x); }\n")
        self.write("u.comp", "Number other(Number x) { return x; }\n")
        text = CASE.format(size="[3, 2]", past=0)
        self.check_all(
            {
                "two.toml": (text.replace('"s.comp"', '["s.comp", "t.comp"]'), "pass"),
                "three.toml": (
                    text.replace('"s.comp"', '["s.comp", "t.comp", "u.comp"]'),
                    "invalid",
                    "other",
                ),
            }
        )

    def test_a_refusal_on_opengl_names_the_line_and_the_lack(self):
        mode = (
            'spirv_execution_mode(extensions = ["SPV_KHR_float_controls"],'
            " capabilities = [{}], {}, {});"
        )
        for top, value, lack in [
            (mode.format(4464, 4459, 32), "2.0", "DenormPreserve for 32-bit floats"),
            (mode.format(4468, 4463, 64), "float(2.0lf * x)", "RoundingModeRTZ for 64-bit floats"),
            (
                "uniform sampler each[2]; uniform texture2D t;",
                "textureLod(sampler2D(t, each[1]), vec2(0), 0.0).x",
                "arrays of separate samplers, such as 'each'",
            ),
        ]:
            self.write(
                "s.comp",
                f"""#extension GL_EXT_spirv_intrinsics : require
                {top}
                buffer B {{ float x; int count; }};
                void main() {{
                  ++count;
                  x *= {value};
                }}""",
            )
            done = self.call("inspect", "s.comp", "--backend", "gl")
            self.assertRegex(done.stdout, f"s.comp:6: .*{lack}")

    def test_reports_say_what_was_emulated(self):
        vulkan, gl = self.report("inspect", *FLAGS, "3,2")["backends"]
        self.assertEqual((vulkan["emulated"], gl["emulated"]), ([], ["int8", "storage8"]))
        self.assertRegex(self.call("devices").stdout, r"int8 +yes +emulated")
        case = self.write("a.toml", CASE.format(size="[3, 2]", past=0))
        timed = self.call("bench", case, "--time", "0.1").stdout
        self.assertIn("a.toml: gl emulates int8, storage8", timed)
