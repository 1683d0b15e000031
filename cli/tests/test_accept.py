"""`run --accept`, and captures that become tests."""

import os
import re
import shutil
import subprocess
import threading
from pathlib import Path

import tomllib
from harness import OUT_OF_RANGE, PROGRAM, ROOT, WRONG, CliTest, case, npy, read_npy
from test_elements import ANY, PARTICLE, TWO, appended, clocked, compaction, particles
from test_swiftshader import DRIVER

DOUBLE = case("v[i] *= 2u;")


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


class Accept(CliTest):
    def accept(self, text, *flags):
        self.call("run", self.write("a.toml", text), "--accept", *flags)
        return (self.folder / "a.toml").read_bytes().decode()

    def expected(self, text):
        return tomllib.loads(self.accept(text))["expect"]

    def test_only_the_contents_change(self):
        new = "values = [2, 4, 6, 8]"
        step_level = '[[steps]]\nfill = { target = "v", value = 1 }\n[expect.v]\nfill = 1\n'
        layouts = {
            "new": (DOUBLE + "# end", DOUBLE + f"# end\n\n[expect.v]\n{new}\n"),
            "right": (case("v[i] = 0u;", expect="fill   = 0 # kept"),) * 2,
            "header": [
                DOUBLE + f"[expect.v]  # é\n  {old}  # why\n  ulp = 0\n"
                for old in ("fill = 1", new)
            ],
            "dotted": [f"expect.v.{old}\n{DOUBLE}" for old in ("values = [1]", new)],
            "inline": [
                f'expect = {{ "v" = {{ abs = 0, {old} }} }}\n{DOUBLE}'
                for old in ("file='gone.npy'", new)
            ],
            "closed": [f"expect = {{{inside} }}\n{DOUBLE}" for inside in ("", f" v = {{ {new} }}")],
            "keys": [f"expect.v.abs = 1 # a\n{more}{DOUBLE}" for more in ("", f"expect.v.{new}\n")],
            "step": [
                DOUBLE + f"expect.v = {{ {old} }}\n" + step_level for old in ("fill = 9", new)
            ],
            "comment": (
                DOUBLE + "[expect.v]\nvalues = [\n  1, 2,  # low ]\n  3, 4,\n]\n",
                DOUBLE + f"[expect.v]\n# low ]\n{new}\n",
            ),
        }
        layouts["windows"] = ["\ufeff" + text.replace("\n", "\r\n") for text in layouts["new"]]
        for name, (before, _) in layouts.items():
            self.write(f"cases/{name}.toml", before)
        self.call("run", "cases", "--accept")
        for name, (_, after) in layouts.items():
            with self.subTest(name):
                self.assertEqual((self.folder / f"cases/{name}.toml").read_bytes().decode(), after)

    def test_it_shows_what_changed(self):
        done = self.call("run", self.write("a.toml", WRONG), "--accept")
        self.assertRegex(
            done.stdout, r"v\[2\] is 6, expected 7.*\n *- values = \[2, 4, 7, 8\]\n *\+ values"
        )
        self.assertNotIn("accepted", self.call("run", "a.toml", "--accept").stdout)

    def test_tolerance_order_and_members(self):
        floats = self.expected(case("v[i] /= 3.0;", kind="f32"))["v"]
        self.assertAlmostEqual(floats["values"][0], 1 / 3, 6)
        self.assertTrue(0 < floats["rel"] <= 1e-4)
        stated = self.expected(compaction(ANY))["kept"]
        self.assertEqual(sorted(stated["values"]), [0, 100, 200, 300])
        found = self.expected(appended("").removesuffix("[expect.b]\n\n"))["b"]
        self.assertEqual((found["order"], found["records"][0]["n"]), ("any", 4))
        # A counter that picks the work too leaves the results in order.
        queue = appended("", "uint k = atomicAdd(n, 1u); items[k] = I(k, 0.0);")
        self.assertNotIn("order", self.expected(queue.removesuffix("[expect.b]\n\n"))["b"])
        head = self.expected(appended("records = [{ n = 9 }]"))["b"]
        self.assertEqual(head["records"], [{"n": 4}])
        some = self.expected(particles("records = [{ id = 0 }, { id = 0 }]"))["p"]
        self.assertEqual(some["records"], [{"id": 4000000001}, {"id": 1}])

    def test_large_results_are_files_that_replace_their_own_kind_only(self):
        self.write("mine.npy", npy("<u4", [1], [1]))
        large = case("v[i] = i;", "count = 400", 'file = "mine.npy"', "threads = [400]")
        text = self.accept(large)
        (first,) = self.folder.glob("a.v.*.npy")
        self.assertEqual(read_npy(first), ((400,), list(range(400))))
        text = self.accept(text.replace("= i;", "= 2u * i;"))
        (second,) = self.folder.glob("a.v.*.npy")
        self.assertEqual(read_npy(second)[1][3], 6)
        self.write("copy.toml", text)
        self.accept(text.replace("2u * i", "3u * i"))
        self.assertTrue(second.exists() and (self.folder / "mine.npy").exists())

    def test_a_sweep_is_accepted_if_every_variant_passes(self):
        swept = case("v[i] = K;", step="defines.K = 1", top="sweep.K = ['2u', '1u + 1u']")
        self.assertEqual(self.expected(swept)["v"]["values"], [2] * 4)

    def test_refusals_change_nothing(self):
        large = clocked("v[i] = clock2x32ARB().x;").replace("values = [1, 2, 3, 4]", "count = 400")
        refused = {
            "finding.toml": (OUT_OF_RANGE, "wrong", "out-of-range", "not accepted"),
            "varies.toml": (large, "wrong", "nothing was accepted"),
            "sweep.toml": (
                case("v[i] = K;", step="defines.K = 1", top="sweep.K = [1, 2]"),
                "wrong",
            ),
            "idle.toml": (case("v[i] = 1u;", step="groups = [0]"), "unchecked", "nothing ran"),
            "nan.toml": (
                case("v[i] += 1.0;", "count = 4\nfill = nan", kind="f32"),
                "unchecked",
                "NaN",
            ),
            "member.toml": (particles("records = [{ idd = 1 }]"), "invalid", "'idd'"),
            "locked.toml": (DOUBLE, "invalid", "read-only"),
            "script.amber": ("#!amber\n", "invalid", "only into TOML"),
        }
        for name, (text, *_) in refused.items():
            self.write(name, text)
        (self.folder / "locked.toml").chmod(0o444)
        before = files_in(self.folder)
        rows = self.report("run", *refused, "--accept", status="invalid")["cases"]
        for row, (_, status, *parts) in zip(rows, refused.values(), strict=True):
            with self.subTest(row["file"]):
                self.assertEqual(row["status"], status)
                for part in parts:
                    self.assertIn(part, row["backends"][0]["message"])
        self.assertEqual(files_in(self.folder), before)

    def test_a_file_that_changes_meanwhile_is_left_alone(self):
        text = case("v[i] *= 2u;", 'file = "pipe.bin"')
        os.mkfifo(self.folder / "pipe.bin")

        def edit():
            # The pipe opens once the case has been read.
            with (self.folder / "pipe.bin").open("wb") as pipe:
                self.write("a.toml", text + "# edited")
                pipe.write(bytes(16))

        threading.Thread(target=edit, daemon=True).start()
        done = self.call("run", self.write("a.toml", text), "--accept", status="invalid")
        self.assertIn("the file changed", done.stderr)
        self.assertEqual((self.folder / "a.toml").read_text(), text + "# edited")


