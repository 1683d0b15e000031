"""Runs each test that takes the fixture `ck_device` once on every backend.

A failure that a check has found fails the test, even if the test caught it or never waited. To
expect one, clear `ck_device.findings` afterwards.
"""

import contextlib
import functools
import os

import pytest

from . import _core
from ._device import Device, open_device
from ._errors import CheckError, UnsupportedError


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("crosskern")
    group.addoption(
        "--ck-backend",
        default=os.environ.get("CROSSKERN_REQUIRE") or os.environ.get("CROSSKERN_BACKEND", ""),
        help="the backends to test, such as vulkan,gl,reference; each must have a device",
    )
    group.addoption(
        "--ck-check", default="1", help="the checks to run, such as bounds,races; 0 for none"
    )
    group.addoption("--ck-validate", action="store_true", help="turn on the drivers' validation")


def _required(config: pytest.Config) -> list[str]:
    return config.getoption("--ck-backend").replace(",", " ").split()  # type: ignore[no-any-return]


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    chosen = any(
        "ck_device" in str(mark.args[0] if mark.args else mark.kwargs.get("argnames"))
        for mark in metafunc.definition.iter_markers("parametrize")
    )
    if "ck_device" in metafunc.fixturenames and not chosen:
        backends = _required(metafunc.config) or _core.apis()
        metafunc.parametrize("ck_device", backends, indirect=True, scope="session")


@functools.cache
def _has_device(backend: str) -> bool:
    with contextlib.suppress(UnsupportedError):
        return bool(_core.list_devices(backend))
    return False


@pytest.fixture(scope="session")
def ck_device(request: pytest.FixtureRequest) -> Device:
    """A device with checks on. A missing one is skipped, unless it is required or all are."""
    config = request.config
    if not hasattr(request, "param"):
        pytest.fail("ck_device must be an argument of the test or of a fixture", pytrace=False)
    if (
        not _required(config)
        and not _has_device(request.param)
        and any(map(_has_device, _core.apis()))
    ):
        pytest.skip(f"{request.param} has no device")
    return open_device(
        request.param,
        check=config.getoption("--ck-check"),
        validate=config.getoption("--ck-validate"),
    )


def _take_failures(item: pytest.Item) -> list[str]:
    device = getattr(item, "funcargs", None) and item.funcargs.get("ck_device")  # type: ignore[attr-defined]
    if not isinstance(device, Device):
        return []
    with contextlib.suppress(CheckError):
        device.wait()
    findings = list(device.findings)
    device.findings.clear()
    item.add_report_section("call", "crosskern", "\n".join(each.message for each in findings))
    return [each.message for each in findings if each.failure]


def _fail_on_findings(item: pytest.Item) -> None:
    if failures := _take_failures(item):
        pytest.fail("\n".join(failures), pytrace=False)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_makereport(item: pytest.Item, call: "pytest.CallInfo[None]") -> None:
    if call.when != "setup":
        found = pytest.CallInfo.from_call(lambda: _fail_on_findings(item), call.when)
        if found.excinfo and (
            not call.excinfo or call.excinfo.errisinstance(pytest.skip.Exception)
        ):
            call.excinfo = found.excinfo
