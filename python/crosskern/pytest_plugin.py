"""Runs each test that takes the fixture `ck_device` once on every backend.

A failure that a check has found fails the test, even if the test caught it or never waited. To
expect one, clear `ck_device.findings` afterwards.
"""

import contextlib
import functools
import os
from collections.abc import Generator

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
    if "ck_device" in metafunc.fixturenames:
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
    if notes := [each.message for each in findings if not each.failure]:
        item.add_report_section("call", "crosskern", "\n".join(notes))
    return [each.message for each in findings if each.failure]


def _failing_on_findings(item: pytest.Item) -> Generator[None, None, None]:
    try:
        yield
    finally:
        failures = _take_failures(item)
    if failures:
        pytest.fail("\n".join(failures), pytrace=False)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    return (yield from _failing_on_findings(item))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_teardown(item: pytest.Item) -> Generator[None, None, None]:
    return (yield from _failing_on_findings(item))
