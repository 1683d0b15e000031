import subprocess
import sys
import threading

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import crosskern as ck

DOUBLE = ck.Shader.from_source(
    """
    buffer Data { TYPE data[]; };
    void main() { data[gl_GlobalInvocationID.x] *= 2; }""",
    defines={"TYPE": "float"},
)


def shader(text):
    return ck.Shader.from_source(text)


@pytest.mark.parametrize(
    "array",
    [
        np.arange(12, dtype=np.float32)[::2],
        np.arange(6, dtype=np.float32)[::-1],
        np.asfortranarray(np.arange(6, dtype=np.float32).reshape(2, 3)),
        np.arange(6, dtype=">f4"),
        np.arange(6, dtype=np.float64),
        np.broadcast_to(np.int8(3), (6,)),
        [0, 1, 2, 3, 4, 5],
    ],
)
def test_any_array_of_numbers_is_converted(device, array):
    before = np.array(array)
    result = device.run(DOUBLE, ck.Threads(6), data=array)["data"]
    assert result.dtype == np.float32
    assert_array_equal(result, before * 2)
    assert_array_equal(array, before)


@pytest.mark.parametrize(
    ("glsl_type", "array", "cause"),
    [
        ("uint", [-1], "-1"),
        ("int", [0.5], "0.5"),
        ("int", [np.nan], "nan"),
        ("int", [2**31], "2147483648"),
        ("int", np.array([2**31], np.uint32), "2147483648"),
        ("float", [1e300], "1e"),
        ("float", [1j], "complex"),
        ("float", ["1"], "<U1"),
        ("float", np.ma.masked_equal([1, 2], 1), "masked"),
        ("vec3", np.zeros(12), "3 numbers"),
    ],
)
def test_what_would_change_is_refused(device, glsl_type, array, cause):
    with pytest.raises(ck.ArgumentError, match=cause):
        device.run(
            shader(f"buffer B {{ {glsl_type} v[]; }}; void main() {{ v[0]++; }}"),
            ck.Groups(),
            v=array,
        )


def test_a_device_buffer_of_another_type_is_refused(device):
    with pytest.raises(ck.ArgumentError, match="float64.*holds f32"):
        device.run(DOUBLE, ck.Groups(), data=device.buffer(np.ones(4)))


def test_lists_keep_every_bit_of_their_integers(device):
    assert device.buffer([2**64 - 1, 1], np.uint64).read().tolist() == [2**64 - 1, 1]
    assert device.buffer([[-(2**53) - 1, 1.0]], np.int64).read().tolist() == [[-(2**53) - 1, 1]]
    assert device.buffer([2**60, np.inf], np.float32).read().tolist() == [2**60, np.inf]
    with pytest.raises(ck.ArgumentError, match="uint64"):
        device.buffer([2**63 + 1, -1], np.uint64)


def test_a_device_buffer_without_its_padding_is_refused(device):
    vectors = shader("buffer B { vec3 v[]; }; void main() { v[1].x = 1; }")
    with pytest.raises(ck.ArgumentError, match="16 bytes"):
        device.run(vectors, ck.Groups(), v=device.zeros((4, 3)))
    padded = device.zeros((3, 4))
    device.run(vectors, ck.Groups(), v=padded)
    assert padded.read()[1, 0] == 1

    records = shader(
        "struct P { float m; vec3 p; }; buffer B { P v[]; }; void main() { v[1].p.y = 1; }"
    )
    fields = {"names": ["m", "p"], "formats": [">f4", (">f4", 3)]}
    for wrong in [{}, {"offsets": [0, 16]}, {"offsets": [0, 4], "itemsize": 32}]:
        with pytest.raises(ck.ArgumentError, match="P takes 32|no number at byte 16"):
            device.run(records, ck.Groups(), v=device.zeros(4, fields | wrong))
    right = device.buffer(np.full(2, 5, fields | {"offsets": [0, 16], "itemsize": 32}))
    device.run(records, ck.Groups(), v=right)
    assert right.read()["p"].tolist() == [[5, 5, 5], [5, 1, 5]]
    with pytest.raises(ck.ArgumentError, match="order"):
        device.run(records, ck.Groups(), v=np.zeros(2, [("p", "f4", 3), ("m", "f4")]))


def test_keywords_that_cannot_be_obeyed_are_named(device):
    with pytest.raises(ck.ArgumentError, match="'data' and 'Data' both bind"):
        device.run(DOUBLE, ck.Groups(), data=[1], Data=[2])
    with pytest.raises(ck.ArgumentError, match="'scale' is given None"):
        device.run(DOUBLE, ck.Groups(), data=[1], scale=None)
    with pytest.raises(ck.ArgumentError, match="Device.kernel"):
        device.commands().dispatch(DOUBLE, ck.Groups())
    with pytest.raises(ck.ArgumentError, match="Device.image"):
        ck.Sampled(np.zeros((1, 1)))


def test_numpy_scalars_and_an_array_of_one_resource(device):
    source = "buffer B { float v; } b[1]; uniform float a; void main() { if (ON) b[0].v = a; }"
    out = device.zeros(1)
    compiled = ck.Shader.from_source(source, defines={"ON": np.True_})
    device.run(compiled, ck.Groups(), b=[out], a=np.longdouble(2))
    assert out.read() == 2


def test_padding_is_added_and_removed(device):
    particles = np.zeros(2, [("mass", "f8"), ("position", "f4", 3), ("id", "i8")])
    particles["position"][1] = 4, 5, 6
    result = device.run(
        shader("""
        struct Particle { float mass; vec3 position; uint id; };
        buffer P { Particle particles[]; }; buffer V { vec3 points[]; };
        uniform mat2 m;
        void main() { particles[1].id = 7u; points[1] += particles[1].position + m[1][0]; }"""),
        ck.Groups(),
        particles=particles,
        points=np.ones((2, 3)),
        m=np.array([[0, 0], [10, 0]]),
    )
    assert_array_equal(result["points"], [[1, 1, 1], [15, 16, 17]])
    assert_array_equal(result["particles"]["id"], [0, 7])


