"""Memory that other libraries share. The tests with CUDA need PyTorch and an NVIDIA GPU."""

import gc

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import crosskern as ck

STEP = ck.Shader.from_source("""#version 450
layout(local_size_x = 64) in;
layout(binding = 0) buffer X { int x[]; };
void main() { x[gl_GlobalInvocationID.x] = (3 * x[gl_GlobalInvocationID.x] + 1) % 1009; }""")


class Tensor:
    """Another library's, of which only DLPack is known."""

    def __init__(self, array, device=(1, 0)):
        self.__dlpack__, self.dtype = array.__dlpack__, array.dtype
        self.__dlpack_device__ = lambda: device


def test_a_mapped_buffer_is_shared_both_ways(device):
    view = np.asarray(device.zeros((2, 64), np.int32, mapped=True))
    gc.collect()
    view[:] = 5
    assert device.run(STEP, ck.Threads(64), x=Tensor(view[1])) == {}
    assert_array_equal(view[:, 0], [5, 16])
    again = device.from_dlpack(Tensor(view[1]))
    assert np.shares_memory(np.from_dlpack(again), view[1])


def test_a_copy_is_never_silent(device):
    foreign = np.ones(64, np.int32)
    with pytest.raises(ck.ArgumentError, match="without a copy"):
        device.from_dlpack(Tensor(foreign))
    copied = device.from_dlpack(Tensor(foreign), copy=True)
    assert_array_equal(copied.read(), foreign)
    with pytest.raises(BufferError, match="without a copy"):
        np.from_dlpack(copied)
    assert_array_equal(device.run(STEP, ck.Threads(64), x=Tensor(foreign))["x"], 4)


def test_a_tensor_of_the_wrong_type_layout_or_device_is_refused(device):
    floats = np.asarray(device.zeros(128, mapped=True))
    for tensor, cause in (
        (Tensor(floats), "float32 does not fit"),
        (Tensor(floats.view(np.int32)[::2]), "contiguous"),
        (Tensor(floats.view(np.complex64)), "holds complex64"),
        (Tensor(np.ones(64, np.int32), (2, 0)), "shareable=True"),
    ):
        with pytest.raises(ck.ArgumentError, match=cause):
            device.run(STEP, ck.Threads(64), x=tensor)


@pytest.fixture
def torch():
    torch = pytest.importorskip("torch")
    if not torch.cuda.is_available():
        pytest.skip("needs CUDA")
    return torch


@pytest.mark.parametrize("backend", ["vulkan", "gl"])
def test_pytorch_and_a_kernel_take_turns(torch, backend):
    vulkan = ck.open_device("vulkan")
    count = 1 << 20
    buffer = vulkan.zeros(count, np.int32, shareable=True)
    tensor = torch.from_dlpack(buffer)
    device = vulkan if backend == "vulkan" else ck.open_device("gl")
    argument = tensor if backend == "vulkan" else device.import_buffer(buffer)
    commands = device.commands().dispatch(device.kernel(STEP), ck.Threads(count), x=argument)
    del buffer
    with torch.cuda.stream(torch.cuda.Stream()):
        source = torch.arange(count, dtype=torch.int32, device="cuda")
        wrong = torch.zeros((), dtype=torch.int64, device="cuda")
        for turn in range(1000):
            torch.add(source, turn, out=tensor)
            device.submit(commands)
            wrong += (tensor != (3 * (source + turn) + 1) % 1009).sum()
        assert wrong.item() == 0


def test_pytorchs_own_tensor_is_copied_on_request(torch):
    device = ck.open_device("vulkan")
    tensor = torch.arange(64, dtype=torch.int32, device="cuda")
    with pytest.raises(ck.ArgumentError, match="without a copy"):
        device.run(STEP, ck.Threads(64), x=tensor)
    assert_array_equal(device.from_dlpack(tensor, copy=True).read(), np.arange(64))
