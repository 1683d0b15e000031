"""Buffer addresses and bfloat16."""

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import crosskern as ck

DOUBLE = ck.Shader.from_source("""#version 450
#extension GL_EXT_buffer_reference : require
layout(buffer_reference, buffer_reference_align = 4) buffer Floats { float v[]; };
layout(push_constant) uniform P { Floats x; Floats y; };
void main() { y.v[gl_WorkGroupID.x] = 2 * x.v[gl_WorkGroupID.x]; }""")


def test_a_buffer_or_its_address_is_a_parameter(device):
    x, y = device.buffer(np.float32([1, 2, 3, 4])), device.zeros(3, np.float32)
    device.run(DOUBLE, ck.Groups(3), x=x.address + 4, y=y)
    assert_array_equal(y.read(), [4, 6, 8])
    other = ck.open_device("reference").buffer(np.float32([1, 2, 3]))
    for wrong, cause in ((other, "another device"), (np.float32([1]), "takes a Buffer")):
        with pytest.raises(ck.ArgumentError, match=cause):
            device.run(DOUBLE, ck.Groups(3), x=wrong, y=y)
    gone = x.address
    del x
    with pytest.raises(ck.ArgumentError, match="'x' holds the address .* dangles"):
        device.run(DOUBLE, ck.Groups(3), x=gone, y=y)


def test_an_array_of_references_takes_buffers(device):
    add = ck.Shader.from_source("""#version 450
#extension GL_EXT_buffer_reference : require
layout(buffer_reference, buffer_reference_align = 4) buffer Word { uint v; };
layout(push_constant) uniform P { Word words[3]; };
void main() { words[2].v = words[0].v + words[1].v; }""")
    a, b, total = (device.buffer(np.uint32([n])) for n in (20, 3, 0))
    device.run(add, ck.Groups(1), words=[a, b.address, total])
    assert_array_equal(total.read(), [23])


def test_bfloat16_is_that_of_ml_dtypes(device):
    if "bfloat16" not in device.info.features:
        pytest.skip("it needs the current toolchain")
    triple = ck.Shader.from_source("""#version 450
#extension GL_EXT_bfloat16 : require
layout(binding = 0) buffer X { bfloat16_t x[]; };
void main() { x[gl_WorkGroupID.x] = bfloat16_t(3 * float(x[gl_WorkGroupID.x])); }""")
    given = [1.0, -0.5, 2.0**100, 0.25]
    tripled = device.run(triple, ck.Groups(4), x=given)["x"]
    assert tripled.dtype == ml_dtypes.bfloat16
    assert_array_equal(tripled.astype(np.float64), np.multiply(given, 3))
    for wrong in ([257, 0], [1e39, 0.0], device.zeros(2, np.float16)):
        with pytest.raises(ck.ArgumentError):
            device.run(triple, ck.Groups(1), x=wrong)
