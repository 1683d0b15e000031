"""`bench` and `compare`. Verdicts are tested on made-up samples, never on this machine's speed."""

import copy
import json
from xml.etree import ElementTree

from harness import BACKENDS, HERE, PASSING, WRONG, CliTest, case

QUICK = ("--time", "0.05")
SWEPT = case(
    "v[i] += uint(STEP * (4 / STEP));",
    'count = "N"',
    "fill = 4",
    step='threads = ["N"]\ndefines = { STEP = 1 }',
    top="sweep = { N = [8, 16], STEP = [1, 2, 3] }",
)


def scaled(report, factor):
    report = copy.deepcopy(report)
    for cell in report["cases"][0]["backends"]:
        for clock in ("gpu", "wall"):
            cell["timing"][clock]["samples"] = [factor * (1e-3 + i % 7 * 1e-6) for i in range(100)]
    return json.dumps(report)


class Bench(CliTest):
    def test_inputs_are_restored_and_every_step_is_timed(self):
        # Doubling in place would fail the check that follows the timed runs, were v not restored.
        text = (
            "bytes = 32" + PASSING + '[[steps]]\nlabel = "spare"\ncopy = { from = "v", to = "w" }\n'
        )
        text += '[buffers.w]\ntype = "u32"\ncount = 4\n'
        report = self.report("bench", self.write("a.toml", text), *QUICK)
        (row,) = report["cases"]
        for cell, device in zip(row["backends"], report["devices"], strict=True):
            timing = cell["timing"]
            self.assertEqual(
                [step["label"] for step in timing["steps"]], ["step 1", "step 2 (spare)"]
            )
            for series in (timing["gpu"], timing["wall"], timing["steps"][1]["wall"]):
                self.assertGreaterEqual(len(series["samples"]), 6)
                self.assertTrue(0 < series["low"] <= series["median"] <= series["high"])
            self.assertGreater(timing["compile_seconds"], 0)
            self.assertGreater(timing["peak_bytes_per_second"], 0)
            self.assertEqual(device["peak_bytes_per_second"], timing["peak_bytes_per_second"])
        self.assertEqual(row["backends"][1]["versus"]["baseline"], "vulkan")
        medians = [b for b in report["benchmarks"] if b["run_type"] == "aggregate"]
        self.assertEqual([b["name"] for b in medians], [f"a.toml/{b}_median" for b in BACKENDS])
        self.assertAlmostEqual(medians[1]["real_time"] / 1e9, timing["gpu"]["median"])

    def test_each_rate_is_held_against_its_own_ceiling(self):
        filters = [
            word
            for name in ("fma", "matrix", "conv2d/winograd2", "conv2d/reduced")
            for word in ("--filter", name)
        ]
        report = self.report("bench", *filters, *QUICK)
        rows = {row["file"]: row for row in report["cases"]}
        # 2 * 6 * 6 patches of 16 channels: 16 products, and 32 and 24 additions in the transforms.
        self.assertEqual(rows["conv2d/winograd2"]["flops"], 72 * 16 * (2 * 16 * 16 + 32 + 24))
        for name, ceiling in (("conv2d/winograd2", "fma"), ("conv2d/reduced", "matrix")):
            for cell, best in zip(rows[name]["backends"], rows[ceiling]["backends"], strict=True):
                self.assertEqual("timing" in cell, "timing" in best)
                if "timing" in cell:
                    rate = rows[ceiling]["flops"] / best["timing"]["gpu"]["median"]
                    self.assertAlmostEqual(cell["timing"]["peak_flops"] / rate, 1)

    def test_wrong_results_are_not_timed(self):
        report = self.report("bench", self.write("a.toml", WRONG), *QUICK, status="wrong")
        self.assertEqual(
            ["timing" in cell for cell in report["cases"][0]["backends"]], [False, False]
        )
        self.assertEqual(report["benchmarks"], [])

    def test_a_sweep_names_the_best_correct_variant_of_each_size(self):
        rows = self.report("bench", self.write("a.toml", SWEPT), *QUICK, status="wrong")["cases"]
        self.assertEqual([row["status"] for row in rows], ["pass", "pass", "wrong"] * 2)
        for backend in (0, 1):
            for size in (rows[:3], rows[3:]):
                cells = [row["backends"][backend] for row in size]
                fastest = min(cells[:2], key=lambda cell: cell["timing"]["gpu"]["median"])
                self.assertEqual([cell for cell in cells if cell.get("best")], [fastest])

    def test_a_swept_name_with_a_dot_is_a_number(self):
        text = case("v[i] = 4u;", expect='fill = "P.n + 1"', top='sweep."P.n" = [3]')
        self.assertEqual(
            self.report("run", self.write("a.toml", text))["cases"][0]["status"], "pass"
        )

    def test_sweep_flags(self):
        listed = self.call(
            "bench", self.write("a.toml", SWEPT), "--sweep", "STEP=4", "--list"
        ).stdout
        self.assertEqual(listed.split(), ["a.toml[N=8,STEP=4]", "a.toml[N=16,STEP=4]"])
        text = PASSING.replace("*= 2u", "*= K").replace(
            "void", "layout(constant_id = 0) const uint K = 1u; void"
        )
        rows = self.report("run", self.write("b.toml", text), "--sweep", "K=2,3", status="wrong")[
            "cases"
        ]
        self.assertEqual([row["status"] for row in rows], ["pass", "wrong"])
        self.assertIn("'Q'", self.call("run", "b.toml", "--sweep", "Q=1", status="invalid").stderr)

    def test_built_in_workloads_and_a_cold_cache(self):
        text = self.call("bench", "--filter", "fma", "--cold-cache", *QUICK).stdout
        self.assertEqual(text.count("GFLOP/s (100%)"), 2)
        self.assertIn("software driver", text)


