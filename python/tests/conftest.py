import os

import pytest

import crosskern as ck

pytest_plugins = ["pytester"]


@pytest.fixture(scope="session", params=["vulkan", "gl"])
def device(request):
    return ck.open_device(request.param, validate=os.environ.get("CROSSKERN_VALIDATE") != "0")
