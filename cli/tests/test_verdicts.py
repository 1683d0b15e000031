"""A pass means that something was checked, and a comparison of runs misses no failure."""

import json
import os
import xml.etree.ElementTree as ET
from typing import Any

from harness import HERE, PASSING, WRONG, CliTest, case

QUICK = ("--time", "0.02")
UNSUPPORTED = case("v[0] = 1u;", step="groups = [1, 70000]")


def clocked(members: str, body: str, count: int, kind: str = "f32", expect: str = "") -> str:
    """A case whose `noise`, from 0 to 1, differs between any two runs."""
    return f"""
[buffers.v]
type = "{kind}"
count = {count}
[[steps]]
source = '''
#version 450
#extension GL_ARB_shader_clock : require
layout(std430, binding = 0) buffer B {{ {members} }};
void main() {{
  uint ticks = clock2x32ARB().x & 0xffffffu;
  float noise = float(ticks) / 16777216.0;
  {body}
}}
'''
bind = {{ B = "v" }}
groups = [1]
{"[expect.v]" + chr(10) + expect if expect else ""}
"""


def fill(buffer: str) -> str:
    return f'[[steps]]\nfill = {{ target = "{buffer}", value = 1 }}\n'


class Unchecked(CliTest):
    def test_agreement_on_nothing_is_no_pass(self) -> None:
        counts = '[buffers.counts]\ntype = "u32"\nvalues = [1, 0, 1]'
        indirect = case("v[i] = 1u;").replace("groups = [1]", 'indirect = "counts"') + counts
        nan = case("v[i] /= v[i];", "count = 4", kind="f32")
        self.check_all({
            "threads.toml": (case("v[i] = 1u;", step="threads = [0]"), "unchecked", "nothing ran"),
            "repeat.toml": (case("v[i] = 1u;", step="repeat = 0"), "unchecked", "nothing ran"),
            "indirect.toml": (indirect, "unchecked", "nothing ran"),
            "counted.toml": (indirect.replace("1, 0, 1", "1, 1, 1"), "pass"),
            "nan.toml": (nan, "unchecked", "NaN", "compare = false"),
            "raw.toml": (nan.replace('"f32"', '"u32"'), "unchecked", "NaN"),
            "expected.toml": (nan + "[expect.v]\nfill = nan", "pass"),
            "exempt.toml": (nan + "[expect.v]\ncompare = false", "pass"),
            "unwritten.toml": (case(""), "unchecked", "no shader writes"),
            "filled.toml": (case("") + fill("v"), "unchecked", "no shader writes"),
            "nan_and_fill.toml": (nan + counts + "\n" + fill("counts"), "unchecked", "NaN"),
            "meant.toml": (case("", top="compare = false"), "pass"),
            "asserts.toml": (case("crosskern_assert(v[i] == i + 1u);"), "pass"),
        })  # fmt: skip

    def test_one_backend_cannot_agree_with_itself(self) -> None:
        self.write("a.toml", case("v[i] += 1u;"))
        flags = [
            "--backend",
            "gl",
            "--allow-unsupported",
            "--junit",
            "r.xml",
            "--reference-budget",
            "0",
        ]
        self.call("run", "a.toml", self.write("b.toml", UNSUPPORTED), *flags, status="unchecked")
        failure = ET.parse(self.folder / "r.xml").find(".//failure")
        self.assertEqual(failure.get("type"), "unchecked")

    def test_a_constant_that_shares_the_group_size_id_is_named(self) -> None:
        text = case("atomicAdd(v[0], 1u); v[1] = BLOCK;", "count = 2", "values = [32, 32]").replace(
            "layout(local_size_x = 4) in;",
            "layout(constant_id = 0) const uint BLOCK = 32; layout(local_size_x_id = 0) in;",
        )
        self.check_all({
            "a.toml": (text, "wrong", "work group is 1 x 1 x 1", "BLOCK is 32"),
            "b.toml": (text.replace("groups", "constants.BLOCK = 32\ngroups"), "pass"),
        })  # fmt: skip