class Compare(CliTest):
    """The stored samples stand for files that earlier versions wrote. Never edit them."""

    def setUp(self):
        super().setUp()
        self.bench = json.loads((HERE / "stored/bench-1.json").read_text())
        self.write("old.json", scaled(self.bench, 1))

    def verdicts(self, factor):
        report = self.report(
            "compare", "old.json", self.write("new.json", scaled(self.bench, factor))
        )
        cells = report["cases"][0]["backends"][2:]
        self.assertEqual([cell["versus"]["baseline"] for cell in cells], ["old:vulkan", "old:gl"])
        self.assertAlmostEqual(cells[0]["versus"]["ratio"], factor)
        return {cell["versus"]["verdict"] for cell in cells}

    def test_verdicts(self):
        self.assertEqual(self.verdicts(1.01), {"no clear difference"})
        self.assertEqual(self.verdicts(1.5), {"slower"})
        self.assertEqual(self.verdicts(0.5), {"faster"})

    def test_the_gate(self):
        self.write("new.json", scaled(self.bench, 1.5))
        self.call("compare", "old.json", "new.json", "--fail-if-slower", "60")
        self.call("compare", "new.json", "old.json", "--fail-if-slower", "0")
        done = self.call(
            "compare", "old.json", "new.json", "--fail-if-slower", "40", status="wrong"
        )
        self.assertIn("50.0% slower", done.stdout)
        run = HERE / "stored/run-1.json"
        self.call("compare", run, run, "--fail-if-slower", "5", status="invalid")

    def test_junit_fails_a_regressed_case_under_its_own_name(self):
        self.write("old.json", scaled(self.bench, 1))
        names = []
        for factor, status in ((1, "pass"), (1.5, "wrong"), (2, "wrong")):
            self.write("new.json", scaled(self.bench, factor))
            flags = ("--fail-if-slower", "5", "--junit", "a.xml")
            self.call("compare", "old.json", "new.json", *flags, status=status)
            tests = list(ElementTree.parse(self.folder / "a.xml").iter("testcase"))
            names.append([(test.get("classname"), test.get("name")) for test in tests])
            failed = [test.get("classname") for test in tests if test.find("failure") is not None]
            self.assertEqual(failed, ["new:vulkan", "new:gl"] if status == "wrong" else [])
        self.assertEqual(names, [names[0]] * 3)

    def test_shader_files_as_variants(self):
        start = "#version 450\nlayout(local_size_x = 4) in;\nbuffer B { uint v[]; };\n"
        for name, work in (("add", "+= 2u"), ("or", "|= 2u"), ("bad", "= 3u")):
            self.write(
                f"s/{name}.comp", f"{start}void main() {{ v[gl_LocalInvocationIndex] {work}; }}"
            )
        text = """sweep.FILE = ["bad.comp", "add.comp", "or.comp"]
            buffers.v.count = 4
            expect.v.fill = 2
            [[steps]]
            shader = { sweep = "FILE" }
            bind.B = "v"
            groups = [1]"""
        report = self.report("bench", self.write("s/a.toml", text), *QUICK, status="wrong")
        self.assertEqual([row["status"] for row in report["cases"]], ["wrong", "pass", "pass"])
        self.assertIn("versus_variant", report["cases"][2]["backends"][0])
        for row, factor in zip(report["cases"][1:], (1, 2), strict=True):
            row["backends"] = json.loads(scaled({"cases": [row]}, factor))["cases"][0]["backends"]
        self.write("made.json", json.dumps(report))
        _, first, second = self.report("compare", "made.json", status="wrong")["cases"]
        self.assertNotIn("versus_variant", first["backends"][1])
        versus = second["backends"][1]["versus_variant"]
        self.assertEqual(
            (versus["baseline"], versus["verdict"]), ("a.toml[FILE=add.comp]", "slower")
        )
        self.assertTrue(versus["low"] < 2 < versus["high"])
        self.assertIn("2.00x", self.call("compare", "made.json", status="wrong").stdout)

    def test_a_new_failure_is_a_regression(self):
        run = HERE / "stored/run-1.json"
        self.assertIn(
            "out-of-range",
            self.call("compare", run, run).stdout,
        )
        report = json.loads(run.read_text())
        report["cases"][0]["backends"][1]["status"] = "crashed"
        done = self.call("compare", run, self.write("new.json", json.dumps(report)), status="wrong")
        self.assertIn("crashed on new:gl", done.stdout)
        self.call("compare", run, "new.json", "--backend", "vulkan")

    def test_damaged_files(self):
        good = scaled(self.bench, 1)
        for text, cause in (
            (good[:-9], "bad.json:1: not JSON"),
            ("[]", '"format"'),
            (good.replace('"format": 1', '"format": 2'), "format 2"),
            (good.replace('"cases"', '"case"'), '"cases"'),
            (scaled(self.bench, -1), "samples"),
            ("[" * 100000, "nested"),
        ):
            with self.subTest(cause):
                done = self.call(
                    "compare", "old.json", self.write("bad.json", text), status="invalid"
                )
                self.assertIn(cause, done.stderr)
