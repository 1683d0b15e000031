"""The reference: undefined behaviour by its line, verdicts on values, explain and coverage."""

import os
import struct
from pathlib import Path

import tomllib
from harness import PROGRAM, ROOT, CliTest, case, read_npy

FLOATS = {"kind": "f32", "data": "values = [0.5, -0.25, 1.5, 3]"}
FAULTY_DRIVER = Path(PROGRAM).resolve().parent.parent / "lib/faulty"
SUBGROUPS = "#extension GL_KHR_shader_subgroup_{} : require"


def with_header(text, header):
    """Adds declarations without moving the body from line 12."""
    if header.startswith("#"):
        return text.replace("#version 450\n", f"#version 450\n{header}\n").replace(
            ") in;\n", ") in; "
        )
    return text.replace("void main", header + " void main")


def shared(body, **more):
    return with_header(case(body, **more), "shared uint s[4];")


def coherent(body, **more):
    return case(body, **more).replace("buffer B", "coherent buffer B")


def last_group_sums(fence):
    return coherent(
        f"v[i] = i + 1u; {fence} if (atomicAdd(v[3], 1u) == 2u) v[4] = v[0] + v[1] + v[2];",
        data="count = 5",
        size=1,
        step="groups = [3]",
        expect="values = [1, 2, 3, 3, 6]",
    )


UNDEFINED = {
    "race": [
        case("v[i] = v[3u - i] + 1u;"),
        case("v[0] += 1u;", size=1, step="groups = [2]"),
        shared("s[i] = i; memoryBarrierShared(); v[i] = s[3u - i];"),
        shared("if (i == 0u) s[0] = 0u; atomicAdd(s[0], 1u); barrier(); v[i] = s[0];"),
        last_group_sums(""),
        last_group_sums("memoryBarrierShared();"),
        last_group_sums("groupMemoryBarrier();"),
        case("v[0] = i + 5u; v[1u + i] = v[0]; v[0] = 1u;", size=1, step="groups = [2]"),
        with_header(
            case("uint a = v[0]; subgroupBarrier(); if (i == 63u) v[0] = a + 1u;", size=64),
            SUBGROUPS.format("basic"),
        ),
    ],
    "divergent_barrier": [
        case("if (i == 2u) return; barrier(); v[i] = 0u;"),
        case("for (uint k = 0u; k < i; ++k) barrier(); v[i] = 0u;"),
    ],
    "uninitialized_read": [
        case("uint a; if (i > 0u) a = 1u; v[i] = a;"),
        case("uvec2 a; a.x = 1u; if (a.y > 0u) v[i] = 0u;"),
        shared("v[i] = s[i];"),
        case("uint a; v[i] = bitfieldInsert(a, i, 0, 16);"),
    ],
    "division_by_zero": [
        case("uint unused = 7u % (v[i] - 1u); v[i] = 0u;"),
        with_header(case("v[i] = 8u / K;"), "layout(constant_id = 0) const uint K = 0u;"),
    ],
    "oversized_shift": [case("v[i] = 1u << (v[i] * 8u);")],
    "conversion_out_of_range": [case("v[i] = float(uint(v[i] * 8.0));", **FLOATS)],
    "outside_domain": [
        case("v[i] = sqrt(v[i]);", **FLOATS),
        case("v[i] = smoothstep(1.0, v[i], 2.0);", **FLOATS),
        case("v[i] = bitfieldExtract(v[i], 30, int(v[i]));"),
    ],
    "absent_lane": [
        with_header(case("v[i] = subgroupShuffle(v[i], i + 1u);"), SUBGROUPS.format("shuffle"))
    ],
    "out_of_range": [case("v[i + 1u] = 0u;"), case("uint a[2] = {1u, 2u}; v[i] = a[i];")],
    "runaway_loop": [case("for (uint k = 3u; k >= 0u; --k) v[i] += k;", size=1)],
}
DEFINED = [
    case("uint a = v[3u - i]; barrier(); v[i] = a;", expect="values = [4, 3, 2, 1]"),
    last_group_sums("memoryBarrierBuffer();"),
    case(
        "if (atomicAdd(v[0], 1u) == 3u) v[0] = 0u;",
        size=1,
        step="groups = [3]",
        expect="values = [0, 2, 3, 4]",
    ),
    case(
        "uint a; a = (a & ~0xffffu) | i; v[i] = bitfieldInsert(a, 0u, 16, 16);",
        expect="values = [0, 1, 2, 3]",
    ),
    case(
        "uint a; do a = v[0]; while (atomicCompSwap(v[0], a, a + 2u) != a);",
        expect="values = [9, 2, 3, 4]",
    ),
    case("v[i] = mix(sqrt(v[i]), 0.0, v[i] < 0.0);", **FLOATS),
    case("uint a; uint b = a + 1u; v[i] = (b & 0u) + (i < 4u ? 1u : b);", expect="fill = 1"),
    case("v[i] = sqrt(v[i]); // crosskern: allow outside_domain", **FLOATS),
    case("v[i] = sqrt(v[i]);", step='allow = ["outside_domain"]', **FLOATS),
    case("for (uint k = 0u; k < 1200000u; ++k) v[0] ^= k;", size=1, expect="values = [1, 2, 3, 4]"),
]
HARMLESS = {
    "race": case("v[0] = 9u;", expect="values = [9, 2, 3, 4]"),
    "out_of_range": case("uint unused = v[i + 9u]; v[i] = 0u;", expect="fill = 0"),
}


