"""No output replaces an input, stands in for a newer result, or shows a file that was not used."""

from harness import PASSING, CliTest, case, read_npy


class Inputs(CliTest):
    def test_reports_refuse_every_file_that_a_case_names(self) -> None:
        files = {
            "y.bin": "\1\0\0\0" * 4,
            "scale.cs": '#version 450\n#include "outer.h"\nvoid main() {}\n',
            "lib/outer.h": '#include /* "a" */ \\\n "inner.html"\n',
            "lib/inner.html": "// Nothing.\n",
        }
        for name, text in files.items():
            self.write(name, text)
        text = case("v[i] = 1u;", expect='file = "y.bin"')
        text += '[[steps]]\nshader = "scale.cs"\ninclude_dirs = ["lib"]\ngroups = [1]\n'
        self.write("a.toml", text)
        self.call("run", "a.toml")
        self.write("broken.toml", text + "[[")
        (self.folder / "link").symlink_to("y.bin")
        for source in ("a.toml", "broken.toml"):
            for name in (*files, "link"):
                done = self.call("run", source, "--html", name, status="invalid")
                self.assertIn("is an input", done.stderr)
        self.assertEqual({name: (self.folder / name).read_text() for name in files}, files)
        self.call("run", "a.toml", "--html", "r", "--junit", "./r", status="invalid")

    def test_out_never_replaces_an_expectation(self) -> None:
        self.call("run", self.write("a.toml", PASSING), "--out", "out")
        self.write("a.toml", case("v[i] = 0u;", expect='file = "out/gl/v.npy"'))
        done = self.call("run", "a.toml", "--out", "out", status="invalid")
        self.assertIn("out/gl/v.npy", done.stderr)
        self.assertEqual(read_npy(self.folder / "out/gl/v.npy")[1], [2, 4, 6, 8])

    def test_out_removes_its_own_stale_results_only(self) -> None:
        self.call("run", self.write("a.toml", PASSING), "--out", "out")
        self.write("out/gl/mine.npy", "kept")
        self.call("run", self.write("a.toml", "[["), "--out", "out", status="invalid")
        self.assertEqual([path.name for path in self.folder.glob("out/*/*")], ["mine.npy"])

    def test_long_names_stay_apart(self) -> None:
        name = "N" * 300
        self.write("a.toml", case("v[i] = 1u;", f'count = "{name}"'))
        self.call("run", "a.toml", "--sweep", name + "=4,5", "--out", "out")
        shapes = sorted(read_npy(path)[0] for path in self.folder.glob("out/*/gl/v.npy"))
        self.assertEqual(shapes, [(4,), (5,)])

    def test_only_compiled_files_are_quoted(self) -> None:
        self.write("private.txt", "one\nnot for a report\n")
        self.write("check.h", "crosskern_assert(i == 99u);\n")
        self.write(
            "a.toml", case('\n#include "check.h"\n#line 2 "private.txt"\ncrosskern_assert(false);')
        )
        for _ in ("compiled", "from the cache"):
            cell = self.report("run", "a.toml", status="wrong")["cases"][0]["backends"][0]
            quoted = {line["text"] for f in cell["findings"] for line in f.get("source", [])}
            self.assertEqual(quoted, {"crosskern_assert(i == 99u);"})
