"""Buffer addresses in cases. The built-in suite has those that pass."""

import re

from harness import ROOT, CliTest


def case(body, expected="", declared="uint v[];"):
    return f"""
buffers.x = {{ type = "f32", count = 2048 }}
{expected}
[[steps]]
params.x = {{ address_of = "x" }}
groups = [1]
source = '''
#version 450
#extension GL_EXT_buffer_reference : require
layout(buffer_reference) buffer R {{ {declared} }};
layout(push_constant) uniform P {{ R x; }};
void main() {{ {body} }}
'''
"""


class Addresses(CliTest):
    def test_the_example_in_the_docs(self):
        (text,) = re.findall(r"```toml\n(.*?)```", (ROOT / "docs/addresses.md").read_text(), re.S)
        self.run_one(text, "--check")

    def test_verdicts(self):
        zeros = "expect.x.fill = 0"
        past = case("x.a[gl_NumWorkGroups.x + 1] = 0;", zeros, "uint a[2]; uint b;")
        long = "uint all[1024]; all = x.a; all[9] = 0x3f800000; x.b = all; x.b[9] = 0;"
        optimized = "optimize = true\ngroups"
        dead = case("uint unread = x.next.v[0]; x.v[0] = 0;", zeros, "R next; uint v[];")
        dead = dead.replace(
            "layout(buffer_reference) b",
            "layout(buffer_reference) buffer R; layout(buffer_reference) b",
        )
        live = dead.replace("x.v[0] = 0", "x.v[0] = unread")
        self.check_all(
            {
                "integers.toml": (case("x.v[0] = 12345;", zeros), "wrong", "12345"),
                "mixed.toml": (
                    case("x.f = 0; x.u = 12345;", zeros, "float f; uint u;"),
                    "wrong",
                    "12345",
                ),
                "past.toml": (past, "wrong", "past.toml:12: "),
                "null.toml": (dead, "wrong", "no buffer at the address 0x8"),
                "dead.toml": (dead.replace("groups", optimized), "pass"),
                "live.toml": (live.replace("groups", optimized), "wrong", "no buffer at the"),
                "long.toml": (case(long, zeros, "uint a[1024]; uint b[1024];"), "pass"),
                "name.toml": (past.replace('of = "x"', 'of = "y"'), "invalid", "named 'y'"),
                "offset.toml": (
                    past.replace('"x" }', '"x", offset = 9000 }'),
                    "invalid",
                    "outside",
                ),
            }
        )
        self.call("run", "past.toml", "--check", "--reference-budget", "0", status="wrong")

    def test_an_address_that_only_a_dead_branch_reads(self):
        body = "\nif (far.v[0] > 1u) { uint unread = 1u; }\nx.v[0] = 0;"
        dead = case(body, "expect.x.fill = 0").replace(
            "void main", "uniform U { R far; };\nvoid main"
        )
        dead = dead.replace("groups", 'params.far = { address_of = "x" }\noptimize = true\ngroups')
        live = dead.replace("far.v[0]", "far.v[4096]").replace("uint unread = 1u", "x.v[1] = 0")
        self.check_all(
            {"dead.toml": (dead, "pass"), "live.toml": (live, "wrong", "decides a branch")}
        )

    def test_shrink_and_the_starter_keep_them(self):
        self.write("a.toml", case("x.v[1] = 1; x.v[2048] = 2; x.v[3] = 3;"))
        self.call("shrink", "a.toml", "--out", "small.toml", "--backend", "vulkan")
        self.assertIn("out-of-range write", self.call("run", "small.toml", status="wrong").stdout)
        self.write("a.comp", case("x.v[gl_WorkGroupID.x] = 7;").split("'''\n")[1])
        self.write("starter.toml", self.call("inspect", "a.comp", "--case").stdout)
        self.call("run", "starter.toml", "--check")
