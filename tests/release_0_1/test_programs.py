"""The Python and the commands that the docs of release 0.1.0 show, and the files that it wrote."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import crosskern as ck

HERE = Path(__file__).parent
BIN = Path(os.environ["CROSSKERN_BIN"])


@pytest.fixture(autouse=True)
def in_a_copy_of_the_tutorial(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(shutil.copytree(HERE / "tutorial", tmp_path / "tutorial"))


def run(program: str, *arguments: str | Path, **variables: str) -> str:
    done = subprocess.run(
        [BIN / program, *arguments], env=os.environ | variables, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_first_example() -> None:
    images, weights = np.ones((1, 2, 2, 1)), np.ones((1, 1, 3, 3))

    shader = ck.Shader.from_file("saxpy.comp")
    device = ck.open_device("gl", check=True)
    y = device.run(shader, ck.Threads(3), x=[1, 2, 3], y=np.ones(3), alpha=2.0, count=3)["y"]

    both = ck.compare(shader, ck.Threads(3), x=[1, 2, 3], y=np.ones(3), alpha=2.0, count=3)
    assert both.agree, both.divergences

    features = ck.kernels.conv2d(device, images, weights, padding=1)

    assert y.tolist() == [3, 5, 7]
    assert features.ravel().tolist() == [4] * 4


def test_the_table_of_calls() -> None:
    assert {each.backend for each in ck.list_devices()} == {"vulkan", "gl"}
    device = ck.open_device("both", 0, validate=False, timeout=60, tolerance=ck.Tolerance(ulp=1))
    source = """#version 450
    layout(constant_id = 0) const float GAIN = 1.0;
    layout(binding = 0) uniform sampler2D picture;
    layout(binding = 1) uniform samplerBuffer row;
    layout(binding = 2) buffer Y { float y[]; };
    void main() { y[0] += GAIN * K * texelFetch(picture, ivec2(0), 0).r + texelFetch(row, 0).r; }"""
    shader = ck.Shader.from_source(
        source, defines={"K": 3}, include_dirs=["."], entry="main", optimize=True
    )
    y = device.zeros(1)
    commands = device.commands().dispatch(
        device.kernel(shader, {"GAIN": 2}),
        ck.Groups(1),
        picture=ck.Sampled(device.image([[1]], "r32f"), ck.Sampler("nearest")),
        row=ck.Texels(device.buffer(np.float32([10])), "r32f"),
        y=y,
    )
    y.write([100])
    device.submit(commands)
    device.submit(commands)
    device.wait()
    assert y.read().tolist() == [132]


def test_the_kernels() -> None:
    device = ck.open_device()
    assert ck.kernels.gemm(device, [[1, 2]], [[3], [4]]).item() == 11
    assert ck.kernels.pool2d(device, "max", np.arange(4).reshape(1, 2, 2, 1), 2).item() == 3
    assert ck.kernels.reduce(device, "sum", [1, 2, 3]) == 6
    assert ck.kernels.broadcast(device, "add", [1, 2], 1).tolist() == [2, 3]
    assert ck.kernels.luminance(device, np.ones((8, 8, 3)))[1] == pytest.approx(1, rel=1e-3)
    assert not ck.kernels.ssdo_masks(device, np.ones((4, 4))).any()


def test_the_errors() -> None:
    device, shader = ck.open_device(check=True), ck.Shader.from_file("saxpy.comp")
    with pytest.raises(ck.ArgumentError):
        device.run(shader, ck.Threads(1), x=[1], y=[1], alpha=2, count=-1)
    with pytest.raises(ck.ShaderError):
        ck.Shader.from_source("not a shader")
    with pytest.raises(ck.FileError):
        ck.Shader.from_file("absent.comp")
    with pytest.raises(ck.UnsupportedError):
        ck.open_device(device="no such device")
    with pytest.raises(ck.CheckError) as raised:
        device.run(shader, ck.Threads(2), x=[1], y=[1], alpha=2, count=2)
    assert raised.value.code == "check_failed"
    assert list(raised.value.findings) == device.findings
    assert issubclass(ck.DeviceError, ck.Error)


def test_the_tutorial() -> None:
    assert run("release_0_1_saxpy") == "vulkan: 12 24 36\n"
    assert run("release_0_1_saxpy", CROSSKERN_BACKEND="gl") == "gl: 12 24 36\n"
    assert run("release_0_1_saxpy", CROSSKERN_BACKEND="both", CROSSKERN_CHECK="1").endswith("36\n")
    run("crosskern", "run", "saxpy.toml", "--check")
    run("crosskern", "bench", "saxpy.toml", "--time", "0.05", "--html", "saxpy.html")
    timings = run("release_0_1_benchmark", "--benchmark_min_time=0.01")
    assert "saxpy/vulkan" in timings and "saxpy/gl" in timings and "ERROR" not in timings
    assert run(sys.executable, "saxpy.py") == "agree [12. 24. 36.]\n"


def test_a_starter_case_runs() -> None:
    Path("start.toml").write_text(run("crosskern", "inspect", "--case", "saxpy.comp"))
    run("crosskern", "run", "start.toml", "--check")


def test_the_table_of_known_failures_still_excuses_its_cases() -> None:
    Path("ldexp").mkdir()
    shutil.copy("saxpy.comp", "ldexp")
    Path("ldexp/f32_i8vec2.toml").write_text(Path("saxpy.toml").read_text().replace("36", "37"))
    table = HERE / "stored/known_failures.toml"
    run("crosskern", "run", ".", "--backend", "vulkan", "--known-failures", table)


def test_the_capture_gives_what_its_program_got() -> None:
    run("crosskern", "run", HERE / "stored/capture", "--out", "out")
    for backend in ("vulkan", "gl"):
        assert np.load(f"out/{backend}/sums.npy").tolist() == [4243, 6287]
        assert np.load(f"out/{backend}/items.npy").view(np.uint32).ravel()[3::4].tolist() == [6, 10]


def test_a_program_holds_no_folder_of_its_shaders() -> None:
    program = (BIN / "release_0_1_saxpy").read_bytes()
    assert b"saxpy.comp" in program and b"/saxpy.comp" not in program
