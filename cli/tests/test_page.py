"""The --html page, in a real browser."""

import json
import os
import re
import shutil
import unittest

from browser import Browser
from harness import DISAGREEING_IMAGE, HERE, OUT_OF_RANGE, PASSING, CliTest

VISIBLE = "[...cases.tBodies].filter(b => b.offsetHeight).map(b => b.rows[0].cells[0].textContent)"


# Texel (x, y) of layer z gets (x + level / 4, y, z, 1), and the expectation has one wrong number.
LEVELS = """
[images.stack]
format = "rgba16f"
size = [4, 2]
levels = 2
layers = 2
[[steps]]
source = '''
#version 450
layout(local_size_x = 1) in;
layout(rgba16f, binding = 0) writeonly uniform image2DArray large;
layout(rgba16f, binding = 1) writeonly uniform image2DArray small;
void main() {
  ivec3 p = ivec3(gl_GlobalInvocationID);
  imageStore(large, p, vec4(p, 1));
  if (p.x < 2 && p.y < 1) imageStore(small, p, vec4(p, 1) + vec4(0.25, 0, 0, 0));
}
'''
bind = { large = { image = "stack", level = 0 }, small = { image = "stack", level = 1 } }
groups = [4, 2, 2]
[expect.stack]
values = %s
"""


def luminance(colour):
    red, green, blue = ((int(c) / 255) ** 2.2 for c in re.findall(r"\d+", colour)[:3])
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue


