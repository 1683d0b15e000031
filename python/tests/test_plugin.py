TESTS = """
import contextlib
import pytest
import crosskern as ck

shader = ck.Shader.from_source('''#version 450
layout(binding = 0) buffer X { float x[]; };
void main() { x[gl_WorkGroupID.x] = 1; }''')

def test_caught(ck_device):
    with contextlib.suppress(Exception):
        ck_device.run(shader, ck.Groups(2), x=[0])

def test_never_waited(ck_device):
    kernel, x = ck_device.kernel(shader), ck_device.zeros(1)
    ck_device.submit(ck_device.commands().dispatch(kernel, ck.Groups(2), x=x))

@pytest.mark.parametrize("ck_device", ["gl"], indirect=True)
def test_skipped_afterwards(ck_device):
    test_caught(ck_device)
    pytest.skip()

def test_right(ck_device):
    ck_device.run(shader, ck.Groups(2), x=[0, 0])

def test_expected(ck_device):
    test_caught(ck_device)
    assert ck_device.findings[0].line == 3
    ck_device.findings.clear()
"""


def run(pytester, *options):
    pytester.makepyfile(TESTS)
    return pytester.runpytest_subprocess("-p", "crosskern.pytest_plugin", *options)


def test_findings_fail_their_own_test_on_each_backend(pytester):
    result = run(pytester, "--ck-backend", "vulkan,gl")
    result.assert_outcomes(passed=4, failed=5)
    result.stdout.fnmatch_lines(["*:3: out-of-range*", "FAILED*test_never_waited?gl?*"])


def test_a_run_without_a_device_fails(pytester, monkeypatch):
    monkeypatch.delenv("CROSSKERN_REQUIRE", raising=False)
    for name in ("VK_ICD_FILENAMES", "VK_DRIVER_FILES"):
        monkeypatch.setenv(name, "none.json")
    run(pytester, "-k", "right").assert_outcomes(passed=1, skipped=1)
    run(pytester, "-k", "right", "--ck-backend", "vulkan").assert_outcomes(errors=1)
    monkeypatch.setenv("__EGL_VENDOR_LIBRARY_FILENAMES", "none.json")
    run(pytester, "-k", "right").assert_outcomes(errors=2)
