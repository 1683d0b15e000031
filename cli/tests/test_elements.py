"""`records`, `order`, `first` and `--repeat`."""

import struct

from harness import CliTest, case, npy, read_npy


def step(declarations, body, bind, threads=4):
    return f"""
[[steps]]
bind = {{ {bind} }}
threads = [{threads}]
source = '''
#version 450
layout(local_size_x = 4) in;
{declarations}
void main() {{
  uint i = gl_GlobalInvocationID.x;
  {body}
}}
'''
"""


def compaction(expect, body="if (i % 100u == 0u) kept[atomicAdd(n, 1u)] = i;", count=16):
    blocks = "buffer N { uint n; };\nbuffer K { uint kept[]; };"
    return (
        f'buffers.n = {{ type = "u32", count = 1 }}\nbuffers.kept.count = {count}\n'
        + step(blocks, body, 'N = "n", K = "kept"', 400)
        + f"[expect.kept]\n{expect}\n"
    )


PARTICLE = "struct P { vec3 at; uint id; double mass; mat2 turn; };\nbuffer B { P p[]; };"
TWO = "records = [{ at = [1, 2, 3], id = 4000000000 }, { mass = 0.1, turn = [[1, 2], [3, 4]] }]"
MOVE = "p[i].at += p[i].turn[1].x; p[i].id += 1u; p[i].mass *= 2.0;"
ANY = 'order = "any"\nfirst = { buffer = "n", index = 0 }\n'
LIST = "struct I { uint id; float x; };\nbuffer B { uint n; I items[]; };"
APPEND = "items[atomicAdd(n, 1u)] = I(i, float(i) / 2.0);"


def particles(expect, data=TWO, more=""):
    moved = step(PARTICLE, "if (i < 2u) { " + MOVE + " }", 'B = "p"')
    return f"[buffers.p]\n{data}\n{moved}{more}[expect.p]\n{expect}\n"


def appended(expect, body=APPEND):
    return "buffers.b.count = 6\n" + step(LIST, body, 'B = "b"') + f"[expect.b]\n{expect}\n"


def pairs(found, expect):
    """The shader leaves these vec2s as they are."""
    return (
        f'buffers.v = {{ type = "f32", values = {found} }}\n'
        + step("buffer B { vec2 v[]; };", "if (i == 0u) v[0] = v[0] + 0.0;", 'B = "v"')
        + f'[expect.v]\norder = "any"\n{expect}\n'
    )


def structured(descr, count, data):
    header = repr({"descr": descr, "fortran_order": False, "shape": (count,)}) + "\n"
    return b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header.encode() + data