class Page(CliTest):
    @classmethod
    def setUpClass(cls):
        if not shutil.which("chromium") and not os.environ.get("CI"):
            raise unittest.SkipTest("chromium is not installed")
        cls.browser = Browser("chromium")
        cls.addClassCleanup(cls.browser.close)

    def show(self, *arguments, status="pass"):
        self.call(*arguments, "--html", "page.html", status=status)
        self.browser.open(self.folder / "page.html")

    def tearDown(self):
        urls = [event["request"]["url"] for event in self.browser.seen("Network.requestWillBeSent")]
        self.assertEqual(
            [url for url in urls if not url.startswith("data:")],
            [(self.folder / "page.html").as_uri()],
        )
        for trouble in ("Runtime.exceptionThrown", "Log.entryAdded"):
            self.assertEqual(self.browser.seen(trouble), [])

    def test_findings_stand_beside_their_source_and_stay_text(self):
        name = self.write("<img src=x>\"'&amp;.toml", OUT_OF_RANGE)
        self.show("run", self.write("a.toml", PASSING), name, "--check", status="wrong")
        self.assertEqual(self.browser.value(VISIBLE), [name, "a.toml"])
        source = self.browser.value("document.querySelector('.finding .source').innerText")
        self.assertEqual(source.strip(), "12v[i + 2u] = 7u; // </pre><img src=x onerror=alert(1)>")
        self.assertEqual(self.browser.value("document.images.length"), 0)
        self.browser.value("document.querySelector('button').click()")
        self.assertEqual(self.browser.value("document.querySelector('.finding').offsetHeight"), 0)

        for scheme in ("light", "dark"):
            self.browser.open(self.folder / "page.html", scheme, width=400)
            page = luminance(self.browser.value("getComputedStyle(document.body).backgroundColor"))
            self.assertEqual(page < 0.5, scheme == "dark")
            for selector in ("h1", ".pass", ".wrong", ".about"):
                ink = luminance(
                    self.browser.value(
                        f"getComputedStyle(document.querySelector('{selector}')).color"
                    )
                )
                self.assertGreater((max(ink, page) + 0.05) / (min(ink, page) + 0.05), 4.5)
            self.assertLessEqual(self.browser.value("document.documentElement.scrollWidth"), 400)

    def test_result_and_difference_images(self):
        self.show("run", self.write("a.toml", DISAGREEING_IMAGE), status="wrong")
        sizes = self.browser.value(
            "[...document.images].map(i => [i.naturalWidth, i.naturalHeight])"
        )
        self.assertEqual(sizes, [[4, 3]] * 4)

    def choose(self, control, value):
        self.browser.value(
            f"view.{control}.value = {value!r};"
            f"view.{control}.dispatchEvent(new Event('input', {{bubbles: true}}))"
        )

    def pixels(self, x, y):
        return self.browser.value(
            "[...panes.querySelectorAll('canvas')].map(canvas => "
            f"[...canvas.getContext('2d').getImageData({x}, {y}, 1, 1).data.slice(0, 3)])"
        )

    def test_the_viewer_shows_levels_layers_and_values(self):
        texels = [
            [x + level / 4, y, z, 1]
            for level in (0, 1)
            for z in (0, 1)
            for y in range(2 >> level)
            for x in range(4 >> level)
        ]
        texels[-1][1] = 0.5
        case = self.write("a.toml", LEVELS % [number for texel in texels for number in texel])
        self.show("run", case, status="wrong")
        self.browser.value(
            "new Promise(done => { new MutationObserver(() => done()).observe(panes, "
            "{childList: true}); document.querySelector('.inspect').click() })"
        )
        captions = "[...panes.querySelectorAll('figcaption')].map(c => c.textContent)"
        self.assertEqual(
            self.browser.value(captions), ["vulkan", "expected", "gl", "difference: in 0 texels"]
        )
        self.assertEqual(self.pixels(3, 1), [[191, 64, 0]] * 3 + [[0, 0, 0]])

        self.choose("level", "1: 2 x 1")
        self.choose("layer", "layer 1")
        self.choose("exposure", "0")
        self.choose("channel", "G")
        self.assertEqual(self.browser.value(captions)[3], "difference: in 1 texel, by at most 0.5")
        self.assertEqual(self.pixels(1, 0), [[0] * 3, [128] * 3, [0] * 3, [255] * 3])

        self.choose("zoom", "5")
        box = self.browser.value("panes.querySelector('canvas').getBoundingClientRect().toJSON()")
        self.assertEqual((box["width"], box["height"]), (128, 64))
        self.browser.send(
            "Input.dispatchMouseEvent", type="mouseMoved", x=box["x"] + 100, y=box["y"] + 10
        )
        self.assertEqual(
            self.browser.value("[...values.rows].map(r => [...r.cells].map(c => c.textContent))"),
            [
                ["x 1, y 0", "R", "G", "B", "A"],
                ["vulkan", "1.25", "0", "1", "1"],
                ["expected", "1.25", "0.5", "1", "1"],
                ["gl", "1.25", "0", "1", "1"],
                ["difference", "0", "0.5", "0", "0"],
            ],
        )

    def test_two_thousand_rows_with_failures_first_and_a_filter(self):
        report = json.loads((HERE / "stored/run-1.json").read_text())
        good, bad = report["cases"]
        report["cases"] = [
            (bad if i == 1500 else good) | {"file": f"case {i}."} for i in range(2000)
        ]
        self.show("compare", self.write("many.json", json.dumps(report)), status="wrong")
        self.assertEqual(self.browser.value(VISIBLE)[:2], ["case 1500.", "case 0."])
        self.browser.value("filter.focus()")
        self.browser.send("Input.insertText", text="CASE 500.")
        self.assertEqual(self.browser.value(VISIBLE), ["case 1500.", "case 500."])
        self.browser.value(
            "statusFilter.value = 'pass'; statusFilter.dispatchEvent(new Event('change'))"
        )
        self.assertEqual(self.browser.value(VISIBLE), ["case 500."])
        self.assertEqual(self.browser.value("shown.textContent"), "1 of 2000 shown")

    def test_ratios_and_sweeps_are_drawn(self):
        text = PASSING.replace("groups", "defines = { X = 0 }\ngroups")
        self.show("bench", self.write("a.toml", text), "--sweep", "X=1,2,3", "--time", "0.02")
        counts = [
            self.browser.value(
                f"[...document.querySelectorAll('{s}')].filter(e => e.getBBox().width).length"
            )
            for s in (".ratio .series", ".sweep .series", ".sweep .ring")
        ]
        # Each of three variants has a ratio between the APIs, and two have one on each API too.
        self.assertEqual(counts, [7, 6, 2])
