"""The built-in suite on SwiftShader, whose compiler shares nothing with Mesa's."""

import unittest
from pathlib import Path

from harness import CliTest

DRIVER = Path("/usr/lib/chromium/vk_swiftshader_icd.json")
LACKS = ("int16", "int64", "float16", "float64", "float_atomics", "cooperative_matrix")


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
                self.assertRegex(cell["message"], f"needs ({'|'.join(LACKS)}) ")
