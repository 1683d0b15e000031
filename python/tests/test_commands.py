"""Lists, views and the other things that C++ has."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import crosskern as ck

ADD = """#version 450
layout(binding = 0) buffer X { float x[]; };
layout(push_constant) uniform Push { float tolerance; };
void main() { x[gl_WorkGroupID.x] += tolerance; }"""


def test_a_list_copies_fills_changes_and_times(device):
    a, b = device.zeros((2, 2), label="a"), device.zeros((2, 2))
    commands = device.commands().timestamp().fill(a[1:], [1, 2])
    counts = ck.Indirect(device.buffer([4, 1, 1], np.uint32))
    step = commands.changeable_dispatch(
        device.kernel(ck.Shader.from_source(ADD)), counts, x=a, tolerance=1
    )
    commands.copy(a, b).timestamp()
    device.submit(commands)
    first = b.read_async()
    step.set(ck.Groups(1), tolerance=10)
    submission = device.submit(commands)
    assert submission.timestamps()[1] >= 0 and submission.wait(0) and first.ready()
    assert_array_equal(first.get(), [[1, 1], [2, 3]])
    assert_array_equal(np.asarray(b), [[11, 1], [1, 2]])
    assert repr(a) == "<Buffer 'a': float32[2, 2]>"
    with pytest.raises(ck.ArgumentError, match="nothing is converted"):
        commands.copy(a, device.zeros((2, 2), np.int32))


def test_a_change_leaves_the_other_arguments_as_they_were_given(device):
    shader = ck.Shader.from_source("""#version 450
    layout(binding = 0) buffer X { vec2 x; };
    layout(push_constant) uniform P { vec2 v; float a; };
    void main() { x = v + a; }""")
    v, other, commands = np.ones(2, np.float32), device.zeros(2), device.commands()
    step = commands.changeable_dispatch(
        device.kernel(shader), ck.Groups(1), x=device.zeros(2), v=v, a=0
    )
    v[0] = 100
    step.set(X=other, a=2)
    device.submit(commands)
    assert_array_equal(other.read(), [3, 3])


def test_any_two_devices_compare_and_a_buffer_has_views(device):
    pair = ck.open_device(device.info.backend, against="reference", tolerance=ck.Tolerance())
    x = pair.buffer([[1.0, 2.0]], np.float32)
    pair.run(ck.Shader.from_source(ADD), ck.Groups(2), x=x, tolerance=1)
    assert (x.ndim, x.size) == (2, 2) and not pair.findings
    assert_array_equal(x.view(np.uint32).read(), np.float32([2, 3]).view(np.uint32))
    with pytest.raises(ck.ArgumentError, match="row of"):
        x.view("i4,i8")


def test_images_have_levels_layers_and_faces(device):
    faces = np.arange(2 * 6 * 2 * 2, dtype=np.float32).reshape(2, 6, 2, 2)
    cubes = device.image(faces, "r32f", levels="all", layered=True, cube=True)
    assert_array_equal(np.asarray(cubes.layer(1).face(3)), faces[1, 3])
    cubes.level(1).write(faces[..., :1, :1] + 100)
    shader = ck.Shader.from_source("""#version 450
        layout(binding = 0) uniform samplerCubeArray sky;
        layout(binding = 1) buffer Out { float seen; };
        void main() { seen = textureLod(sky, vec4(0, 1, 0, 1), 0).r; }""")
    coarse = ck.Sampled(cubes, ck.Sampler(min_level=1))
    assert device.run(shader, ck.Groups(), sky=coarse, seen=[0])["seen"] == 132
    flat = np.ones((2, 6, 2, 2), np.float32) * np.arange(12).reshape(2, 6, 1, 1)
    assert device.run(shader, ck.Groups(), sky=flat, seen=[0])["seen"] == 8
    with pytest.raises(ck.ArgumentError, match="no level 2"):
        cubes.level(2)


def test_shaders_and_devices_describe_themselves(device):
    shader = ck.Shader.from_spirv(ck.Shader.from_source(ADD).spirv)
    found = shader.reflect()
    assert [(each.name, each.access) for each in found.resources] == [("X", "read_write")]
    assert found.push_constants.members[0].type == "float"
    assert device.info.limits["group_invocations"] >= 128
    assert "main" in device.translate(shader) and device.info.name in device.info._repr_html_()


def test_options_of_compare_are_keywords():
    shader = ck.Shader.from_source(ADD)
    loose = ck.Tolerance(abs=1)
    assert ck.compare(shader, ck.Groups(), x=[1], tolerance=2).outputs["x"] == 3
    both = ck.compare(shader, ck.Groups(), tolerance=loose, x=[1], **{"Push.tolerance": 4})
    assert both.outputs["x"] == 5 and "agree" in both._repr_html_()
    plain = ck.Shader.from_source(
        "layout(binding = 0) buffer X { float x; }; void main() { x = 1; }"
    )
    with pytest.raises(ck.ArgumentError, match=r"Tolerance\(abs=0.1\)"):
        ck.compare(plain, ck.Groups(), x=[0], tolerance=0.1)