def test_images_and_samplers(device):
    kernel = device.kernel(
        shader("""
        layout(constant_id = 0) const float SCALE = 1;
        uniform sampler2D source; layout(rg32f) uniform image2D target;
        void main() {
          imageStore(target, ivec2(2, 0), SCALE * texture(source, vec2(0.5)).xxxx);
        }"""),
        {"SCALE": 2},
    )
    target = np.zeros((2, 3, 2))
    plain = device.run(kernel, ck.Groups(), source=np.array([[255]], np.uint8), target=target)
    assert plain["target"][0, 2, 1] == 2
    smooth = ck.Sampled(device.image([[1.0, 5.0]], "r32f"), ck.Sampler("linear"))
    assert device.run(kernel, ck.Groups(), source=smooth, target=target)["target"].sum() == 12


def test_recorded_work_replays(device):
    buffer = device.buffer([[1, 2]], np.float32)
    commands = device.commands().dispatch(device.kernel(DOUBLE), ck.Threads(2), Data=buffer)
    for _ in range(3):
        device.submit(commands)
    assert_array_equal(buffer.read(), [[8, 16]])


def test_errors_are_exceptions_with_codes(device):
    with pytest.raises(ck.ShaderError, match=":2:"):
        shader("\nvoid main() { x; }")
    with pytest.raises(OSError, match="absent.comp"):
        ck.Shader.from_file("absent.comp")
    with pytest.raises(ValueError, match="did you mean 'data'|did you mean 'Data'"):
        device.run(DOUBLE, ck.Groups(), dta=device.zeros(1))
    with pytest.raises(ck.UnsupportedError) as caught:
        device.run(DOUBLE, ck.Groups(1, 70000), data=[1])
    assert caught.value.code == "limit_exceeded"
    with pytest.raises(ck.UnsupportedError, match="no such GPU"):
        ck.open_device(device.info.backend, "no such GPU")


def test_check_mode(device):
    checked = ck.open_device(device.info.backend, check=True)
    with pytest.raises(ck.CheckError, match="index 2, bound 2") as caught:
        checked.run(DOUBLE, ck.Threads(3), data=[1, 2])
    assert (caught.value.findings[0].line, caught.value.findings[0].variable) == (3, "data")
    with pytest.raises(ck.CheckError):
        ck.open_device(device.info.backend, check="bounds").run(DOUBLE, ck.Threads(2), data=[1])
    checked.run(shader('void main() { debugPrintfEXT("n = %d", 4); }'), ck.Groups())
    assert checked.findings[-1].text == "n = 4"


def test_compare():
    result = ck.compare(DOUBLE, ck.Threads(2), data=[1, 2])
    assert result.agree
    assert_array_equal(result.outputs["data"], [2, 4])
    clock = shader(
        "#extension GL_ARB_shader_clock : require\n"
        "buffer B { uvec2 t; }; void main() { t = clock2x32ARB(); }"
    )
    assert ck.compare(clock, ck.Groups(), t=[0, 0]).divergences[0].variable == "t"


def test_the_library_knows_the_names_of_backends():
    assert {info.backend for info in ck.list_devices()} == {"vulkan", "gl"}
    assert ck.open_device("both", tolerance=ck.Tolerance(ulp=1)).info.backend == "vulkan"
    with pytest.raises(ck.ArgumentError, match="both"):
        ck.open_device("gl", tolerance=ck.Tolerance(ulp=1))
    with pytest.raises(ck.ArgumentError, match="vulkan"):
        ck.open_device("vulcan")


def test_other_threads_run_during_a_wait(device):
    slow = device.kernel(
        shader("""
        buffer B { uint v[]; };
        void main() { uint x = v[0]; for (int i = 0; i < 20000; ++i) x = x * x + 1u; v[1] = x; }""")
    )
    commands = device.commands().dispatch(slow, ck.Groups(2000), v=device.zeros(2, np.uint32))
    go, events = threading.Event(), []
    other = threading.Thread(target=lambda: (go.wait(), events.append("other")))
    other.start()
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # Now only a release lets the other thread run.
    try:
        device.submit(commands)
        go.set()
        device.wait()
        events.append("waited")
    finally:
        sys.setswitchinterval(interval)
    other.join()
    assert events == ["other", "waited"]


def test_the_stub_names_what_the_module_has():
    source = ck.__path__[0] + "/_core.pyi"
    with open(source, encoding="utf-8") as file:
        text = file.read()
    for name, value in vars(ck._core).items():
        members = (
            [each for each in vars(value) if each[0] != "_"] if isinstance(value, type) else []
        )
        assert name.startswith("_") or all(each in text for each in [name, *members]), name


def test_an_open_device_does_not_disturb_the_exit():
    code = "from crosskern import *; b = open_device('both').zeros(9); print(len(list_devices()))"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "2\n", "")


def test_a_host_gives_the_preamble_and_the_group_size(device):
    text = "buffer Data { Number data[]; }; void main() { data[gl_LocalInvocationIndex] += 1; }"
    compiled = ck.Shader.from_source(text, preamble="#define Number float", group_size=(2, 2))
    data = device.buffer(np.zeros(5, np.float32))
    device.run(device.kernel(compiled), ck.Groups(), data=data)
    assert_array_equal(data.read(), [1, 1, 1, 1, 0])
    with pytest.raises(ValueError, match="one to three positive numbers"):
        ck.Shader.from_source(text, group_size=(2, 0))
