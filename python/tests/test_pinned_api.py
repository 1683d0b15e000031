"""Programs rely on every line of pinned_api.txt. Add to it, and change nothing."""

import inspect
from pathlib import Path

import crosskern as ck


def signatures(owner, prefix, names):
    for name in names:
        value = getattr(owner, name)
        if inspect.ismodule(value):
            yield from signatures(value, f"{name}.", value.__all__)
        elif inspect.isclass(value):
            fields = getattr(value, "__annotations__", ())
            yield prefix + name
            yield from (f"{name}.{field}" for field in fields if field[0] != "_")
            methods = [
                key for key, _ in inspect.getmembers(value, inspect.isfunction) if key[0] != "_"
            ]
            yield from signatures(value, f"{name}.", methods)
        else:
            signature = inspect.signature(value)
            plain = [each.replace(annotation=each.empty) for each in signature.parameters.values()]
            yield f"{prefix}{name}{inspect.Signature(plain)}"


def test_the_public_names_and_signatures_are_the_pinned_ones():
    pinned = Path(__file__).with_name("pinned_api.txt").read_text().splitlines()
    assert list(signatures(ck, "", ck.__all__)) == pinned


def test_the_attributes_of_objects_are_pinned_too(device):
    buffer, image = device.zeros(2), device.image([[1]], "r8")
    assert (buffer.shape, buffer.dtype, image.shape, image.dtype) == ((2,), "f4", (1, 1), "u1")
    assert (type(device.info), type(device.findings)) == (ck.DeviceInfo, list)
    assert (ck.CheckError([]).findings, ck.CheckError.code) == ((), "check_failed")
    assert ck.Comparison({}, ()).agree
    assert ck.Sampled(image).sampler == ck.Sampler("nearest", "clamp_to_edge")
    assert ck.__version__.count(".") == 2
