"""The built-in suite on SwiftShader, whose compiler shares nothing with Mesa's."""

import unittest
from pathlib import Path

from harness import ROOT, CliTest, case

DRIVER = Path("/usr/lib/chromium/vk_swiftshader_icd.json")
LACKS = (
    "storage8",
    "storage16",
    "int8",
    "int16",
    "int64",
    "float16",
    "float64",
    "float_atomics",
    "cooperative_matrix",
    "variable_pointers",
    "SPIR-V capability ImageGatherExtended,",
)


class SwiftShader(CliTest):
    @classmethod
    def setUpClass(cls):
        if not DRIVER.exists():
            raise unittest.SkipTest("needs the SwiftShader of Debian's chromium-common")

    def test_conformance(self):
        report = self.report(
            "conformance",
            "--backend",
            "vulkan",
            "--allow-unsupported",
            env={"VK_ICD_FILENAMES": str(DRIVER), "VK_DRIVER_FILES": str(DRIVER)},
        )
        self.assertIn("SwiftShader", report["devices"][0]["device"])
        cells = [row["backends"][0] for row in report["cases"]]
        self.assertGreater(sum(cell["status"] == "pass" for cell in cells), 150)
        for cell in cells:
            if cell["status"] != "pass":
                self.assertRegex(cell["message"], f"needs ({'|'.join(LACKS)}) |filter a cube")

    def on_it(self, *arguments, status="pass"):
        drivers = {"VK_ICD_FILENAMES": str(DRIVER), "VK_DRIVER_FILES": str(DRIVER)}
        return self.call(*arguments, "--backend", "vulkan", env=drivers, status=status)

    def test_its_faults_are_refused_or_known(self):
        folder = ROOT / "conformance"
        edges = (folder / "suite/cases/images/cube_edges.toml").read_text()
        gathers = edges.replace('"linear"', '"nearest"').replace("0.0).r", "0).r")
        for text, part in ((edges, "filter"), (gathers.replace("Lod", "Gather"), "gather from")):
            done = self.on_it("run", self.write("a.toml", text), status="unsupported")
            self.assertIn(f"cannot {part} a cube", done.stdout)
        known = ("--known-failures", folder / "known_failures.toml")
        self.on_it("run", folder / "driver_faults/offset_between_levels.toml", *known)

    def test_a_dot_product_does_not_hide_that_bytes_are_needed(self):
        extensions = "".join(
            f"#extension GL_EXT_{name} : require\n"
            for name in ("integer_dot_product", "shader_explicit_arithmetic_types_int8")
        )
        text = case("v[i] = dotEXT(u8vec4(v[i]), u8vec4(2));").replace(
            "450\n", "450\n" + extensions
        )
        done = self.on_it("run", self.write("a.toml", text), status="unsupported")
        self.assertIn("needs int8", done.stdout)
