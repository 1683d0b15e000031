"""`inspect`, `devices` and `conformance`."""

from harness import BACKENDS, CliTest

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
  imageStore(volume, ivec3(0), uvec4(count));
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

    def test_the_starter_case_runs_from_anywhere(self):
        text = self.call("inspect", "--case", "s.comp", "-DSCRATCH=8").stdout
        self.assertEqual(self.run_one(text, "--check", name="other/a.toml")["checked"], "agreement")
        self.assertIn("inspect --case", self.call("run", "s.comp", status="invalid").stderr)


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
