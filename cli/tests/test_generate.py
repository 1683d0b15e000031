"""`generate`: random cases pass everywhere, are well defined, and catch a faulty driver."""

import hashlib
import re

from harness import ROOT, CliTest, case, planted

CONSTRUCTS = [
    r"\(out ",
    r"inout ",
    r"f\d+\([^;]*\+\+",
    r"^const ",
    r"constant_id",
    r"local_size_x_id",
    r"^ {6,}switch",
    r"^ {6,}(for|while|do) ",
    r"^ {6,}return",
    r"continue;",
    r"^struct .*mat\d",
    r"std140, row_major",
    r"layout\(scalar",
    r"push_constant",
    r"buffer_reference",
    r"^shared ",
    r"^ {4}barrier",
    r"atomicCompSwap",
    r"imageAtomicAdd",
    r"texelFetch",
    r"imageCube",
    r"samplerCubeArray",
    r"Shadow\b",
    r"textureGather",
    r"textureQueryLevels",
    r"rgba8_srgb",
    r"clamp_to_border",
    r"min_level",
    r"image = .*\blevel = ",
    r"image = .*layer = ",
    r"subgroupExclusive",
    r"subgroupQuad",
    r"subgroupClustered",
    r"dotPacked4x8",
    r"uint8_t\[",
    r"i16vec",
    r"f16vec",
    r"u64vec",
    r"optimize = true",
]


class Generate(CliTest):
    def generate(self, seeds, out="cases"):
        self.call("generate", "--seeds", seeds, "--out", out)
        return [path.read_text() for path in sorted((self.folder / out).iterdir())]

    def test_they_pass_on_both_apis(self):
        texts = self.generate("1-250")
        for construct in CONSTRUCTS:
            self.assertTrue(any(re.search(construct, text, re.M) for text in texts), construct)
        rows = self.report("run", "cases", "--allow-unsupported")["cases"]
        self.assertEqual({row["checked"] for row in rows} - {"nothing"}, {"expectation"})
        self.assertGreater(sum(row["status"] == "pass" for row in rows), 200)

    def test_they_are_well_defined(self):
        self.generate("251-330")
        flags = ["--backend", "reference", "--check", "--allow-unsupported"]
        for row in self.report("run", "cases", *flags)["cases"]:
            self.assertEqual(row["backends"][0].get("findings", []), [], row["file"])

    def test_their_own_expectations_catch_a_faulty_driver(self):
        self.generate("1-10")
        flags = ["--backend", "vulkan", "--reference-budget", "0"]
        report = self.report("run", "cases", *flags, env=planted("OpIMul"), status="wrong")
        self.assertEqual({row["status"] for row in report["cases"]} - {"unsupported"}, {"wrong"})

    def test_the_faults_that_are_left_are_known(self):
        folder = ROOT / "conformance"
        self.call(
            "run", folder / "driver_faults", "--known-failures", folder / "known_failures.toml"
        )

    def test_a_known_wrong_value_excuses_its_disagreement(self):
        text = case("v[i] *= 3u;").partition("[expect")[0]
        table = (
            '[[failures]]\ncases = ["a.toml"]\nbackend = "vulkan"\nstatus = "wrong"\nreason = "why"'
        )
        command = ["run", self.write("a.toml", text)]
        done = self.call(*command, env=planted("OpIMul"), status="wrong")
        self.assertIn("the backends disagree on 1", done.stdout)
        command += ["--known-failures", self.write("known", table)]
        row = self.report(*command, env=planted("OpIMul"))["cases"][0]
        self.assertEqual(row["checked"], "reference")

    def test_a_known_wrong_value_hides_no_other_that_is_unconfirmed(self):
        table = '[[failures]]\ncases = ["*"]\nbackend = "vulkan"\nstatus = "wrong"\nreason = "why"'
        text = case("v[i] *= 3u; w[i] = v[i];", expect="values = [3, 6, 9, 12]")
        text = text.replace("void main", "layout(binding = 1) buffer W { uint w[]; };\nvoid main")
        text = (
            text.replace('B = "v"', 'B = "v", W = "w"') + '\n[buffers.w]\ntype = "u32"\ncount = 4\n'
        )
        command = [
            "run",
            self.write("a.toml", text),
            "--known-failures",
            self.write("known", table),
        ]
        self.call(*command, env=planted("OpIMul"))
        done = self.call(*command, "--reference-budget", "0", env=planted("OpIMul"), status="wrong")
        self.assertIn("the backends disagree on 1", done.stdout)

    def test_a_seed_gives_the_same_text_on_every_platform(self):
        # A change to the generator changes this too.
        digest = hashlib.sha256("".join(self.generate("0-99")).encode()).hexdigest()
        self.assertEqual(digest[:16], "7a04725f4cb5f6e2")
        self.assertEqual(self.generate("7", "one")[0], self.generate("0-99")[7])

    def test_refusals(self):
        for seeds in ["", "x", "5-4", "1-", "1-2-3", "0-18446744073709551615", "1" * 30]:
            done = self.call("generate", "--seeds", seeds, "--out", "cases", status="invalid")
            self.assertIn("--seeds", done.stderr)
        self.write("cases/seed_000002.toml", "mine")
        done = self.call("generate", "--seeds", "1-3", "--out", "cases", status="invalid")
        self.assertIn("not written over", done.stderr)
        self.assertEqual((self.folder / "cases/seed_000002.toml").read_text(), "mine")