class Capture(CliTest):
    def test_it_speaks_as_the_source_does(self):
        self.write("src/include/k.glsl", "const uint k = K;")
        self.write(
            "src/a.comp",
            f'#version 450\n#include "k.glsl"\n{PARTICLE}\n'
            "layout(push_constant) uniform Push { ivec2 by; bool on; };\n"
            "uniform Block { float by; } block;\n"
            "void main() { if (on) p[0].id += k + uint(by.y) + uint(block.by); }",
        )
        self.write(
            "a.toml",
            f'[buffers.p]\n{TWO}\n[[steps]]\nshader = "src/a.comp"\ninclude_dirs = "src/include"\n'
            'defines.K = "100u"\nbind.B = "p"\nthreads = [1]\n'
            'params = { "Push.by" = [-1, 20], on = true, "Block.by" = 3.5 }\n'
            "[expect.p]\nrecords = [{ id = 4000000123 }, {}]",
        )
        self.call("run", "a.toml", "--backend", "vulkan", env={"CROSSKERN_CAPTURE": "test"})
        captured = tomllib.loads((self.folder / "test/capture.toml").read_text())
        (dispatch,) = captured["steps"]
        self.assertEqual(
            [dispatch[key] for key in ("shader", "include_dirs", "defines", "params")],
            [
                "../src/a.comp",
                "../src/include",
                {"K": "100u"},
                {"Push.by": [-1, 20], "on": True, "Block.by": 3.5},
            ],
        )
        self.assertEqual(captured["buffers"]["p"]["records"][1]["turn"], [[1, 2], [3, 4]])
        self.assertIn(
            "id = 4000000123", self.report("run", "test", "--accept")["cases"][0]["accepted"]
        )

        self.write("src/include/k.glsl", "const uint k = K + 1u;")
        self.assertIn("p[0].id is 4000000124", self.call("run", "test", status="wrong").stdout)
        shutil.rmtree(self.folder / "src")
        self.assertIn("--frozen", self.call("run", "test", status="invalid").stderr)
        self.call("run", "test", "--frozen")

    def test_an_embedded_shader_is_found_in_the_source_tree(self):
        source = self.folder / "examples/tutorial/saxpy.comp"
        self.write(source, (ROOT / "examples/tutorial/saxpy.comp").read_text())
        for folder, shader in (
            ("a/b", "../../examples/tutorial/saxpy.comp"),
            ("c", "capture_data/saxpy.spv"),
        ):
            options = self.options({"CROSSKERN_CAPTURE": folder})
            subprocess.run(
                [Path(PROGRAM).with_name("saxpy")], check=True, capture_output=True, **options
            )
            (dispatch,) = tomllib.loads((self.folder / folder / "capture.toml").read_text())[
                "steps"
            ]
            self.assertEqual(
                (dispatch["shader"], dispatch["params"]), (shader, {"alpha": 2, "count": 3})
            )
            self.write(source, "// This is no longer what the program was built from.")


