import numpy as np
import pytest
from numpy.testing import assert_array_equal

import crosskern as ck

PRODUCT = """#version 450
layout(local_size_x = TILE, local_size_y = TILE) in;
layout(constant_id = 0) const uint STEPS = 32;
layout(binding = 0) readonly buffer A { float a[]; };
layout(binding = 1) buffer C { float c[]; };
shared float left[TILE][TILE], right[TILE][TILE];
void main() {
  uvec2 at = gl_GlobalInvocationID.xy, own = gl_LocalInvocationID.xy;
  float sum = 0;
  for (uint k = 0; k < STEPS; k += TILE) {
    left[own.y][own.x] = a[at.y * 32 + k + own.x];
    right[own.y][own.x] = a[(k + own.y) * 32 + at.x];
    barrier();
    for (uint i = 0; i < TILE; ++i) sum += left[own.y][i] * right[i][own.x];
    barrier();
  }
  c[at.y * 32 + at.x] += sum;
}"""
A = np.random.default_rng(1).integers(-3, 4, (32, 32)).astype(np.float32)
SHADER = ck.Shader.from_source(PRODUCT, defines={"TILE": 4})


@pytest.mark.parametrize("on_device", [False, True])
def test_tune_rejects_what_is_wrong_or_refused(device, on_device, capsys):
    c = device.zeros(A.shape) if on_device else np.zeros_like(A)
    search = {"defines": {"TILE": [4, 8, 4096]}, "constants": {"STEPS": [0, 32]}}
    tuning = ck.tune(device, SHADER, ck.Threads(32, 32), **search, expected={"c": A @ A}, a=A, c=c)
    found = {(each.defines["TILE"], each.constants["STEPS"]): each for each in tuning.candidates}
    assert {key for key, each in found.items() if each.seconds} == {(4, 32), (8, 32)}
    assert tuning.best.seconds == min(found[4, 32].seconds, found[8, 32].seconds)
    assert found[4, 0].rejection.startswith(f"c[0, 0] is 0.0, not {(A @ A)[0, 0]};")
    assert "4096" in found[4096, 32].rejection or "local_size" in found[4096, 32].rejection
    assert "checked 6 of 6" in capsys.readouterr().err
    assert "2 of 6" in tuning._repr_html_()
    assert_array_equal(np.asarray(c), 0)


def test_tune_needs_a_check_that_can_fail(device):
    with pytest.raises(ck.ArgumentError, match="right before anything has run"):
        ck.tune(device, SHADER, ck.Threads(32, 32), expected={"c": A @ A}, a=A, c=A @ A)
    with pytest.raises(ck.CheckError, match="none of 1 variants"):
        ck.tune(device, SHADER, ck.Threads(32, 32), expected={"c": A}, a=A, c=0 * A)


def test_tune_refuses_a_bad_call(device):
    call = {"expected": {"c": A @ A}, "a": A, "c": 0 * A}
    for shader, more, cause in (
        (SHADER, {"defines": {"TIEL": [4, 8]}}, "mentions the define 'TIEL'"),
        (ck.Shader.from_spirv(SHADER.spirv), {"defines": {"TILE": [4, 8]}}, "no source"),
        (SHADER, {"constants": {"STPES": [0, 32]}}, "STPES"),
    ):
        with pytest.raises(ck.ArgumentError, match=cause):
            ck.tune(device, shader, ck.Threads(32, 32), **call, **more)


def test_bench_gives_intervals(device):
    timing = ck.bench(device, SHADER, ck.Threads(32, 32), a=A, c=A, seconds=0.05)
    for series in (timing.gpu, timing.wall):
        assert len(series.samples) >= 6
        assert min(series.samples) <= series.low <= series.median <= series.high
    assert timing.seconds == timing.gpu.median and "GPU" in repr(timing)
