"""KTX2 files, made and read here without any library."""

import struct
import zlib

from harness import BACKENDS, CliTest, image_case

MAGIC = b"\xabKTX 20\xbb\r\n\x1a\n"
R8, RGB8_SRGB, RGBA8, BGRA8, R16F, R32UI, BC7 = 9, 29, 37, 44, 76, 98, 145


def zstd(data):
    """One frame with one block, in which a byte repeats."""
    assert len(set(data)) == 1
    block = (len(data) << 3 | 3).to_bytes(3, "little")
    return b"\x28\xb5\x2f\xfd\x20" + bytes([len(data)]) + block + data[:1]


def ktx2(form, levels, size=(2, 1, 0), layers=0, faces=1, scheme=0):
    packed = [{2: zstd, 3: zlib.compress}.get(scheme, bytes)(level) for level in levels]
    head = MAGIC + struct.pack("<9I32x", form, 1, *size, layers, faces, len(levels), scheme)
    for i, level in enumerate(levels):
        offset = 80 + 24 * len(levels) + sum(map(len, packed[i + 1 :]))
        head += struct.pack("<3Q", offset, len(packed[i]), len(level))
    return head + b"".join(reversed(packed))


class Ktx2(CliTest):
    def check(self, files):
        """Runs {name: (bytes, keys, values, status, part of the message...)}."""
        self.check_all(
            {
                f"{name}.toml": (
                    image_case(f'file = "{self.write(name, raw)}"\n{keys}', f"values = {values}"),
                    *outcome,
                )
                for name, (raw, keys, values, *outcome) in files.items()
            }
        )

    def test_reading(self):
        chain = [bytes([1, 2]), bytes([3])]
        halves = ktx2(R16F, [struct.pack("<2e", 0.5, -1000)])
        colours = bytes(range(1, 9))
        self.check(
            {
                "plain": (ktx2(R8, chain), "", [1, 2, 3], "pass"),
                "zlib": (ktx2(R8, chain, scheme=3), "", [1, 2, 3], "pass"),
                "zstd": (ktx2(R8, [b"\7\7", b"\5"], scheme=2), "", [7, 7, 5], "pass"),
                "more": (ktx2(R8, chain[:1]), 'levels = "all"', [1, 2, 0], "pass"),
                "widened": (halves, 'format = "r32f"', [0.5, -1000], "pass"),
                "rgb": (ktx2(RGB8_SRGB, [colours[:6]]), "", [1, 2, 3, 255, 4, 5, 6, 255], "pass"),
                "bgra": (ktx2(BGRA8, [colours]), "", [3, 2, 1, 4, 7, 6, 5, 8], "pass"),
                "other": (halves, 'format = "r16"', [], "invalid", "r16f, which cannot fill r16"),
                "turned": (halves, "size = [1, 2]", [], "invalid", "the file holds a 2D"),
                "fewer": (ktx2(R8, chain), "levels = 1", [], "invalid", "with 2 levels"),
                "blocks": (ktx2(BC7, [bytes(16)]), "", [], "invalid", "block-compressed"),
                "basis": (ktx2(0, [bytes(16)], scheme=1), "", [], "invalid", "Basis Universal"),
                "rgb565": (ktx2(4, [bytes(4)]), "", [], "invalid", "VkFormat, 4"),
                "scheme": (ktx2(R8, chain, scheme=9), "", [], "invalid", "compression, 9"),
            }
        )

    def test_a_shader_sees_each_level_layer_and_face(self):
        levels = [struct.pack("<48I", *range(48)), struct.pack("<12I", *range(100, 112))]
        self.write("sky.ktx2", ktx2(R32UI, levels, (2, 2, 0), layers=2, faces=6))
        self.run_one("""images.sky.file = "sky.ktx2"
buffers.out = { type = "u32", count = 2 }
expect.out.values = [35, 109]
[[steps]]
source = '''
#version 450
layout(local_size_x = 1) in;
layout(binding = 0) uniform usamplerCubeArray sky;
layout(binding = 1) buffer Out { uint o[]; };
void main() {
  o[0] = textureLod(sky, vec4(0.5, 1, 0.5, 1), 0.0).r;
  o[1] = textureLod(sky, vec4(0, -1, 0, 1), 1.0).r;
}
'''
bind = { sky = "sky", Out = "out" }
groups = [1]
""")

    def test_damage_is_refused(self):
        files = {}
        for scheme in (0, 2, 3):
            whole = ktx2(R8, [b"\7\7", b"\5"], scheme=scheme)
            for length in {*range(12, len(whole), 19), len(whole) - 1}:
                files[f"cut{scheme}-{length}"] = whole[:length]
            if scheme != 0:
                files[f"spoilt{scheme}"] = whole[:128] + b"\0" + whole[129:]
        files["short"] = ktx2(RGBA8, [bytes(7)])
        files["faces"] = ktx2(R8, [bytes(6)], faces=3)
        files["far"] = whole[:80] + struct.pack("<Q", 2**64 - 1) + whole[88:]
        self.check(
            {name: (raw, "", [], "invalid", "is damaged") for name, raw in files.items()}
            | {"huge": (ktx2(R8, [b""], (2**32 - 1,) * 3), "", [], "unsupported", "pixels")}
        )

    def test_writing(self):
        values = list(range(1, 11))
        keys = 'format = "r8"\nsize = [3]\nlayers = 2\nlevels = 2\n'
        self.run_one(
            image_case(f"{keys}values = {values[:8]}", f"values = {values[:8]}"), "--out", "out"
        )
        head = struct.pack("<11I24x", R8, 1, 3, 0, 0, 2, 1, 2, 0, 128, 44)
        index = struct.pack("<6Q", 176, 6, 6, 172, 2, 2)
        descriptor = struct.pack("<11I", 44, 0, 0x280002, 0x10101, 0, 1, 0, 0x70000, 0, 0, 255)
        texels = bytes([7, 8, 0, 0, 1, 2, 3, 4, 5, 6])
        for backend in BACKENDS:
            written = (self.folder / "out" / backend / "a.ktx2").read_bytes()
            self.assertEqual(written, MAGIC + head + index + descriptor + texels)
        self.write("a.ktx2", written)
        expected = 'file = "a.ktx2"'
        self.check_all(
            {
                "same.toml": (image_case(f"{keys}values = {values[:8]}", expected), "pass"),
                "other.toml": (image_case(f"{keys}values = {values[1:9]}", expected), "wrong"),
                "flat.toml": (
                    image_case('format = "r8"\nsize = [8]', expected),
                    "invalid",
                    "holds a",
                ),
            }
        )