class Records(CliTest):
    def test_they_lie_where_the_shader_declares_them(self):
        self.run_one(particles("compare = false", 'type = "u32"\n' + TWO), "--out", "out")
        words = read_npy(self.folder / "out/gl/p.npy")[1]
        # std430: vec3 at 0, uint at 12, double at 16, mat2 at 24, and a stride of 48.
        first = struct.pack("<3fId4f8x", 1, 2, 3, 4000000001, 0, 0, 0, 0, 0)
        second = struct.pack("<3fId4f8x", 3, 3, 3, 1, 0.2, 1, 2, 3, 4)
        self.assertEqual(struct.pack(f"<{len(words)}I", *words), first + second)

    def test_expectations(self):
        points = "buffers.v.count = 2\n" + step(
            "buffer B { vec3 v[]; };", "if (i < 2u) v[i] = vec3(i, 5, v.length());", 'B = "v"'
        )
        block = "buffers.b.records = [{ a = 2, on = true }]\n" + step(
            "buffer B { float a; bool on; int c; };", "if (i == 0u && on) c = -int(a);", 'B = "b"'
        )
        self.check_all(
            {
                "some.toml": (
                    particles("records = [{ id = 4000000001 }, { at = [3, 3, 3] }]"),
                    "pass",
                ),
                "id.toml": (
                    particles("records = [{ id = 4000000002 }, { mass = 0.2 }]\nrel = 0.1"),
                    "wrong",
                    "p[0].id is 4000000001, expected 4000000002; 1 of 2",
                ),
                "near.toml": (
                    particles("records = [{ id = 4000000001 }, { mass = 0.21 }]\nrel = 0.1"),
                    "pass",
                ),
                "matrix.toml": (
                    particles("records = [{}, { turn = [1, 2, 3.5, 4] }]"),
                    "wrong",
                    "p[1].turn[1].x is 3, expected 3.5",
                ),
                "first.toml": (particles("records = [{ at = [1, 2, 3] }]\nfirst = 1"), "pass"),
                "room.toml": (
                    particles("records = [{}, {}, { id = 0 }]", TWO + "\ncount = 3"),
                    "pass",
                ),
                "values.toml": (points + "[expect.v]\nvalues = [[0, 5, 2], [1, 5, 2]]", "pass"),
                "swapped.toml": (
                    points + '[expect.v]\nvalues = [1, 5, 2, 0, 5, 2]\norder = "any"',
                    "pass",
                ),
                "block.toml": (block + "[expect.b]\nrecords = [{ c = -3 }]", "wrong", "b.c is -2"),
                "head.toml": (appended("records = [{ n = 5 }]"), "wrong", "b.n is 4, expected 5"),
            }
        )

    def test_structured_files(self):
        # As NumPy writes a dtype with a gap, other types than the shader's and another order.
        fields = [("id", "<i8"), ("", "|V4"), ("at", "<f8", (3,))]
        self.write("in.npy", structured(fields, 2, struct.pack("<q4x3d", 7, 1, 2, 3) * 2))
        self.write("bad.npy", structured([("di", "<u4")], 2, bytes(8)))
        self.write("ids.npy", structured([("id", "<u2")], 2, struct.pack("<2H", 8, 9)))
        both = "records = [{ id = 8, at = [1, 2, 3] }, { id = 8 }]"
        self.run_one(particles(both, 'file = "in.npy"'), "--out", "out")
        self.check_all(
            {
                "out.toml": (particles('file = "out/gl/p.npy"', 'file = "in.npy"'), "pass"),
                "ids.toml": (
                    particles('file = "ids.npy"', 'file = "in.npy"'),
                    "wrong",
                    "p[1].id is 8",
                ),
                "bad.toml": (particles(both, 'file = "bad.npy"'), "invalid", "member 'di'", "'id'"),
            }
        )

    def test_refusals(self):
        other = step(
            "struct P { uint id; vec3 at; };\nbuffer B { P p[]; };", "p[0].id = 1u;", 'B = "p"'
        )
        fine = "records = [{ id = 1 }, {}]"
        fixed = "buffers.b.count = 5\n" + step("buffer B { uint v[4]; };", "v[i] = i;", 'B = "b"')
        self.check_all(
            {
                name + ".toml": (text, "invalid", *parts)
                for name, (text, *parts) in {
                    "member": (particles(fine, "records = [{ ad = 1 }]"), "member.toml:2:", "'at'"),
                    "expected": (particles("records = [{ idd = 1 }, {}]"), "unknown member 'idd'"),
                    "short": (particles(fine, "records = [{ at = [1, 2] }]"), "3 numbers, not 2"),
                    "range": (particles(fine, "records = [{ id = -1 }]"), "'id' holds -1"),
                    "few": (particles("records = [{ id = 1 }]"), "lists 1 elements", "holds 2"),
                    "empty": (particles("records = [{}, {}]"), "check nothing"),
                    "numbers": (particles("values = [1]"), "needs 'records'"),
                    "two": (particles(fine, more=other), "declared differently", "line 4"),
                    "unbound": ("buffers.q.count = 1\n" + particles(fine), "'q'", "no step binds"),
                    "count": (particles(fine, TWO + "\ncount = 1"), "there are 2 records"),
                    "fixed": (fixed, "'count' is 5", "holds 4"),
                    "first": (compaction("fill = 0\nfirst = 17"), "'first' is 17", "16 elements"),
                    "listed": (compaction("values = [1]\nfirst = 2"), "lists 1 elements"),
                    "index": (compaction(ANY.replace("0", "1")), "'index' is 1"),
                    "order": (compaction('order = "all"'), '"any"'),
                }.items()
            }
        )


