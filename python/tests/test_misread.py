"""What a shader would misread is refused."""

import numpy as np
import pytest

import crosskern as ck


def first(device: ck.Device, declaration: str, value: str, **arguments: object) -> float:
    shader = ck.Shader.from_source(
        f"{declaration} layout(binding = 1) buffer Y {{ float y[]; }};"
        f" void main() {{ y[0] = {value}; }}"
    )
    return float(device.run(shader, ck.Groups(), y=[0], **arguments)["y"][0])


@pytest.mark.parametrize(
    ("declaration", "wrap"),
    [
        ("layout(binding = 0) buffer X { float x[]; };", lambda n: np.array([n])),
        ("layout(binding = 0) buffer X { float x[]; };", lambda n: [n, 0.5]),
        ("layout(push_constant) uniform P { vec2 x; };", lambda n: [n, 0]),
        ("layout(binding = 0) uniform U { float x[1]; };", lambda n: np.array([n])),
    ],
)
def test_an_integer_may_not_round_to_a_float(device: ck.Device, declaration: str, wrap) -> None:
    assert first(device, declaration, "x[0]", x=wrap(2**24 + 2)) == 2**24 + 2
    with pytest.raises(ck.ArgumentError, match="16777217"):
        first(device, declaration, "x[0]", x=wrap(2**24 + 1))


def test_nor_as_a_constant(device: ck.Device) -> None:
    shader = ck.Shader.from_source("layout(constant_id = 0) const float K = 0; void main() {}")
    with pytest.raises(ck.ArgumentError, match="16777217"):
        device.kernel(shader, {"K": 2**24 + 1})


@pytest.mark.parametrize(
    ("declaration", "value", "format"),
    [
        ("buffer X { float n; uint m; float x[]; };", "n", None),
        ("layout(r32f) uniform imageBuffer X;", "imageLoad(X, 0).x", None),
        ("uniform samplerBuffer X;", "texelFetch(X, 0).x", "r32f"),
    ],
)
def test_a_buffer_must_hold_the_shaders_type(
    device: ck.Device, declaration: str, value: str, format: str | None
) -> None:
    def read(dtype: type) -> float:
        buffer = device.buffer([3, 0, 0, 0], dtype)
        return first(device, declaration, value, X=ck.Texels(buffer, format) if format else buffer)

    assert read(np.float32) == 3
    with pytest.raises(ck.ArgumentError, match="float64"):
        read(np.float64)


def test_nested_fields_must_be_in_the_shaders_order(device: ck.Device) -> None:
    declaration = """struct Range { float low, high; }; struct Item { Range range; };
        layout(binding = 0) buffer X { Item x[]; };"""
    right = np.array([((1, 2),)], [("range", [("low", "f4"), ("high", "f4")])])
    wrong = np.array([((2, 1),)], [("range", [("high", "f4"), ("low", "f4")])])
    for wrap in (np.asarray, device.buffer):
        assert first(device, declaration, "x[0].range.high", x=wrap(right)) == 2
        with pytest.raises(ck.ArgumentError, match="order"):
            first(device, declaration, "x[0].range.high", x=wrap(wrong))


@pytest.mark.parametrize("name", ["Floats", "floats"])
def test_an_array_takes_the_type_of_the_block_that_it_names(device: ck.Device, name: str) -> None:
    declaration = """layout(binding = 0) readonly buffer Words { uint words[]; };
        layout(binding = 0) readonly buffer Floats { float floats[]; };"""
    assert first(device, declaration, "floats[0] + words[1]", **{name: [3, 0]}) == 3
