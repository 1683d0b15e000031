"""`inspect`, `devices` and `conformance`."""

import subprocess

from harness import BACKENDS, PROGRAM, CliTest

SHADER = """#version 450
layout(local_size_x_id = 0) in;
layout(constant_id = 1) const float GAIN = 2.0;
struct Item { vec3 position; uint kind; mat2 turn; };
layout(std430, binding = 0) buffer Items { uint count; Item items[]; };
layout(std140, binding = 1) uniform Settings { float weights[2]; ivec2 size; };
layout(binding = 2) uniform sampler2D photos[2];
layout(binding = 3, r32ui) writeonly uniform uimage3D volume;
layout(binding = 4) uniform samplerBuffer table;
layout(push_constant) uniform Push { bool on; ivec2 size; } push;
shared float scratch[SCRATCH];
void main() {
  scratch[0] = texelFetch(photos[1], size + push.size, 0).r + texelFetch(table, 0).r;
  if (push.on) items[gl_GlobalInvocationID.x].position.x += GAIN * weights[1] * scratch[0];
  imageStore(volume, ivec3(0), uvec4(count));  // crosskern: allow race
}
"""


class Inspect(CliTest):
    def setUp(self):
        super().setUp()
        self.write("s.comp", SHADER)

    def test_offsets_and_translation(self):
        report = self.report("inspect", "s.comp", "-DSCRATCH=8", "--constant", "0=16")
        interface = report["interface"]
        self.assertEqual((interface["group_size"], interface["shared_memory"]), ([16, 1, 1], 32))
        items, settings = interface["resources"][:2]
        self.assertEqual(
            [(m["name"], m["offset"]) for m in items["members"]],
            [
                ("count", 0),
                ("items", 16),
                ("items[0].position", 16),
                ("items[0].kind", 28),
                ("items[0].turn", 32),
            ],
        )
        self.assertEqual([m["offset"] for m in settings["members"]], [0, 32])
        self.assertEqual([b["status"] for b in report["backends"]], ["pass", "pass"])
        self.assertIn("local_size_x = 16", report["backends"][1]["glsl"])

    def test_what_would_stop_it(self):
        text = self.call("inspect", "s.comp", "-D", "SCRATCH=100000").stdout
        self.assertEqual(text.count(": unsupported"), 2)
        self.assertIn("400000", text)
        self.assertIn("s.comp:11", self.call("inspect", "s.comp", status="invalid").stderr)

    def test_the_starter_case_runs_in_a_copy_of_its_project(self) -> None:
        self.write("first/s.comp", SHADER)
        with open(self.folder / self.write("first/tests/a.toml", ""), "w") as file:
            command = [PROGRAM, "inspect", "--case", "first/s.comp", "-DSCRATCH=8"]
            subprocess.run(command, stdout=file, check=True, **self.options())
        (self.folder / "first").rename(self.folder / "second")
        (row,) = self.report("run", "second/tests/a.toml", "--check")["cases"]
        self.assertEqual(row["checked"], "agreement")
        self.assertIn("inspect --case", self.call("run", "s.comp", status="invalid").stderr)

    def test_the_starter_case_names_its_own_folder_without_leaving_it(self) -> None:
        self.write("first/empty.h", "")
        self.write("first/src/s.comp", SHADER + "\n#include <empty.h>\n")
        with open(self.folder / "first/a.toml", "w") as file:
            command = [PROGRAM, "inspect", "--case", "first/src/s.comp", "-DSCRATCH=8", "-Ifirst"]
            subprocess.run(command, stdout=file, check=True, **self.options())
        (self.folder / "first").rename(self.folder / "second")
        (row,) = self.report("run", "second/a.toml")["cases"]
        self.assertEqual(row["status"], "pass")

    def test_the_starter_case_reaches_the_last_element_and_no_further(self) -> None:
        shapes = {
            "line": ("64", "uint limit;", "uint i = id.x; if (i >= limit) return;"),
            "plane": (
                "8, local_size_y = 8", "uint a; uint b;",
                "if (id.x >= a || id.y >= b) return; uint i = id.y * a + id.x;",
            ),
            "vector": (
                "16, local_size_y = 4", "uvec2 size;",
                "if (any(greaterThanEqual(id.xy, size))) return; uint i = id.y * size.x + id.x;",
            ),
            "rows": (
                "32", "uint rows; uint cols;",
                "if (id.x < rows) for (uint i = id.x * cols; i < (id.x + 1u) * cols; ++i)",
            ),
            "flat": ("32", "uint width; uint height;", "uint i = id.x; if (i < width * height)"),
            "pitch": (
                "8, local_size_y = 8", "uint a; uint b; uint stride;",
                "if (id.x >= a || id.y >= b) return; uint i = id.y * stride + id.x;",
            ),
            "cube": (
                "256", "uvec3 size;",
                "if (any(greaterThanEqual(id, size))) return;"
                "uint i = (id.z * size.y + id.y) * size.x + id.x;",
            ),
            "component": ("64", "uvec4 info;", "uint i = id.x; if (i < info.w)"),
            "nested": ("64", "Limits all;", "uint i = id.x; if (i < all.live)"),
            "float": (
                "8, local_size_y = 8", "vec2 area;",
                "uint i = id.y * uint(area.x) + id.x; if (id.x < area.x && id.y < area.y)",
            ),
            "constant": ("64", "uint unused;", "uint i = id.x; if (i < COUNT)"),
            "pairs": ("64", "uint n;", "uint i = 2u * id.x + 1u; if (i < n)"),
        }  # fmt: skip
        expected = {}
        for name, (group, params, guard) in shapes.items():
            for past, status in ((0, "pass"), (1, "wrong")):
                shader = f"""#version 450
                    layout(local_size_x = {group}) in;
                    layout(binding = 0) buffer B {{ float v[]; }};
                    layout(constant_id = 0) const uint COUNT = 1;
                    struct Limits {{ float scale; uint live; }};
                    layout(push_constant) uniform P {{ {params} }};
                    void main() {{
                        uvec3 id = gl_GlobalInvocationID;
                        {guard} v[i + {past}] += 1.0;
                    }}
                """
                file = self.write(f"{name}{past}.comp", shader)
                expected[file + ".toml"] = (self.call("inspect", "--case", file).stdout, status)
        self.check_all(expected, "--check")

    def test_the_starter_case_fits_fixed_arrays_and_tries_an_inclusive_bound(self) -> None:
        shapes = {
            "short": ("float v[256];", "v[i] += 1.0;", "pass"),
            "long": ("uint n; float v[4096];", "if (i < n) v[i] += 1.0;", "pass"),
            "past": ("uint n; float v[4096];", "if (i < n) v[i + 1u] += 1.0;", "wrong"),
            "inclusive": ("uint n; float v[];", "if (i <= n) v[i] += 1.0;", "wrong"),
        }
        expected = {}
        for name, (members, body, status) in shapes.items():
            shader = f"""#version 450
                layout(local_size_x = 64) in;
                layout(binding = 0) buffer B {{ {members} }};
                void main() {{ uint i = gl_GlobalInvocationID.x; {body} }}
            """
            file = self.write(name + ".comp", shader)
            expected[file + ".toml"] = (self.call("inspect", "--case", file).stdout, status)
        self.check_all(expected, "--check")


class BuiltIn(CliTest):
    def test_devices(self):
        devices = self.report("devices")["devices"]
        self.assertEqual([d["backend"] for d in devices], BACKENDS)
        for device in devices:
            self.assertTrue(device["software"])
            self.assertIn("float64", device["features"])
            self.assertGreaterEqual(device["limits"]["shared_memory"], 16384)
        self.assertRegex(self.call("devices").stdout, r"float64 +yes +yes")

    def test_conformance(self):
        names = self.call("conformance", "--list").stdout.split()
        self.assertEqual(len(names), len(set(names)))
        flags = [
            word for name in (names[0], "library/replay", names[-1]) for word in ("--filter", name)
        ]
        text = self.call("conformance", "--validate", *flags).stdout
        self.assertRegex(text, r"library/replay +pass +pass")