class Order(CliTest):
    def test_a_compaction(self):
        right = ANY + "values = [300, 0, 200, 100]"
        keep = "if (i % 100u == 0u{}) kept[atomicAdd(n, 1u)] = {};"
        twice = keep.format("", "i") + "if (i == 200u) kept[atomicAdd(n, 1u)] = i;"
        self.write("kept.npy", npy("<i8", [4], [100, 200, 300, 0]))
        self.check_all(
            {
                "right.toml": (compaction(right), "pass"),
                "file.toml": (compaction(ANY + 'file = "kept.npy"'), "pass"),
                "all.toml": (
                    compaction('order = "any"\nvalues = [0, 100, 0, 300, 200]', count=5),
                    "pass",
                ),
                "dropped.toml": (
                    compaction(right, keep.format(" && i != 200u", "i")),
                    "wrong",
                    "has 3 elements, expected 4",
                    "missing: 200",
                ),
                "twice.toml": (compaction(right, twice), "wrong", "doubled: 200 at kept["),
                "other.toml": (
                    compaction(right, keep.format("", "i == 100u ? 7u : i")),
                    "wrong",
                    "missing: 100",
                    "extra: 7 at",
                ),
                "over.toml": (
                    compaction(right, "atomicAdd(n, 1u);"),
                    "wrong",
                    "n[0] is 400",
                    "holds 16",
                ),
                "none.toml": (compaction(ANY + "values = []", "kept[0] = n;"), "pass"),
            }
        )

    def test_members_and_a_count_in_the_same_buffer(self):
        keys = ANY.replace('"n"', '"b"')
        items = "[{ id = 3, x = 1.5 }, { x = 0.0 }, { id = 2 }, { id = 1, x = 0.501 }]"
        self.check_all(
            {
                "near.toml": (appended(f"{keys}records = {items}\nabs = 0.01"), "pass"),
                "whole.toml": (
                    appended(f"{keys}records = [{{ n = 4, items = {items} }}]\nabs = 0.01"),
                    "pass",
                ),
                "far.toml": (
                    appended(f"{keys}records = {items}"),
                    "wrong",
                    "missing: { id = 1, x = 0.501 }",
                    "extra: { id = 1, x = 0.5 } at b.items[",
                ),
            }
        )

    def test_values_are_the_elements_behind_a_head(self):
        text = "buffers.b.count = 5\n" + step(
            "buffer B { uint n; vec3 v[]; };",
            "if (i < 2u) v[atomicAdd(n, 1u)] = vec3(i, 0.5, 7);",
            'B = "b"',
        )
        text += "[expect.b]\n" + ANY.replace('"n"', '"b"')
        self.check_all(
            {
                "right.toml": (text + "values = [[1, 0.5, 7], [0, 0.5, 7]]", "pass"),
                "wrong.toml": (
                    text + "values = [1, 0.5, 7, 0, 0.5, 8]",
                    "wrong",
                    "missing: [0, 0.5, 8]",
                ),
            }
        )

    def test_tolerances(self):
        self.check_all(
            {
                # Sorting pairs these wrongly, and so does taking the nearest first.
                "sorted.toml": (
                    pairs([1.01, 5, 1, 2], "values = [1, 5, 1.01, 2]\nabs = 0.1"),
                    "pass",
                ),
                "chain.toml": (pairs([1, 1, 0, 2], "values = [1, 1, 2, 0]\nabs = 1"), "pass"),
                "edge.toml": (
                    pairs([0, 0, -1.0000002, 0], "values = [-1, 0, 0, 0]\nulp = 2"),
                    "pass",
                ),
                "past.toml": (
                    pairs([0, 0, -1.0000004, 0], "values = [-1, 0, 0, 0]\nulp = 2"),
                    "wrong",
                ),
                "zero.toml": (pairs([9, 9, 0, 0], "values = [-1, 0, 9, 9]\nrel = 1"), "pass"),
                "nan.toml": (
                    pairs("[1, 2, nan, inf]", "values = [-nan, inf, 1, 2]\nrel = 1"),
                    "pass",
                ),
                "inf.toml": (pairs("[1, 2, 3e38, 0]", "values = [inf, 0, 1, 2]\nrel = 1"), "wrong"),
                "parts.toml": (
                    pairs([1, 2, 3, 4], "values = [1, 4, 3, 2]"),
                    "wrong",
                    "missing: [1, 4]",
                ),
            }
        )

    def test_the_keys_say_how_backends_are_compared(self):
        self.assertEqual(self.run_one(compaction(ANY), "--repeat", "5")["checked"], "agreement")
        row = self.run_one(clocked("v[i] = clock2x32ARB().x;", 'order = "any"'), status="wrong")
        self.assertIn("are not the same on vulkan and gl in any order", row["message"])
        self.run_one(clocked("v[i] = i < 2u ? i : clock2x32ARB().x;", "first = 2"))


def clocked(body, expect=""):
    extension = "#version 450\n#extension GL_ARB_shader_clock : require"
    return case(body, expect=expect).replace("#version 450", extension)


class Repeat(CliTest):
    def test_each_run_starts_afresh(self):
        row = self.run_one(case("v[i] *= 2u;", expect="values = [2, 4, 6, 8]"), "--repeat", "4")
        self.assertEqual(row["backends"][1]["repeats"], {"runs": 4, "failed": 0, "varied": 0})

    def test_a_result_that_varies(self):
        text = clocked("if (i == 2u) v[i] = clock2x32ARB().x;")
        row = self.run_one(text, "--repeat", "4", "--backend", "vulkan", status="wrong")
        self.assertRegex(
            row["backends"][0]["message"],
            r"3 of 4 runs differ from the first: v\[2\] is \d+ on run 1 and \d+ on run 2",
        )

    def test_failures_are_counted_and_findings_shown_once(self):
        row = self.run_one(case("v[i + 4u] = 1u;"), "--repeat", "3", "--check", status="wrong")
        for cell in row["backends"]:
            self.assertEqual(cell["repeats"], {"runs": 3, "failed": 3, "varied": 0})
            self.assertEqual(len(cell["findings"]), 1)
