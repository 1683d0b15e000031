"""Other projects' shaders and test suites, where they are kept in ../shared beside the checkout."""

import os
import re
import unittest
from collections import Counter

from harness import ROOT, CliTest

SHARED = ROOT.parent / "shared"
KNOWN = ROOT / "conformance/known_failures.toml"
UPSTREAM = ["binary_broadcast", "conv2d", "luminance", "luminance_shared", "winograd_input"]


class Shared(CliTest):
    @classmethod
    def setUpClass(cls):
        if not (SHARED / "upstream").is_dir():
            raise unittest.SkipTest("there is no ../shared")

    def test_upstream_cases_pass_and_checks_change_nothing(self):
        files = [SHARED / f"upstream/{name}.toml" for name in UPSTREAM] + [SHARED / "cases/pass"]
        self.call("run", *files, "--validate", "--out", "plain")
        self.call("run", *files, "--validate", "--out", "checked", "--check")
        results = sorted((self.folder / "plain").rglob("*.npy"))
        self.assertGreater(len(results), 40)
        for path in results:
            twin = self.folder / "checked" / path.relative_to(self.folder / "plain")
            self.assertTrue(path.read_bytes() == twin.read_bytes(), twin)

    def test_refusals(self):
        for name, status, parts in (
            ("too_many_groups", "unsupported", ["70000", "65535", " y"]),
            ("too_much_shared_memory", "unsupported", ["262144", "32768"]),
            ("uniform_buffer_too_small", "invalid", ["W", "8"]),
        ):
            self.check_all(
                {name: ((SHARED / f"cases/refuse/{name}.toml").read_text(), status, *parts)}
            )

    def test_the_faulty_shader_is_survived_and_explained(self):
        faulty = SHARED / "upstream/ssdo_accel.toml"
        report = self.report(
            "run",
            faulty,
            SHARED / "upstream/luminance.toml",
            "--timeout",
            "4",
            "-j1",
            "--reference-budget",
            "0",
            status="crashed",
        )
        self.assertEqual([row["status"] for row in report["cases"]], ["crashed", "pass"])
        for cell in self.report("run", faulty, "--check", status="wrong")["cases"][0]["backends"]:
            self.assertIn("ssdo_accel.comp:38", cell["message"])
            self.assertRegex(cell["message"], r"ssdo_accel\.comp:8[56]")

    def test_luminance_races_without_its_barriers(self):
        text = (SHARED / "upstream/luminance_shared.toml").read_text()
        text = re.sub(r'"(data/|luminance\.comp)', rf'"{SHARED}/upstream/\1', text)
        text = text.replace(
            "replace = {", 'replace = { "groupMemoryBarrier();" = "", "barrier();" = "",'
        )
        for cell in self.run_one(text, "--check", status="wrong")["backends"]:
            self.assertIn("race", [finding["kind"] for finding in cell["findings"]])

    def test_faults_are_found_by_their_lines_and_their_twins_are_quiet(self):
        for path in sorted((SHARED / "cases/find").glob("*.toml")):
            first = path.read_text().split("\n")[0]
            flags = re.findall(r"--[\w-]+(?: [\d,]+\b)?", first.split(":")[0])
            wanted = set(re.findall(r"\d+", re.search(r"lines? \d+(?: and \d+)?", first)[0]))
            for given in ([], flags) if flags == ["--check"] else (flags,):
                with self.subTest(path.name, flags=given):
                    words = " ".join(given).split()
                    report = self.report("run", path, "--backend", "vulkan", *words, status="wrong")
                    named = re.findall(
                        r"\.toml:(\d+)", report["cases"][0]["backends"][0]["message"]
                    )
                    self.assertLessEqual(wanted, set(named))
        for flags in ([], ["--check"]):
            self.call("run", SHARED / "cases/quiet", "--allow-unsupported", *flags)

    def passes(self, *folders):
        report = self.report("run", *folders, "--allow-unsupported", "--known-failures", KNOWN)
        cells = [(row["file"], cell) for row in report["cases"] for cell in row["backends"]]
        newest = all("Mesa 22" not in device["driver"] for device in report["devices"])
        return [
            (os.path.relpath(f, folders[0]), c["backend"])
            for f, c in cells
            if c["status"] == "pass" or c.get("known_failure")
        ], newest

    def test_piglit(self):
        folder = SHARED / "suites/piglit"
        reference = dict(
            line.split("\t")
            for line in (folder / "shader_runner_results.tsv").read_text().splitlines()
        )
        counts = Counter(
            backend for file, backend in self.passes(folder)[0] if reference.get(file) == "pass"
        )
        self.assertGreaterEqual(min(counts["vulkan"], counts["gl"]), 880)

    def test_amber_and_cts(self):
        passes, newest = self.passes(SHARED / "suites/amber", SHARED / "suites/vk-gl-cts")
        counts = Counter(backend for _, backend in passes)
        self.assertGreaterEqual(counts["vulkan"], 138 if newest else 120)
        self.assertGreaterEqual(counts["gl"], 55)
