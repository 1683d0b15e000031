"""What a shader would misread is refused."""

from typing import NamedTuple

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
        ("layout(binding = 0) buffer X { float x[]; };", lambda n: [np.int64(n), 0.5]),
        ("layout(binding = 0) buffer X { vec3 x[]; };", lambda n: [[n, 0.5, 0]]),
        ("layout(push_constant) uniform P { vec2 x; };", lambda n: [n, 0]),
        ("layout(binding = 0) uniform U { float x[1]; };", lambda n: np.array([n])),
    ],
)
def test_an_integer_may_not_round_to_a_float(device: ck.Device, declaration: str, wrap) -> None:
    assert first(device, declaration, "x[0].x", x=wrap(2**24 + 2)) == 2**24 + 2
    with pytest.raises(ck.ArgumentError, match="16777217"):
        first(device, declaration, "x[0].x", x=wrap(2**24 + 1))


def test_nor_in_a_list_with_floats(device: ck.Device) -> None:
    mixed = [2**24 + 1, 0.5]
    for call in (
        lambda: device.buffer(mixed, np.float32),
        lambda: device.zeros(2).write(mixed),
        lambda: first(device, "layout(r32f) uniform image1D x;", "imageLoad(x, 0).x", x=mixed),
        lambda: first(device, "layout(r32f) uniform imageBuffer x;", "imageLoad(x, 0).x", x=mixed),
    ):
        with pytest.raises(ck.ArgumentError, match="16777217"):
            call()
    with pytest.raises(ck.ArgumentError, match="9007199254740993"):
        device.buffer([2**53 + 1, 0.5])
    assert device.buffer([2.0**24 + 1, 1], np.float32).read().tolist() == [2**24, 1]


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
        with pytest.raises(ck.ArgumentError, match="order|'high' at byte 0"):
            first(device, declaration, "x[0].range.high", x=wrap(wrong))


class Range(NamedTuple):
    low: float
    high: float


class Backwards(NamedTuple):
    high: float
    low: float


def as_record(fields: Range | Backwards) -> np.ndarray:
    return np.array(tuple(fields), [(name, "f4") for name in fields._fields])


@pytest.mark.parametrize(
    ("block", "wrap"),
    [
        ("layout(push_constant) uniform P { Range x[1]; };", lambda fields: [fields]),
        ("layout(push_constant) uniform P { Range x[1]; };", as_record),
        ("layout(binding = 0) buffer X { Range x[]; };", lambda fields: [fields]),
    ],
)
def test_named_tuples_and_values_must_be_in_order_too(device: ck.Device, block: str, wrap) -> None:
    declaration = "struct Range { float low, high; };" + block
    assert first(device, declaration, "x[0].high", x=wrap(Range(low=1, high=2))) == 2
    with pytest.raises(ck.ArgumentError, match=r"order \['high', 'low'\]"):
        first(device, declaration, "x[0].high", x=wrap(Backwards(low=1, high=2)))


@pytest.mark.parametrize(
    ("head", "right", "wrong"),
    [
        (
            "",
            [("low", "f4", 3), ("high", "f4")],
            [("low", "f4", 3), ("high", "f8"), ("padding", "f4")],
        ),
        (
            "vec4 all;",
            [("low", "f4", 3), ("high", "f4")],
            [("low", "f4", 3), ("high", "f4"), ("more", "f4", 4)],
        ),
        (
            "float a, b;",
            [("a", "f4"), ("b", "f4"), ("padding", "u4", 2), ("x", "f4", 8)],
            [("b", "f4"), ("a", "f4"), ("padding", "u4", 2), ("x", "f4", 8)],
        ),
    ],
)
def test_a_buffers_records_must_be_what_their_names_say(
    device: ck.Device, head: str, right: list, wrong: list
) -> None:
    declaration = f"struct Box {{ vec3 low; float high; }}; buffer X {{ {head} Box x[]; }};"
    assert first(device, declaration, "x[0].high", X=device.buffer(np.ones(2, right))) == 1
    with pytest.raises(ck.ArgumentError):
        first(device, declaration, "x[0].high", X=device.buffer(np.ones(2, wrong)))


@pytest.mark.parametrize("name", ["Floats", "floats"])
def test_an_array_takes_the_type_of_the_block_that_it_names(device: ck.Device, name: str) -> None:
    declaration = """layout(binding = 0) readonly buffer Words { uint words[]; };
        layout(binding = 0) readonly buffer Floats { float floats[]; };"""
    assert first(device, declaration, "floats[0] + words[1]", **{name: [3, 0]}) == 3
