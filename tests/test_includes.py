"""The check of includes must fail when one points the wrong way, however it is spelled."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent


@pytest.mark.parametrize(
    ("file", "header", "status"),
    [
        ("api/src/execute/a.cpp", '"record/step.hpp"', 0),
        ("api/src/record/a.cpp", '"execute/queue.hpp"', 1),
        ("api/src/frontend/repairs/a.hpp", '"../../program/reflect.hpp"', 1),
        ("api/src/a.cpp", "<vector>", 1),
        ("api/spirv/a.cpp", '"src/record/step.hpp"', 1),
        ("api/src/layers/a.cpp", "<vulkan/vulkan.h>", 1),
        ("backend_gl/a.cpp", '"src/execute/queue.hpp"', 1),
        ("backend_vulkan/a.cpp", '"../api/src/record/step.hpp"', 1),
        ("backend_vulkan/a.cpp", '"backend/contract.hpp"', 0),
        ("examples/a.cpp", '"support/file.hpp"', 1),
        ("examples/a.cpp", "<crosskern/device.hpp>", 0),
    ],
)
def test_a_planted_include(tmp_path, file, header, status):
    shutil.copytree(ROOT / "api", tmp_path / "api")
    (tmp_path / file).parent.mkdir(exist_ok=True)
    (tmp_path / file).write_text(f"#include {header}\n")
    done = subprocess.run(
        [sys.executable, ROOT / "scripts/check_includes.py", tmp_path],
        capture_output=True,
        text=True,
    )
    assert (done.returncode, file in done.stderr) == (status, status == 1), done.stderr