class Tutorial(CliTest):
    """The pipeline's way from a program to a test, with the commands that the tutorial gives."""

    def setUp(self):
        super().setUp()
        shutil.copytree(ROOT / "examples/pipeline", self.folder, dirs_exist_ok=True)

    def test_the_commands_make_a_test_that_finds_wrong_edits(self):
        shutil.rmtree(self.folder / "test")
        (self.folder / "build").symlink_to(Path(PROGRAM).parent)
        section = (ROOT / "docs/tutorial.md").read_text().split("## 6.")[1]
        commands = re.findall(r"```sh\n(.*?)```", section, re.DOTALL)[1]
        path = f"{Path(PROGRAM).parent}:{os.environ['PATH']}"
        done = subprocess.run(
            ["sh", "-ec", commands],
            capture_output=True,
            text=True,
            check=False,
            **self.options({"PATH": path}),
        )
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        self.assertIn("86 flares", done.stdout)  # Every seventh of 600 pixels.
        if DRIVER.exists():
            drivers = {"VK_ICD_FILENAMES": str(DRIVER), "VK_DRIVER_FILES": str(DRIVER)}
            report = self.report("run", "test", "--backend", "vulkan", env=drivers)
            self.assertIn("SwiftShader", report["devices"][0]["device"])

        for file, right, wrong, named in (
            ("histogram.comp", "- 127", "- 126", "histogram["),
            ("exposure.comp", "key *", "1.01 * key *", "exposure.scale"),
            ("tone_map.comp", "(1.0 + exposed)", "(1.1 + exposed)", "display("),
            ("compact.comp", "<= 1.0", "<= 1.0 || pixel == ivec2(7, 0)", "pixel = [7, 0]"),
            ("flares.comp", "+ 0.5", "+ 0.4", "'flares'"),
            ("common.glsl", "max(colour.g, colour.b)", "colour.g", "histogram["),
        ):
            with self.subTest(file):
                text = (self.folder / file).read_text()
                self.write(file, text.replace(right, wrong))
                (row,) = self.report("run", "test", "--backend", "vulkan", status="wrong")["cases"]
                self.write(file, text)
                self.assertIn(named, row["backends"][0]["message"])

    def test_the_committed_test_passes(self):
        (row,) = self.report("run", "test", "--repeat", "3")["cases"]
        self.assertEqual(row["checked"], "expectation")