class Agreement(CliTest):
    def test_numbers_are_compared_by_their_declared_type_and_size(self) -> None:
        ones = "for (int k = 1; k < 8; ++k) v[k] = 1.0;"
        small = "for (int k = 0; k < 8; ++k) v[k] = 4e-7 + 4e-7 * noise;"
        item, stamp = "float weight; uint id;", "weight = 0.5; id = ticks + 1u;"
        only_id = clocked("uint id;", "id = ticks / 4u + 1u;", 2)
        floats_after = (
            only_id + "[[steps]]" + clocked("float v[];", "v[1] = 1.0;", 2).split("]]")[1]
        )

        def stored(kind: str, where: str, bind: str) -> str:
            text = clocked("", f"imageStore(B, {where}, uvec4(ticks / 4u + 1u));", 1)
            text = text.replace("std430", "r32ui").replace("buffer B {  }", f"uniform {kind} B")
            return text.replace('B = "v"', f"B = {bind}")

        copied = stored("uimage1D", "0", '"t"') + (
            '[[steps]]\ncopy = { from = "t", to = "v" }\n'
            '[images.t]\nformat = "r32ui"\nsize = [1]\n[expect.t]\ncompare = false'
        )
        cases = {
            "texel": (stored("uimageBuffer", "0", '{ buffer = "v", format = "r32ui" }'), "wrong"),
            "copied": (copied, "wrong"),
            "floats_after": (floats_after, "wrong"),
            "only_id": (only_id + "[expect.v]\nabs = 1", "wrong"),
            "only_id_expected": (only_id + "[expect.v]\nfill = 0\nabs = 1", "wrong"),
            "bits": (
                clocked("uint b;", "b = floatBitsToUint(noise + 1.0);", 1, expect="abs = 1"),
                "pass",
            ),
            "small": (clocked("float v[];", small, 8), "wrong"),
            "beside_a_large": (clocked("float v[];", small + "v[3] = 1e3;", 8), "wrong"),
            "cancelled": (clocked("float v[];", ones + "v[0] = 1e-6 * noise;", 8), "pass"),
            "integer": (clocked(item, stamp, 2), "wrong"),
            "tolerated": (clocked(item, stamp, 2, expect="abs = 1"), "wrong"),
            "expected": (clocked(item, stamp, 2, expect="values = [0.5, 0]\nabs = 1"), "wrong"),
            "float": (clocked(item, "weight = 1.0 + 1e-5 * noise; id = 1u;", 2, "u32"), "pass"),
        }
        names = [self.write(name + ".toml", text) for name, (text, _) in cases.items()]
        rows = self.report("run", *names, status="wrong")["cases"]
        self.assertEqual(
            {row["file"].removesuffix(".toml"): row["status"] for row in rows},
            {name: status for name, (_, status) in cases.items()},
        )


class Selection(CliTest):
    def test_linked_folders_are_searched_once(self) -> None:
        self.write("t/a.toml", PASSING)
        self.write("elsewhere/b.toml", WRONG)
        os.symlink("../elsewhere", self.folder / "t/more")
        os.symlink("../t", self.folder / "elsewhere/back")
        listed = self.call("run", "t", "--list").stdout
        self.assertEqual(listed.split(), ["t/a.toml", "t/more/b.toml"])
        done = self.call("run", "t", "--filter", "a.toml", "--filter", "bb", status="invalid")
        self.assertIn("'bb'", done.stderr)

    def test_a_string_in_params_is_swept(self) -> None:
        def swept(given: str, expected: str) -> str:
            text = case("v[i] = K;", expect=f'fill = "{expected}"', step=f'params.K = "{given}"')
            return text.replace("void main", "uniform uint K; void main")

        self.write("a.toml", swept("0x2", "K"))
        self.write("b.toml", swept("2 * K", "2 * K"))
        self.call("run", "a.toml", "b.toml", "--sweep", "K=2,3")


class Bench(CliTest):
    def test_a_false_assertion_is_not_timed(self) -> None:
        self.write("a.toml", case("v[i] = 1u; crosskern_assert(v[i] == 2u);"))
        self.assertEqual(self.report("bench", "a.toml", *QUICK, status="wrong")["benchmarks"], [])

    def test_variants_without_an_expectation_must_give_one_result(self) -> None:
        self.write("a.toml", case("if (i % STEP == 0) v[i] = 9u;", step="defines.STEP = 1"))
        for values, best in (("1,2", 0), ("4,8", 2)):
            rows = self.report("bench", "a.toml", "--sweep", "STEP=" + values, *QUICK)["cases"]
            self.assertEqual(sum("best" in cell for row in rows for cell in row["backends"]), best)

    def test_an_expectation_vouches_only_for_its_result_and_its_scratch(self) -> None:
        text = case("if (i % STEP == 0) v[i] = 9u;", step="defines.STEP = 1")
        text += '[buffers.w]\ntype = "u32"\ncount = 1\n[expect.w]\nfill = 9\n[[steps]]\n'
        for last, best in (
            ('fill = { target = "w", value = 9 }', 0),
            ('copy = { from = { buffer = "v", size = 4 }, to = "w" }', 2),
        ):
            self.write("a.toml", text + last)
            rows = self.report("bench", "a.toml", "--sweep", "STEP=1,2", *QUICK)["cases"]
            self.assertEqual(sum("best" in cell for row in rows for cell in row["backends"]), best)

    def test_results_say_that_checks_were_on(self) -> None:
        self.write("a.toml", PASSING)
        report = self.report("bench", "a.toml", *QUICK, env={"CROSSKERN_CHECK": "bounds"})
        self.assertEqual(report["checks"], ["bounds"])
        self.assertIn("bounds", report["notices"][-1])