class Reference(CliTest):
    def cells(self, texts, *flags, backend="reference", **more):
        names = [self.write(f"{index}.toml", text) for index, text in enumerate(texts)]
        rows = self.report("run", *names, "--backend", backend, *flags, status=None, **more)[
            "cases"
        ]
        return [row["backends"][0] for row in rows]

    def faulty(self, fault):
        paths = filter(None, [str(FAULTY_DRIVER), os.environ.get("LD_LIBRARY_PATH")])
        return {"LD_LIBRARY_PATH": ":".join(paths), "PLANTED_FAULT": fault}

    def test_undefined_behaviour_fails_a_plain_run_with_no_driver(self):
        pairs = [(kind, text) for kind, texts in UNDEFINED.items() for text in texts]
        no_driver = {"VK_DRIVER_FILES": "none", "VK_ICD_FILENAMES": "none", "CROSSKERN_REQUIRE": ""}
        for (kind, text), cell in zip(
            pairs, self.cells([text for _, text in pairs], env=no_driver), strict=True
        ):
            with self.subTest(text=text):
                self.assertEqual(cell["status"], "wrong", cell["message"])
                self.assertEqual(
                    {(each["kind"], each["line"]) for each in cell["findings"]}, {(kind, 12)}
                )

    def test_what_is_defined_or_waived_is_silent(self):
        for text, cell in zip(DEFINED, self.cells(DEFINED), strict=True):
            with self.subTest(text=text):
                self.assertEqual(cell["status"], "pass", cell["message"])

    def test_what_changes_nothing_fails_only_under_check(self):
        self.assertEqual([cell["status"] for cell in self.cells(HARMLESS.values())], ["pass"] * 2)
        for kind, cell in zip(HARMLESS, self.cells(HARMLESS.values(), "--check"), strict=True):
            self.assertEqual([each["kind"] for each in cell["findings"]], [kind])

    def test_a_value_that_is_thrown_away_is_no_finding_under_check_either(self):
        text = shared("if (i < 2u) s[i] = i; barrier(); uint a = s[i]; if (i < 2u) v[i] = a;")
        self.run_one(text, "--check")

    def test_a_list_must_hold_the_same_elements_on_both_devices(self):
        self.write(
            "a.toml", case("uint a = i * 7u;\n v[1u + atomicAdd(v[0], 1u)] = a;", data="count = 5")
        )
        self.call("run", "a.toml")
        self.assertIn(
            "disagree", self.call("run", "a.toml", env=self.faulty("12 0"), status="wrong").stdout
        )
        self.run_one(case("atomicExchange(v[0], i);"), status="unchecked")

    def test_accepting_takes_its_terms_from_the_reference(self):
        self.write("a.toml", case("v[i] = sin(v[i]);", **FLOATS))
        self.write("b.toml", case("v[i] = float(i) * 0.5;", **FLOATS))
        self.call("run", "a.toml", "b.toml", "--accept")
        loose, exact = (
            tomllib.loads((self.folder / name).read_text())["expect"]["v"]
            for name in ("a.toml", "b.toml")
        )
        self.assertTrue(
            2**-11 <= max(loose.get("abs", 0), loose.get("rel", 0) * 0.15) < 2**-9, loose
        )
        self.assertEqual(list(exact), ["values"])
        self.write("c.toml", case("v[i] += 1u;"))
        self.call(
            "run",
            "c.toml",
            "--accept",
            "--backend",
            "vulkan",
            env=self.faulty("12 0"),
            status="wrong",
        )
        self.assertNotIn("expect", (self.folder / "c.toml").read_text())

    def test_a_hang_never_reaches_the_device(self):
        endless = case(
            "v[i] = 0u; while (v[i] != 1u) v[i] += 2u;", data="count = 256\nfill = 5", size=256
        )
        (cell,) = self.cells([endless], "--out", "out", backend="vulkan")
        self.assertIn("0.toml:13: runaway loop", cell["message"])
        self.assertEqual(set(read_npy(self.folder / "out/vulkan/v.npy")[1]), {5})

    def test_a_misspelt_waiver_is_refused(self):
        for cell in self.cells(
            [case("// crosskern: allow rase"), case("", step='allow = ["rase"]')]
        ):
            self.assertEqual(cell["status"], "invalid")
            self.assertIn("'race'", cell["message"])

    def test_the_operation_that_makes_an_infinity_is_named(self):
        hidden = case("float big = v[i] * 3e38;\n v[i] = 1.0 / big;", **FLOATS)
        packed = case("v[i] = packHalf2x16(vec2(v[i]) * 3e4);")
        for cell in self.cells([hidden, packed], "--check-non-finite"):
            self.assertEqual(
                [(each["kind"], each["line"]) for each in cell["findings"]], [("non_finite", 12)]
            )

    def test_a_result_that_depends_on_the_subgroup_size(self):
        def summing(body):
            text = case(body, data="count = 16\nfill = 1", size=16)
            return with_header(text, SUBGROUPS.format("arithmetic"))

        texts = [
            summing("uint s = subgroupAdd(v[i]);\n v[i] = s;"),
            summing("v[i] = subgroupMax(v[i]);"),
        ]
        depends, same = self.cells(texts, "--subgroup-sizes", "4,8,16")
        self.assertIn(
            "0.toml:13: a result depends on the size of a subgroup: v[0] is 4", depends["message"]
        )
        self.assertEqual(same["status"], "pass")

    def test_a_device_may_part_lanes_that_share_a_case(self):
        def counting(cases):
            text = case(f"switch (i / 2u) {{ {cases} }}", size=32, data="count = 32\nfill = 1")
            text = with_header(text, SUBGROUPS.format("arithmetic"))
            return with_header(text, "uint sum(uint x) { return subgroupAdd(x); }")

        texts = [
            counting("case 0u: v[i] = subgroupAdd(i); break; case 1u: v[i] = sum(i);"),
            counting("case 0u: v[i] = subgroupAdd(i); case 1u: v[i] = sum(i);"),
            counting("case 0u: case 1u: v[i] = subgroupAdd(i);"),
            counting("case 0u: break; default: v[i] = subgroupAdd(i);"),
            counting("default: break; } { v[i] = sum(i);"),
        ]
        cells = self.cells(texts, backend="vulkan")
        self.assertEqual([cell["reference"]["undecided"] for cell in cells], [0, 4, 4, 30, 0])

    def test_arithmetic_is_ieee(self):
        values = [0.1, 1e-3, 16777215, 3.14159]
        self.cells(
            [
                case(
                    "precise float a = v[i] * 3.0 + 0.7; v[i] = a / 7.0;",
                    kind="f32",
                    data=f"values = {values}",
                )
            ],
            "--out",
            "out",
        )

        def single(x):
            return struct.unpack("f", struct.pack("f", x))[0]

        wanted = [single(single(single(single(x) * 3) + single(0.7)) / 7) for x in values]
        self.assertEqual(read_npy(self.folder / "out/reference/v.npy")[1], wanted)

    def test_verdicts_are_counted(self):
        texts = [
            case("v[i] = sin(v[i]) / 3.0;", **FLOATS),
            case("v[i] = sin(v[i] * 4.0);", **FLOATS),  # Vulkan sets no bound past pi.
            case("if (v[i] / 3.0 < 1.0) v[i] = 0.0; else v[i] = 1.0;", **FLOATS),
            case("v[1u + atomicAdd(v[0], 1u)] = i;", data="count = 5"),
        ]
        counts = [cell["reference"] for cell in self.cells(texts, backend="gl")]
        self.assertEqual(
            [(each["confirmed"], each["undecided"]) for each in counts],
            [(4, 0), (2, 2), (3, 1), (1, 4)],
        )

    def test_a_budget_that_ends_in_a_call_is_no_finding(self):
        self.write(
            "a.comp",
            """#version 450
layout(local_size_x = 64) in;
layout(binding = 0) buffer V { uint v[]; };
uint mixed(uint x) {
  for (uint k = 0u; k < 200u; ++k) x = x * 3u + k;
  return x;
}
void main() {
  uint x = mixed(v[gl_LocalInvocationIndex]);
  barrier();
  v[gl_LocalInvocationIndex] = x;
}
""",
        )
        text = """buffers.v = { type = "u32", count = 64, random = { seed = 1 } }
steps = [{ shader = "a.comp", bind = { V = "v" }, groups = [1] }]
"""
        for cell in self.run_one(text, "--reference-budget", "5000")["backends"]:
            self.assertEqual([finding["kind"] for finding in cell["findings"]], ["not_judged"])

    def test_the_budget_samples_groups(self):
        text = case("v[i] += 1u;", data="count = 4000", step="groups = [1001]")
        (some,) = self.cells([text], "--reference-budget", "20000")
        self.assertIn("out-of-range write", some["message"])  # In the last group.
        self.assertLess(some["reference"]["groups_run"], 500)
        (every,) = self.cells([text], "--reference-budget", "all")
        self.assertEqual(every["reference"]["groups_run"], 1001)
        (none,) = self.cells([text], "--reference-budget", "0")
        self.assertEqual((none["status"], none.get("reference")), ("unchecked", None))

    def test_a_device_that_is_wrong_is_contradicted_alone(self):
        self.write("a.toml", case("uint a = v[i] * 3u;\n uint b = a + 5u;\n v[i] = b;"))
        (row,) = self.report("run", "a.toml", env=self.faulty("13 0"), status="wrong")["cases"]
        self.assertEqual([cell["status"] for cell in row["backends"]], ["wrong", "pass"])
        self.assertRegex(
            row["backends"][0]["message"], r"v\[0\] is 4294967294 on .* gives 8; 4 of 4"
        )

        (row,) = self.report("explain", "a.toml", env=self.faulty("13 0"), status="wrong")["cases"]
        explained = row["backends"][0]["explanation"]
        self.assertEqual(
            [(each["line"], each["value"]) for each in explained["lines"]],
            [(11, "0"), (12, "3"), (13, "8"), (14, "8")],
        )
        self.assertEqual(
            (explained["departure"]["line"], explained["departure"]["on_device"]),
            (13, "4294967294"),
        )

    def test_a_departure_is_found_behind_a_loop(self):
        body = "uint a = v[i];\n for (uint k = 0u; k < 3u; ++k) a *= 3u;\n v[i] = a + 5u;"
        self.write("a.toml", case(body))
        shown = self.call("explain", "a.toml", env=self.faulty("14 0"), status="wrong").stdout
        self.assertIn("a.toml:14: the device first departs here", shown)

    def test_an_unset_variable_is_shown_where_it_is_declared(self):
        self.write(
            "a.toml",
            case(
                "uint b = min(1u, i), a;\n"
                " { uint a; } if (i > 1u) b = a; /* uint a; */\n"
                " v[i] = a + b;"
            ),
        )
        shown = self.call("explain", "a.toml", status="wrong").stdout
        self.assertIn("a.toml:12: 'a' is declared here with no value", shown)
        self.assertNotIn("a.toml:13: 'a' is declared", shown)

    def test_a_failed_expectation_says_whose_fault_it_is(self):
        text = case("v[i] += 1u;", expect="values = [2, 3, 4, 6]")
        self.assertIn(
            "the shader or the expectation is at fault",
            self.cells([text], backend="vulkan")[0]["message"],
        )
        self.assertIn(
            "the device is at fault",
            self.cells([text], backend="vulkan", env=self.faulty("12 0"))[0]["message"],
        )
        self.assertIn("v[3] is 5, confirmed", self.call("explain", "0.toml", status="wrong").stdout)
        self.assertIn(
            "v[1] is 3", self.call("explain", "0.toml", "--element", "v[1]", status="wrong").stdout
        )
        self.assertIn(
            "'v[9]'", self.call("explain", "0.toml", "--element", "v[9]", status="invalid").stderr
        )

    def test_coverage(self):
        self.write("a.toml", case("if (i > 9u)\n v[i] = 1u;\n if (i > 0u)\n v[i] = 2u;"))
        self.assertIn(
            "a.toml: nothing ran on line 13", self.call("run", "a.toml", "--lcov", "a.info").stdout
        )
        records = (self.folder / "a.info").read_text().split()
        for record in (
            "SF:a.toml",
            "DA:12,4",
            "DA:13,0",
            "DA:15,3",
            "BRDA:14,0,1,3",
            "BRF:4",
            "BRH:3",
        ):
            self.assertIn(record, records)

    def test_ordinary_kernels_are_decided_on_both_apis(self):
        for row in self.report("run", ROOT / "bench/planted/cases", "--allow-unsupported")["cases"]:
            for cell in (cell for cell in row["backends"] if cell["status"] == "pass"):
                self.assertGreater(
                    cell["reference"]["confirmed"], 20 * cell["reference"]["undecided"], row["file"]
                )

    def test_conformance(self):
        report = self.report("conformance", "--backend", "reference", "--reference-budget", "0")
        left_out = [row["file"] for row in report["cases"] if row["status"] != "pass"]
        self.assertEqual(left_out, [])
