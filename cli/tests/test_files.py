"""Files as people save them, and input past the limits."""

import resource
import struct

from harness import PASSING, CliTest, case, npy, png, read_npy

MASK = 2**64 - 1


def image_case(file, texel_format, values, more=""):
    return f"""
        [images.a]
        format = "{texel_format}"
        file = "{file}"
        {more}
        [[steps]]
        copy = {{ from = "a", to = "b" }}
        [images.b]
        format = "{texel_format}"
        size = [2, 1]
        [expect.b]
        values = {values}
    """


def splitmix(seed, index):
    bits = (seed + (index + 1) * 0x9E3779B97F4A7C15) & MASK
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 & MASK
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB & MASK
    return bits ^ bits >> 31


class Files(CliTest):
    def test_text_encodings(self):
        shader = PASSING.split("'''")[1]
        self.write("sché ma/s.comp", shader.replace("\n", "\r\n").encode("utf-16"))
        by_file = PASSING.replace(f"source = '''{shader}'''", 'shader = "s.comp"')
        broken = PASSING.replace("*= 2u", "*= two").replace("\n", "\r\n")
        self.check_all({
            "bom.toml": (PASSING.encode("utf-8-sig"), "pass"),
            "crlf.toml": (PASSING.replace("\n", "\r\n"), "pass"),
            "utf16.toml": (PASSING.encode("utf-16"), "pass"),
            "tabs.toml": (PASSING.replace(" = ", "\t=\t"), "pass"),
            "sché ma/é.toml": (by_file, "pass"),
            "line.toml": (broken.encode("utf-16"), "invalid", "line.toml:12"),
            "reals.toml": (PASSING.replace("[1, 2,", "[1.0, 2e0,"), "pass"),
            "comma.toml": (case("", 'values = ["1,5"]', kind="f32"), "invalid", ':4: "1,5"'),
        })  # fmt: skip

    def test_npy(self):
        self.write("c.npy", npy("<f4", (2, 3), [1, 2, 3, 4, 5, 6]))
        self.write("fortran.npy", npy("<f4", (2, 3), [1, 4, 2, 5, 3, 6], fortran=True))
        self.write("big.npy", npy(">f8", (2, 3), [1, 2, 3, 4, 5, 6]))
        self.write("ints.npy", npy("<i8", (6,), [1, 2, 3, 4, 5, 6]))
        self.write("raw.bin", struct.pack("<6f", 1, 2, 3, 4, 5, 6))
        self.write("cut.npy", npy("<f4", (2, 3), [1, 2, 3, 4, 5]))
        self.write("complex.npy", npy("<f4", (1,), [1, 2]).replace(b"<f4", b"<c8"))
        self.write("half.npy", npy("<f4", (2, 1), [1, 0.5]))

        def load(file):
            return case(
                "v[i] += 1.0;", f'file = "{file}"', "values = [2, 3, 4, 5, 5, 6]", kind="f32"
            )

        good = ("c.npy", "fortran.npy", "big.npy", "ints.npy", "raw.bin")
        self.check_all({file + ".toml": (load(file), "pass") for file in good} | {
            "cut.toml": (load("cut.npy"), "invalid", "needs 24 bytes", "holds 20"),
            "complex.toml": (load("complex.npy"), "invalid", "<c8"),
            "lossy.toml": (case("", 'file = "half.npy"'), "invalid", "element 1 is 0.5"),
            "channels.toml": (image_case("c.npy", "rgba32f", []), "invalid", "(2, 3)", "[4]"),
            "swapped.toml": (image_case("c.npy", "r32f", [], "size = [2, 3]"), "invalid", "(3, 2)"),
        })  # fmt: skip

    def test_npy_becomes_what_the_shader_declares(self) -> None:
        self.write("doubles.npy", npy("<f8", (4,), [1, 2, 3, 4.5]))
        self.write("wide.npy", npy("<i8", (4,), [1, 2, 3, 2**24 + 1]))
        self.write("points.npy", npy("<f8", (4, 3), range(12)))
        self.write("padded.npy", npy("<f4", (3, 4), range(12)))
        self.write("flat.npy", npy("<f4", (12,), range(12)))

        def load(file: str, member: str, body: str, values: object = None, top: str = "") -> str:
            expect = f"values = {values}" if values else ""
            text = case(body, f'file = "{file}"', expect, top=top, size=1)
            return text.replace('type = "u32"', "").replace("uint v[];", member)

        floats, add = "float v[];", "v[1] += 100.0;"
        points = [0, 1, 2, 103, 104, 105, *range(6, 12)]
        padded = [0, 1, 2, 3, 104, 105, 106, *range(7, 12)]
        stated = load("doubles.npy", "uint v[];", "v[1] = 0u;", [0, 2, 3, 4.5])
        self.write("five.npy", npy("<f4", (5, 3), range(15)))
        self.write("singles.npy", npy("<f4", (4,), [1, 2, 3, 4]))
        self.write("photo.png", png(2, 1, 8, 0, [[51, 255]]))
        copy = '[buffers.x]\nfile = "doubles.npy"\n[[steps]]\ncopy = { from = "x", to = "v" }'
        copied = case(add, "count = 4", "values = [1, 102, 3, 4.5]", top=copy, kind="f32", size=1)
        views = "uint u[]; }; layout(std430, binding = 0) buffer F { float v[];"
        self.check_all({
            "copied.toml": (copied, "pass"),
            "views.toml": (load("singles.npy", views, add + "u[0] = 0u;", [0, 102, 3, 4]), "pass"),
            "vec4.toml": (load("points.npy", "vec4 v[];", add), "invalid", "vec4[]", "(4, 3)"),
            "five.toml": (load("five.npy", "vec3 v[4];", add), "invalid", "vec3[4]", "(5, 3)"),
            "photo.toml": (load("photo.png", floats, add), "invalid", "u8", "float[]"),
            "floats.toml": (load("doubles.npy", floats, add, [1, 102, 3, 4.5]), "pass"),
            "uints.toml": (load("wide.npy", "uint v[];", "++v[0];", [2, 2, 3, 2**24 + 1]), "pass"),
            "points.toml": (load("points.npy", "vec3 v[];", add, points), "pass"),
            "fixed.toml": (load("points.npy", "vec3 v[4];", add, points), "pass"),
            "padded.toml": (load("padded.npy", "vec3 v[];", add, padded), "pass"),
            "flat.toml": (load("flat.npy", "vec3 v[];", add), "invalid", "padding", "either"),
            "cut.toml": (load("doubles.npy", "int v[];", "++v[0];"), "invalid", "f64", "int[]"),
            "round.toml": (load("wide.npy", floats, add), "invalid", "i64", "float[]", "16777217"),
            "mix.toml": (load("doubles.npy", "uint n; " + floats, add), "invalid", "f64", "uint n"),
            "typed.toml": (stated.replace("file =", 'type = "f64"\nfile ='), "pass"),
            "stored.toml": ("format = 1" + stated, "pass"),
        }, "--out", "out")  # fmt: skip
        self.assertEqual(read_npy(self.folder / "out/points/gl/v.npy"), ((4, 3), points))

    def test_dots_in_strings_and_comments_are_no_nesting(self) -> None:
        terms = " + ".join(["0.5"] * 300)
        text = case(f"v[i] = uint({terms});", expect="fill = 150", top="# " + "a." * 300)
        self.run_one(text)

    def test_pictures_keep_their_own_numbers(self) -> None:
        whole = png(2, 1, 8, 0, [[51, 255]])
        self.write("flipped.png", whole[:-13] + bytes([whole[-13] ^ 1]) + whole[-12:])
        self.write("one.png", png(2, 1, 1, 0, [[0b01000000]]))
        self.write("four.png", png(2, 1, 4, 0, [[0x3F]]))
        self.write("deep.png", png(1, 1, 16, 0, [[3, 232]]))
        self.write("array.bin", npy("<u4", (4,), [1, 2, 3, 4]))
        deep = case("", 'file = "deep.png"', "values = [1000, 1000, 1000, 65535]")
        self.check_all({
            "flipped.toml": (image_case("flipped.png", "r8", []), "invalid", "CRC"),
            "one.toml": (image_case("one.png", "r8ui", [0, 1]), "pass"),
            "four.toml": (image_case("four.png", "r8ui", [3, 15]), "pass"),
            "unit.toml": (image_case("four.png", "r8", [51, 255]), "pass"),
            "deep.toml": (deep, "pass"),
            "array.toml": (case("", 'file = "array.bin"', "values = [1, 2, 3, 4]"), "pass"),
        })  # fmt: skip

    def test_png(self):
        self.write("rgb.png", png(2, 1, 8, 2, [[51, 51, 51, 255, 255, 255]]))
        self.write("grey.png", png(2, 1, 8, 0, [[51, 255]]))
        self.write("palette.png", png(2, 1, 8, 3, [[1, 0]], bytes([255] * 3 + [51] * 3)))
        self.write("wide.png", png(2, 1, 16, 0, [[51, 51, 255, 255]]))
        self.write("fine.png", png(2, 1, 16, 0, [[1, 2, 3, 4]]))
        self.write("colour.png", png(2, 1, 8, 2, [[1, 2, 3, 4, 5, 6]]))
        self.write("cut.png", png(2, 1, 8, 0, [[51, 255]])[:45])
        expected = {
            "fine.toml": (image_case("fine.png", "r16", [258, 772]), "pass"),
            "narrow.toml": (image_case("fine.png", "r8ui", []), "invalid", "258", "r8ui"),
            "colour.toml": (image_case("colour.png", "r8", []), "invalid", "colour"),
            "cut.toml": (image_case("cut.png", "r8", []), "invalid", "cut.png"),
        }
        for file in ("rgb.png", "grey.png", "palette.png", "wide.png"):
            for name, values in (("rgba8", [51] * 3 + [255] * 5), ("r32f", [0.2, 1])):
                expected[f"{file}.{name}.toml"] = (image_case(file, name, values), "pass")
        self.check_all(expected)

    def test_random_data_is_as_documented(self):
        text = case("", "count = 50\nrandom = { seed = 7, min = -3, max = 3 }", kind="i32")
        text = "compare = false" + text
        text += '[buffers.f]\ntype = "f64"\ncount = 50\nrandom = { seed = 8, min = 0, max = 4 }'
        self.run_one(text, "--out", ".", "--backend", "gl")
        self.assertEqual(
            read_npy(self.folder / "gl/v.npy")[1], [splitmix(7, i) % 7 - 3 for i in range(50)]
        )
        self.assertEqual(
            read_npy(self.folder / "gl/f.npy")[1],
            [(splitmix(8, i) >> 11) / 2**51 for i in range(50)],
        )

    def test_input_past_the_limits_is_refused_without_the_memory(self):
        self.write("huge.npy", npy("<f4", (2**40, 2**40), [1]))
        self.write("huge.png", png(16000, 16000, 8, 0, [[0]]))
        with open(self.folder / "long.toml", "wb") as file:
            file.truncate(2**33)
        sweep = "[sweep]\n" + "".join(f"{name} = {list(range(100))}\n" for name in "ABCDE")
        inputs = {
            "count.toml": (case("", "count = 1e15\nfill = 1"), "limit"),
            "repeat.toml": (case("", step="repeat = 1_000_000_000_000"), "1000000"),
            "lists.toml": ("a = " + "[" * 100000, "nest"),
            "keys.toml": ("a." * 100000 + "b = 1", "nest"),
            "npy.toml": (case("", 'file = "huge.npy"'), "bytes"),
            "png.toml": (image_case("huge.png", "r8", []), "pixels"),
            "image.toml": ('[images.a]\nformat = "r8"\nsize = [4e9, 4e9, 4e9]', "limit"),
            "sweep.toml": (PASSING + sweep, "4096"),
            "size.amber": (
                "#!amber\nBUFFER b DATA_TYPE float SIZE 4000000000 SERIES_FROM 0 INC_BY 1",
                "limit",
            ),
            "repeat.amber": ("#!amber\nREPEAT 4000000000\nCOPY a TO b\nEND", "1000000"),
            "size.vkscript": ("[test]\nssbo 0 subdata float 4000000000 1", "limit"),
        }
        names = [self.write(name, text) for name, (text, _) in inputs.items()]

        def cap():
            resource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31))

        *rows, long = self.report("run", *names, "long.toml", "--backend", "gl",
                                  status="invalid", preexec_fn=cap)["cases"]  # fmt: skip
        self.assertIn(str(32 << 20), long["backends"][0]["message"])
        for row in rows:
            with self.subTest(row["file"]):
                self.assertIn(row["status"], ("invalid", "unsupported"))
                self.assertIn(inputs[row["file"]][1], row["backends"][0]["message"])
