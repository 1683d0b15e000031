"""`run`: statuses, messages, outputs and the flags for CI."""

import json
import os
import pty
import signal
import subprocess
import time
import xml.etree.ElementTree as ET
from pathlib import Path

from harness import (
    BACKENDS,
    ENDLESS,
    HERE,
    PASSING,
    PROGRAM,
    WRONG,
    CliTest,
    case,
    read_npy,
    read_png,
)

TOO_LARGE = case("v[0] = 1u;", step="groups = [1, 70000]")


def children(pid):
    return [int(c) for c in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


class Statuses(CliTest):
    def test_a_pass_has_the_documented_keys(self):
        report = self.report("run", self.write("a.toml", PASSING))
        self.assertEqual(report["format"], 1)
        (row,) = report["cases"]
        self.assertEqual(
            (row["file"], row["status"], row["checked"]), ("a.toml", "pass", "expectation")
        )
        for cell, backend in zip(row["backends"], BACKENDS, strict=True):
            self.assertEqual(
                (cell["backend"], cell["status"], cell["message"]), (backend, "pass", "")
            )
            self.assertIn("Mesa", cell["driver"])
            self.assertIn("llvmpipe", cell["device"])

    def test_what_was_checked_is_said(self):
        text = case("v[i] += 1u;")
        self.assertEqual(self.run_one(text)["checked"], "agreement")
        self.assertEqual(self.run_one(text, "--backend", "gl")["checked"], "reference")
        alone = self.run_one(text, "--backend", "gl", "--reference-budget", "0", status="unchecked")
        self.assertEqual(alone["checked"], "nothing")
        self.assertEqual(
            self.run_one(case("v[i] += 1u;", expect="compare = false"))["checked"], "nothing"
        )

    def test_tolerances(self):
        def near(expect):
            return case("v[i] += 0.0;", "values = [1, 100, nan, inf]", expect, kind="f32")

        both = "\nabs = 0.5\nrel = 0.01"
        off = "values = [1.0000002, 100, nan, inf]\n"
        self.check_all({
            "exact.toml": (near(off), "wrong", "exact.toml:18: v[0] is 1", "2 ULP apart"),
            "one_ulp.toml": (near(off + "ulp = 1"), "wrong", "within 1 ULP"),
            "two_ulp.toml": (near(off + "ulp = 2"), "pass"),
            "any_one.toml": (near("values = [1.4, 101, nan, inf]" + both), "pass"),
            "neither.toml": (near("values = [1.6, 101, nan, inf]" + both), "wrong", "1 of 4"),
            "nan.toml": (near("values = [1, 100, 0, inf]\nabs = 1e30"), "wrong", "v[2] is nan"),
            "step.toml": (case("v[i] = i;", step="expect.v.fill = 0"), "wrong", ":17:", "3 of 4"),
        })  # fmt: skip

    def test_bad_input_names_the_line_and_the_cause(self):
        def edit(old, new):
            return PASSING.replace(old, new)

        self.check_all({
            "key.toml": (edit("groups", "gruops"), "invalid", "key.toml:16:", "mean 'groups'"),
            "name.toml": (edit('B = "v"', 'B = "w"'), "invalid", "name.toml:15:", "'w'"),
            "block.toml": (edit('B = "v"', 'Bb = "v"'), "invalid", "block.toml:5:", "Bb"),
            "syntax.toml": (edit("[1, 2,", "[1 2,"), "invalid", "syntax.toml:4:"),
            "glsl.toml": (edit("*= 2u", "*= two"), "invalid", "glsl.toml:12", "two"),
            "range.toml": (edit("[1, 2,", "[-1, 2,"), "invalid", "range.toml:4:", "-1", "u32"),
            "length.toml": (edit("6, 8]", "6]"), "invalid", "length.toml:19:", "3 numbers"),
            "file.toml": (case("", 'file = "no.npy"'), "invalid", "file.toml:4:", "no.npy"),
            "both.toml": (case("", "values = [1]\nfill = 2"), "invalid", "'values' and 'fill'"),
            "format.toml": ("format = 2" + PASSING, "invalid", "format.toml:1:", "format 2"),
            "empty.toml": ("", "invalid", "empty.toml:1:", "[[steps]]"),
            "unused.toml": (case("", step='replace = { "$x" = "1" }'), "invalid", "$x"),
            "groups.toml": (TOO_LARGE, "unsupported", "70000", "65535"),
        })  # fmt: skip

    def test_nothing_in_a_case_is_dropped_in_silence(self):
        spirv = f"[[steps]]\nshader = '{HERE}/stored/capture-1/capture_data/good.spv'\n"
        backwards = 'random = { min = "0x7000000000000001", max = "0x7000000000000000" }'
        wide = case("", "count = 2\n" + backwards).replace("u32", "u64")
        self.check_all({
            "a.toml": (PASSING.replace("B =", 'v = "v", B ='), "invalid", "a.toml:5:", "both bind"),
            "b.toml": (spirv + "defines.A = 1\ngroups = [1]", "invalid", "b.toml:2:", "macros"),
            "c.toml": (wide, "invalid", "c.toml:5:", "in order"),
            "d.toml": (case("", step="entry = 'other'"), "invalid", "d.toml:7:", "entry point"),
        })  # fmt: skip

    def test_the_exit_status_is_the_gravest(self):
        self.write("unsupported.toml", TOO_LARGE)
        self.write("pass.toml", PASSING)
        self.write("wrong.toml", WRONG)
        self.call("run", "pass.toml", "unsupported.toml", status="unsupported")
        self.call("run", "pass.toml", "unsupported.toml", "--allow-unsupported")
        self.call("run", "unsupported.toml", "--allow-unsupported", status="unsupported")
        self.call("run", ".", status="wrong")
        self.assertIn(
            "missing.toml", self.call("run", ".", "missing.toml", status="invalid").stderr
        )

    def test_bad_arguments(self):
        self.write("a.toml", PASSING)
        for flags in ("--backend metal", "--timeout 0", "--timeout nan", "--jobs 0",
                      "--shard 3/2", "--filter zzz", "--sweep N", "--html a.toml",
                      "--junit a.comp", "--html r --junit r"):  # fmt: skip
            with self.subTest(flags):
                self.assertTrue(self.call("run", "a.toml", *flags.split(), status="invalid").stderr)
        self.assertEqual((self.folder / "a.toml").read_text(), PASSING)
        self.call(status="invalid")
        self.assertIn("empty", self.call("run", "a.toml", "--out", "", status="invalid").stderr)
        shader = self.write("a.comp", "void main() {}")
        self.call("inspect", shader, "--case", "--json", status="invalid")

    def test_one_api_is_enough_unless_the_other_is_asked_for(self):
        self.write("a.toml", PASSING)
        env = {"VK_ICD_FILENAMES": "/none", "VK_DRIVER_FILES": "/none", "CROSSKERN_REQUIRE": ""}
        (row,) = self.report("run", "a.toml", env=env)["cases"]
        self.assertEqual([cell["backend"] for cell in row["backends"]], ["gl"])
        self.call("run", "a.toml", "--backend", "vulkan", env=env, status="unsupported")
        self.call("run", "a.toml", "--device", "no such card", env=env, status="unsupported")
        self.assertEqual([d["backend"] for d in self.report("devices", env=env)["devices"]], ["gl"])
        for names, status in [("gl", "pass"), ("gl, vulkan", "unsupported"), ("vk,gl", "invalid")]:
            self.call("run", "a.toml", env=env | {"CROSSKERN_REQUIRE": names}, status=status)

    def test_the_device_variable_acts_as_the_flag(self):
        self.write("a.toml", PASSING)

        def backends(device, *flags, status="pass"):
            env = {"CROSSKERN_DEVICE": device, "CROSSKERN_REQUIRE": ""}
            (row,) = self.report("run", "a.toml", *flags, env=env, status=status)["cases"]
            return [cell["backend"] for cell in row["backends"]]

        self.assertEqual(backends("gl:0"), ["gl"])
        self.assertEqual(backends("gl:7", status="unsupported"), ["gl"])
        self.assertEqual(backends("gl:7", "--device", "gl:0"), ["gl"])
        self.assertEqual(backends("gl:7", "--backend", "vulkan"), ["vulkan"])
        for device in ("7", "gl:7"):
            env = {"CROSSKERN_DEVICE": device, "CROSSKERN_REQUIRE": ""}
            self.call("run", "a.toml", env=env, status="unsupported")
            self.call("devices", env=env, status="unsupported")
        env = {"CROSSKERN_DEVICE": "gl:0", "CROSSKERN_BACKEND": "vulkan"}
        refusal = self.call("run", "a.toml", env=env, status="invalid").stderr
        self.assertIn("CROSSKERN_DEVICE gl:0 is not of backend vulkan", refusal)

    def test_known_failures(self):
        table = (
            '[[failures]]\ncases = ["a.toml"]\ndriver = "{}"\nstatus = "wrong"\nreason = "why"\n'
        )
        flags = ["--known-failures", self.write("known", table.format("Mesa"))]
        self.assertIn("wrong (known)", self.call("run", self.write("a.toml", WRONG), *flags).stdout)
        self.assertIn(
            "known:1", self.run_one(PASSING, *flags, status="wrong")["backends"][0]["message"]
        )
        self.write("known", table.format("another driver"))
        self.run_one(WRONG, *flags, status="wrong")
        self.write("known", table.format("Mesa").replace("a.toml", ""))
        self.assertIn("is empty", self.call("run", "a.toml", *flags, status="invalid").stderr)


class Outputs(CliTest):
    IMAGE = """
        [images."../up"]
        format = "rgba8"
        size = [2, 1]
        values = [1, 2, 3, 4, 5, 6, 7, 255]
        [[steps]]
        fill = { target = "../up", value = [9, 8, 7, 255] }
    """

    def test_results_are_written_for_each_backend(self):
        self.call("run", self.write("a.toml", PASSING), "--out", "out")
        self.call("run", self.write("b.toml", self.IMAGE), "--out", "out")
        for backend in BACKENDS:
            folder = self.folder / "out" / backend
            self.assertEqual(read_npy(folder / "v.npy"), ((4,), [2, 4, 6, 8]))
            self.assertEqual(read_npy(folder / "%2E.%2Fup.npy"), ((1, 2, 4), [9, 8, 7, 255] * 2))
            self.assertEqual(read_png(folder / "%2E.%2Fup.png"), [[(9, 8, 7, 255)] * 2])

    def test_several_cases_do_not_overwrite_each_other(self):
        self.write("x/a.toml", PASSING)
        self.write("y/a.toml", case("v[i] = 0u;", expect="fill = 0"))
        self.call("run", "x", "y", "--out", "out", "--backend", "gl")
        self.assertEqual(read_npy(self.folder / "out/a/gl/v.npy")[1], [2, 4, 6, 8])
        self.assertEqual(read_npy(self.folder / "out/a-2/gl/v.npy")[1], [0, 0, 0, 0])

    def test_a_failed_output_loses_no_other(self):
        self.write("a.toml", PASSING)
        done = self.call(
            "run", "a.toml", "--junit", "/dev/full", "--html", "r.html", status="invalid"
        )
        self.assertIn("/dev/full", done.stderr)
        self.assertIn("1 pass", done.stdout)
        self.assertTrue((self.folder / "r.html").read_text().endswith("</html>\n"))

    def test_junit_keeps_odd_names_as_text(self):
        self.write('<a & "b">\x1b.toml', WRONG)
        self.write("c.toml", PASSING)
        self.write("d.toml", TOO_LARGE)
        done = self.call("run", ".", "--junit", "r.xml", status="wrong")
        self.assertNotIn("\x1b", done.stdout)
        root = ET.parse(self.folder / "r.xml").getroot()
        self.assertEqual([root.get(k) for k in ("tests", "failures", "skipped")], ["6", "2", None])
        self.assertEqual(root.find("testsuite").get("skipped"), "1")
        first = root.find("testsuite/testcase")
        self.assertEqual(first.get("name"), './<a & "b">\\x1b.toml')
        self.assertIn("v[2] is 6, expected 7", first.find("failure").text)

    def test_filter_list_and_shards(self):
        names = [self.write(f"{c}.toml", WRONG if c == "d" else PASSING) for c in "abcde"]
        listed = self.call("run", *names, "--list", "--filter", "b*l", "--filter", "e.").stdout
        self.assertEqual(listed.split(), ["b.toml", "e.toml"])
        for part, status in (("1", "pass"), ("2", "wrong")):
            done = self.call("run", *names, "--shard", part + "/2", "--json", status=status)
            self.write(part + ".json", done.stdout)
        joined = self.report("compare", "2.json", "1.json", status="wrong")
        self.assertEqual([row["file"] for row in joined["cases"]], names)
        self.assertEqual(len(joined["devices"]), 2)
        self.assertIn("1 of 2 shards", self.call("compare", "1.json", status="invalid").stdout)

    def test_tables_fit_and_colour_is_for_terminals(self):
        name = self.write("a rather long folder/" * 4 + "wrong.toml", WRONG)
        text = self.call("run", name, env={"COLUMNS": "40"}, status="wrong").stdout
        self.assertLessEqual(max(map(len, text.splitlines())), 40)
        self.assertNotIn("\x1b", text)
        for no_colour in ("", "1"):
            ours, theirs = pty.openpty()
            options = self.options({"TERM": "xterm", "NO_COLOR": no_colour})
            subprocess.run([PROGRAM, "run", name], stdout=theirs, check=False, **options)
            self.assertEqual(b"\x1b[" in os.read(ours, 65536), not no_colour)
            os.close(ours)
            os.close(theirs)


class Processes(CliTest):
    def start(self):
        """Returns once the first case is done and the second is on its way."""
        names = [self.write("a.toml", PASSING), self.write("b.toml", ENDLESS), "a.toml"]
        command = [
            PROGRAM,
            "run",
            *names,
            "--json",
            "--jobs",
            "1",
            "--backend",
            "gl",
            "--out",
            "out",
        ]
        process = subprocess.Popen(command, stdout=subprocess.PIPE, **self.options())
        self.addCleanup(process.communicate)
        self.addCleanup(process.kill)
        while not (self.folder / "out/a/gl/v.npy").exists():
            self.assertIsNone(process.poll())
            time.sleep(0.05)
        time.sleep(1)
        return process

    def test_a_hang_is_a_result_and_the_run_goes_on(self):
        self.check_all({
            "hang.toml": ("timeout = 1" + ENDLESS, "crashed", "timed out after 1 s"),
            "after.toml": (PASSING, "pass"),
        }, "--jobs", "1")  # fmt: skip

    def test_a_crash_is_a_result_and_the_run_goes_on(self):
        process = self.start()
        os.kill(children(process.pid)[0], signal.SIGSEGV)
        rows = json.loads(process.stdout.read())["cases"]
        self.assertEqual([row["status"] for row in rows], ["pass", "crashed", "pass"])
        self.assertIn("signal 11", rows[1]["backends"][0]["message"])
        self.assertEqual(process.wait(), 4)

    def test_ctrl_c_keeps_the_results_so_far(self):
        process = self.start()
        process.send_signal(signal.SIGINT)
        report = json.loads(process.stdout.read())
        self.assertEqual([row["status"] for row in report["cases"]], ["pass"])
        self.assertTrue(report["interrupted"])
        self.assertEqual(process.wait(), 130)

    def test_a_stop_that_comes_as_several_signals_keeps_the_report(self) -> None:
        process = self.start()
        for _ in range(20):
            process.send_signal(signal.SIGTERM)
            time.sleep(0.001)
        self.assertTrue(json.loads(process.stdout.read())["interrupted"])
        self.assertEqual(process.wait(), 143)

    def test_no_child_outlives_a_kill(self):
        process = self.start()
        (worker,) = children(process.pid)
        process.kill()
        deadline = time.monotonic() + 30
        while running(worker) and time.monotonic() < deadline:
            time.sleep(0.05)
        self.assertFalse(running(worker))
