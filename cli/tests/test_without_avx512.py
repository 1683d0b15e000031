"""Number types as Mesa compiles them for a CPU without AVX-512, where it takes other paths."""

from harness import CliTest


class WithoutAvx512(CliTest):
    def test_every_type(self):
        older = {"GALLIUM_OVERRIDE_CPU_CAPS": "avx", "MESA_SHADER_CACHE_DISABLE": "true"}
        report = self.report("conformance", "--filter", "types/", "--allow-unsupported", env=older)
        cells = [cell for row in report["cases"] for cell in row["backends"]]
        self.assertGreater(sum(cell["status"] == "pass" for cell in cells), 20)