class Compare(CliTest):
    def setUp(self) -> None:
        super().setUp()
        self.stored = json.loads((HERE / "stored/run-1.json").read_text())

    def saved(self, name: str, cases: dict[str, str], backends: int = 2, **more: Any) -> str:
        """A results file with these statuses by case."""
        good = self.stored["cases"][0]
        rows = [
            good | {"file": file, "status": status}
            | {"backends": [cell | {"status": status} for cell in good["backends"][:backends]]}
            for file, status in cases.items()
        ]  # fmt: skip
        devices = self.stored["devices"][:backends]
        return self.write(
            name, json.dumps(self.stored | {"cases": rows, "devices": devices} | more)
        )

    def test_what_is_lost_or_newly_fails_is_named(self) -> None:
        both = {"a": "pass", "b": "pass"}
        self.saved("old.json", both)
        for cases, more, status, text in (
            (both | {"c": "pass"}, {}, "pass", "c: pass on new:gl, and absent from old:gl"),
            (both | {"c": "wrong"}, {}, "wrong", "c: wrong on new:gl"),
            (both | {"b": "unsupported"}, {}, "wrong", "b: unsupported on new:gl"),
            (both | {"b": "unchecked"}, {}, "wrong", "b: unchecked on new:gl"),
            ({"a": "pass"}, {}, "wrong", "b: absent from new:gl"),
            (both, {"backends": 1}, "wrong", "backend gl is in old, but absent from new"),
            (both, {"interrupted": True}, "invalid", "new is incomplete"),
        ):
            with self.subTest(text):
                new = self.saved("new.json", cases, **more)
                done = self.call("compare", "old.json", new, "--junit", "r.xml", status=status)
                self.assertIn(text, done.stdout)
                root = ET.parse(self.folder / "r.xml").getroot()
                self.assertEqual(
                    root.get("failures") == root.get("errors") == "0", status == "pass"
                )

    def test_the_gate_needs_a_whole_run(self) -> None:
        old = HERE / "stored/bench-1.json"
        for more in ({"interrupted": True}, {"shard": {"index": 1, "count": 2}}):
            new = self.write("new.json", json.dumps(json.loads(old.read_text()) | more))
            self.call("compare", old, new, "--fail-if-slower", "5", status="invalid")

    def test_shards_join_only_into_a_whole_run(self) -> None:
        def shard(name: str, index: int, status: str, listed: str = "x", **more: Any) -> str:
            part = {"index": index, "count": 2, "list": listed}
            return self.saved(name, {f"case {index}": status}, shard=part, **more)

        first = shard("1.json", 1, "pass")
        others = [device | {"device": "another"} for device in self.stored["devices"]]
        done = self.call("compare", first, shard("2.json", 2, "pass", devices=others))
        self.assertIn("another device", done.stdout)
        self.call("compare", first, shard("2.json", 2, "wrong", devices=others), status="wrong")
        self.call("compare", first, shard("2.json", 2, "pass", "y"), status="invalid")
        done = self.call("compare", first, shard("2.json", 2, "pass", backends=1), status="invalid")
        self.assertIn("backend gl is absent from shard 2", done.stdout)
        self.call("compare", first, shard("2.json", 2, "pass", checks=["races"]), status="invalid")
        self.call("compare", first, first, status="invalid")
        self.call("compare", first, "--junit", "r.xml", status="invalid")
        self.assertEqual(ET.parse(self.folder / "r.xml").getroot().get("errors"), "1")

    def test_a_shard_records_the_list_that_it_was_cut_from(self) -> None:
        names = [self.write(f"{c}/case.toml", PASSING) for c in "abc"]
        moved = [self.folder / name for name in names]
        lists = [
            self.report("run", *some, "--shard", part, "--backend", "gl")["shard"]["list"]
            for some, part in ((names, "1/3"), (moved, "2/3"), (names[::-1], "2/3"))
        ]
        self.assertTrue(lists[0] == lists[1] != lists[2])
