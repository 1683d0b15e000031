"""The examples in the docs."""

import re
from pathlib import Path

import numpy as np
from numpy.testing import assert_array_equal

ROOT = Path(__file__).resolve().parents[2]


def test_the_manuals_example_runs(monkeypatch):
    (example,) = re.findall(
        r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL
    )
    monkeypatch.chdir(ROOT / "examples/tutorial")
    names = {}
    exec(example, names)
    assert_array_equal(names["y"], [3, 5, 7])
    # A window of ones counts the pixels under it, in each of three channels.
    assert_array_equal(names["features"][0, :, :, 0], 3 * np.outer([2, 3, 3, 2], [2, 3, 3, 2]))


def test_the_notebook_page_runs(device, monkeypatch):
    monkeypatch.setenv("CROSSKERN_BACKEND", device.info.backend)
    names = {}
    for example in re.findall(
        r"```python\n(.*?)```", (ROOT / "docs/notebooks.md").read_text(), re.DOTALL
    ):
        exec(example, names)
    assert all(each.seconds for each in names["tuning"].candidates)
    assert names["fastest"][0]["EACH"] in (1, 4, 16)
    names["test_doubles"](device)
