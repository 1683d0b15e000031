"""OpenEXR and Radiance HDR files, made and read here without any library."""

import itertools
import struct
import zlib

from harness import BACKENDS, CliTest, image_case

HDR_HEAD = b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n"
# Eight pixels in run-length form: red is 1, 2 and so on to 8, green is 4 and blue is 0.5.
HDR_RUNS = HDR_HEAD + b"-Y 1 +X 8\n" + bytes([2, 2, 0, 8, 8, *range(16, 129, 16)])
HDR_RUNS += bytes([136, 64, 136, 8, 136, 132])
HDR_FLAT = HDR_HEAD + b"-Y 2 +X 1\n" + bytes([128, 64, 32, 139, 128, 128, 128, 127])


def exr(channels, code="f", left=0):
    """One row without compression, from {name: values}."""
    width = len(next(iter(channels.values())))
    kind = {"I": 0, "e": 1, "f": 2}[code]
    listed = b"".join(n.encode() + struct.pack("<xi4xii", kind, 1, 1) for n in sorted(channels))
    window = struct.pack("<4i", left, 0, left + width - 1, 0)
    head = b"\x76\x2f\x31\x01\x02\0\0\0"
    for name, value in {
        "channels\0chlist": listed + b"\0",
        "compression\0compression": b"\0",
        "dataWindow\0box2i": window,
        "displayWindow\0box2i": window,
        "lineOrder\0lineOrder": b"\0",
        "pixelAspectRatio\0float": struct.pack("<f", 1),
        "screenWindowCenter\0v2f": bytes(8),
        "screenWindowWidth\0float": struct.pack("<f", 1),
    }.items():
        head += name.encode() + struct.pack("<xi", len(value)) + value
    row = b"".join(struct.pack(f"<{width}{code}", *channels[name]) for name in sorted(channels))
    return head + struct.pack("<xQii", len(head) + 9, 0, len(row)) + row


def read_exr(path, size):
    """The pixels' `size` bytes, of a file with one block."""
    raw = path.read_bytes()
    at = 8
    while raw[at]:
        at = raw.index(0, raw.index(0, at) + 1) + 1
        at += 4 + struct.unpack_from("<i", raw, at)[0]
    block = raw[at + 17 :]
    if len(block) == size:
        return block
    parts = bytes(itertools.accumulate(zlib.decompress(block), lambda a, b: (a + b - 128) % 256))
    return bytes(itertools.chain(*zip(parts[: size // 2], parts[size // 2 :], strict=True)))


def image(file, form, values=(), more=""):
    contents = f'file = "{file}"' if file else more
    return image_case(f'format = "{form}"\n{contents}', f"values = {list(values)}")


class FloatPictures(CliTest):
    def test_reading(self):
        self.write("rgb.exr", exr({"R": [1e6, -2], "G": [3, 4], "B": [5, 0.25]}, left=-7))
        self.write("grey.exr", exr({"Y": [0.5, 1000], "A": [2, 3]}, "e"))
        self.write("rg.exr", exr({"R": [1, 2], "G": [3, 4]}))
        self.write("layers.exr", exr({"left.R": [1], "right.R": [2]}))
        self.write("ids.exr", exr({"id": [7]}, "I"))
        self.write("runs.hdr", HDR_RUNS)
        self.write("flat.hdr", HDR_FLAT)
        runs = [value for red in range(1, 9) for value in (red, 4, 0.5, 1)]
        self.check_all(
            {
                "a.toml": (image("rgb.exr", "rgba32f", [1e6, 3, 5, 1, -2, 4, 0.25, 1]), "pass"),
                "b.toml": (
                    image("grey.exr", "rgba16f", [0.5] * 3 + [2] + [1000] * 3 + [3]),
                    "pass",
                ),
                "c.toml": (image("grey.exr", "r32f", [0.5, 1000]), "pass"),
                "d.toml": (image("rg.exr", "rg32f", [1, 3, 2, 4]), "pass"),
                "e.toml": (image("runs.hdr", "rgba16f", runs), "pass"),
                "f.toml": (
                    image("flat.hdr", "rgba32f", [1024, 512, 256, 1] + [0.25] * 3 + [1]),
                    "pass",
                ),
                "g.toml": (image("rgb.exr", "rgba16f"), "invalid", "f16 cannot hold"),
                "h.toml": (image("rgb.exr", "rg32f"), "invalid", "has colour"),
                "i.toml": (image("flat.hdr", "rgba8"), "invalid", "cannot fill rgba8"),
                "j.toml": (image("layers.exr", "r32f"), "invalid", "left.R, right.R"),
                "k.toml": (image("ids.exr", "r32f"), "invalid", "holds integers"),
            }
        )

    def test_a_file_that_is_cut_anywhere_is_refused(self):
        cases = {}
        for name, whole in (("exr", exr({"Y": [1, 2]})), ("runs", HDR_RUNS), ("flat", HDR_FLAT)):
            for length in {*range(12, len(whole), 9), *range(len(whole) - 9, len(whole))}:
                file = self.write(f"{name}{length}", whole[:length])
                cases[f"{file}.toml"] = (
                    image(file, "rgba32f"),
                    "invalid",
                    f"{file}: the picture is damaged",
                )
        self.write("stuck", HDR_RUNS[:-15] + bytes(40))
        cases["stuck.toml"] = (image("stuck", "rgba32f"), "invalid", "damaged")
        self.write("huge", HDR_HEAD + b"-Y 20000 +X 20000\n")
        self.check_all(cases | {"huge.toml": (image("huge", "rgba32f"), "unsupported", "pixels")})

    def test_writing(self):
        values = [1024, 512, -3, 7] + [0.5, 0.25, 0.125, 1] * 6
        for form, code in (("rgba32f", "f"), ("rgba16f", "e")):
            self.run_one(
                image("", form, values, f"size = [7, 1]\nvalues = {values}"), "--out", "out"
            )
            by_name = [value for channel in (3, 2, 1, 0) for value in values[channel::4]]
            wanted = struct.pack(f"<28{code}", *by_name)
            for backend in BACKENDS:
                folder = self.folder / "out" / backend
                self.assertEqual(read_exr(folder / "a.exr", len(wanted)), wanted)
                pixels = bytes([128, 64, 0, 139] + [128, 64, 32, 128] * 6)
                self.assertEqual((folder / "a.hdr").read_bytes()[-38:], b"-Y 1 +X 7\n" + pixels)
            (self.folder / "out/gl/a.exr").rename(self.folder / "again.exr")
            self.run_one(image("again.exr", form, values))
