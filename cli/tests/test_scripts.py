"""piglit, Amber and VkScript files: every expectation counts, and nothing is skipped in silence."""

import re

from harness import HERE, CliTest

SCRIPTS = {path.suffix: path.read_text() for path in sorted((HERE / "scripts").iterdir())}
PIGLIT, AMBER, VKSCRIPT = SCRIPTS[".shader_test"], SCRIPTS[".amber"], SCRIPTS[".vkscript"]
HEADER = "[require]\nGLSL >= 4.30\n[compute shader]\n"


def next_line(text):
    return text.count("\n") + 1


class Scripts(CliTest):
    def test_the_format_comes_from_the_contents(self):
        expected = {}
        for i, text in enumerate(SCRIPTS.values()):
            expected[f"{i}.toml"] = (text, "pass")
            expected[f"{i}.txt"] = (text.replace("\n", "\r\n").encode("utf-16"), "pass")
        self.check_all(expected, "--validate")

    def test_adding_one_to_any_expected_value_fails_at_its_line(self):
        expected = {}
        for suffix, text in SCRIPTS.items():
            lines = text.splitlines()
            for i, line in enumerate(lines):
                if found := re.fullmatch(r"(.* )([\d.]+)(\)? #!)", line):
                    changed = f"{found[1]}{float(found[2]) + 1:g}{found[3]}"
                    name = f"{i + 1}{suffix}"
                    script = "\n".join([*lines[:i], changed, *lines[i + 1 :]])
                    expected[name] = (script, "wrong", f"{name}:{i + 1}:")
        self.assertEqual(len(expected), 20)
        self.check_all(expected)

    def test_comparisons_of_whole_buffers_can_fail(self):
        self.check_all({
            "same.amber": (AMBER.replace("COPY sums TO copy", ""), "wrong", "'sums' has 301"),
            "rms.amber": (AMBER.replace("TOLERANCE 1.42", "TOLERANCE 1.41"), "wrong", "1.41421"),
            "emd.amber": (AMBER.replace(" 0.008", " 0.007"), "wrong", "0.0078125"),
        })  # fmt: skip

    def test_a_buffer_may_be_smaller_than_its_block(self):
        text = """#!amber
            SHADER compute s GLSL
            layout(binding = 0) buffer B { int v[64]; };
            void main() { v[1] = 7; }
            END
            BUFFER b DATA_TYPE int32 DATA 1 2 END
            BUFFER copy DATA_TYPE int32 SIZE 2 FILL 0
            PIPELINE compute p
              ATTACH s
              BIND BUFFER b AS storage DESCRIPTOR_SET 0 BINDING 0
            END
            RUN p 1 1 1
            COPY b TO copy
            EXPECT b EQ_BUFFER copy
            EXPECT copy IDX 0 EQ 1 7
        """
        self.check_all(
            {"a.txt": (text, "pass"), "b.txt": (text + "EXPECT b IDX 8 EQ 0", "invalid")}
        )

    def test_what_is_not_understood_is_unsupported_at_its_line(self):
        additions = [
            (PIGLIT, "draw rect -1 -1 2 2"),
            (PIGLIT, "[fragment shader]"),
            (PIGLIT, "probe depth 0 0 0.5"),
            (PIGLIT, "compute 1 1 1 twice"),
            (PIGLIT, "texture shadowRect 0 (4, 4)"),
            (VKSCRIPT, "draw rect -1 -1 2 2"),
            (VKSCRIPT, "probe all rgb 0 0 0"),
            (VKSCRIPT, "ssbo 0 subdata int 0 -010"),
            (VKSCRIPT, "[vertex shader passthrough]"),
            (AMBER, "SHADER vertex v PASSTHROUGH"),
            (AMBER, "SHADER compute h HLSL"),
            (AMBER, "PIPELINE graphics g"),
            (AMBER, "IMAGE i CUBE DATA_TYPE float"),
            (AMBER, "RUN first DRAW_RECT POS 0 0 SIZE 1 1"),
            (AMBER, "SAMPLER s UNNORMALIZED_COORDS"),
            (AMBER, "DEVICE_EXTENSION VK_NOBODY_has_this"),
            (AMBER, "SHADER compute s SPIRV-TEXT"),
            (PIGLIT, "texparameter 3D mag linear"),
        ]
        self.check_all({
            f"{i}.txt": (text + more, "unsupported", f"{i}.txt:{next_line(text)}:")
            for i, (text, more) in enumerate(additions)
        })  # fmt: skip

    def test_faults_name_their_line(self):
        additions = [
            (PIGLIT, "probe ssbo int 2 8 == 0"),
            (PIGLIT, "probe rgb 2 0 0 0 0"),
            (PIGLIT, "uniform vec2 weights 1"),
            (PIGLIT, "uniform int absent 1"),
            (VKSCRIPT, "probe ssbo vec2 1:2 0 == 1"),
            (VKSCRIPT, "probe ssbo int 7 0 == 1"),
            (AMBER, "EXPECT sums IDX 32 EQ 0"),
            (AMBER, "EXPECT sums IDX 0 EQ one"),
            (AMBER, "BUFFER open DATA_TYPE float DATA 1"),
            (AMBER, "RUN frist 1 1 1"),
        ]
        self.check_all({
            f"{i}.txt": (text + more, "invalid", f"{i}.txt:{next_line(text)}:")
            for i, (text, more) in enumerate(additions)
        })  # fmt: skip

    def test_a_misspelt_command_is_invalid(self) -> None:
        self.check_all({
            "a.txt": (AMBER + "EXPCET sums IDX 0 EQ 1", "invalid", "'EXPECT'"),
            "b.txt": (AMBER + "EXPECT sums EQ_BUFER copy", "invalid", "'EQ_BUFFER'"),
            "c.txt": (PIGLIT + "prbe ssbo int 2 0 == 0", "invalid", "'probe'"),
            "d.txt": (VKSCRIPT + "compte 1 1 1", "invalid", "'compute'"),
            "e.txt": (AMBER + "EXPECT sums IXD 0 EQ 1", "invalid", "IDX"),
            "f.txt": (AMBER + "BUFFER b DATA_TYPE unit32 SIZE 1 FILL 0", "invalid", "'unit32'"),
            "g.txt": (AMBER.replace("AS storage", "AS storgae"), "invalid", "mean 'storage"),
            "h.txt": (AMBER.replace("SHADER compute", "SHADER compte"), "invalid", "'compute'"),
            "i.txt": (PIGLIT.replace("[test]", "[tets]"), "invalid", "[test]"),
            "j.txt": (AMBER + "DEVICE_FEATURE noSuch", "unsupported", "crosskern does not know"),
        })  # fmt: skip

    def test_data_is_read_as_amber_reads_it(self) -> None:
        def amber(*lines: str) -> str:
            return "\n".join(("#!amber", *lines))

        spaced = "BUFFER {0} DATA_TYPE float[] STD140 DATA {1} {1} END".format
        rms = amber(spaced("a", 1), spaced("b", 0), "EXPECT a RMSE_BUFFER b TOLERANCE 0.6")
        halves = amber(
            "BUFFER h DATA_TYPE float16 DATA 1.0009 -1.0009 END", "EXPECT h IDX 0 EQ 1 -1"
        )
        copy = amber(
            "BUFFER a DATA_TYPE uint32 DATA 1 2 3 END", "BUFFER b DATA_TYPE uint32 SIZE 1 FILL 9",
            "EXPECT b IDX 0 EQ 9", "COPY a TO b", "EXPECT b IDX 0 EQ 1 2 3",
        )  # fmt: skip
        red = amber(
            "IMAGE i FORMAT R32_SFLOAT DIM_2D WIDTH 1 HEIGHT 1 FILL 1.0",
            "EXPECT i IDX 0 0 SIZE 1 1 EQ_RGBA 255 255 255 0",
        )
        self.check_all({
            "rms.txt": (rms, "wrong", "is 1, over 0.6"),
            "halves.txt": (halves, "pass"),
            "copy.txt": (copy, "pass"),
            "red.txt": (red, "pass"),
            "dark.txt": (red.replace("RGBA 255", "RGBA 0"), "wrong"),
        })  # fmt: skip

    def test_data_is_read_as_piglit_reads_it(self) -> None:
        text = f"""{HEADER}layout(local_size_x = 1) in;
            uniform isampler2D t; layout(std430) buffer B {{ double d; ivec2 texel; }};
            void main() {{ d += 0.2lf; texel = texelFetch(t, ivec2(1, 2), 0).rg; }}
            [test]
            ssbo 0 16
            ssbo 0 subdata double 0 0.1
            texture integer 0 (4, 4) (10, 20) GL_RG32I
            compute 1 1 1
            probe ssbo double 0 0 == 0.3
            probe ssbo int 0 8 == 11
            probe ssbo int 0 12 == 22
        """
        self.check_all({
            "a.txt": (text, "pass"),
            "b.txt": (text.replace("0.3", "0.300000000000001"), "wrong"),
            "c.txt": (text.replace("== 0.3", "!= 0.3"), "wrong"),
        })  # fmt: skip

    def test_what_a_pipeline_binds_is_held_against_the_shader(self):
        def pipeline(bind):
            return f"{AMBER}DERIVE_PIPELINE p FROM painter\n{bind}\nEND\nRUN p 1 1 1"

        slot = "DESCRIPTOR_SET 0 BINDING"
        self.check_all({
            f"{i}.txt": (pipeline(bind), status, f"{i}.txt:{next_line(AMBER) + 1}:")
            for i, (bind, status) in enumerate([
                (f"BIND BUFFER target AS sampled_image {slot} 1", "invalid"),
                (f"BIND BUFFER absent AS storage {slot} 7", "invalid"),
                (f"BIND BUFFER sums AS nonsense {slot} 7", "unsupported"),
                (f"BIND {slot} 7", "unsupported"),
                ("BIND SAMPLER repeating KERNEL ARG_NAME x", "unsupported"),
            ])
        })  # fmt: skip

    def test_each_axis_has_its_own_address_mode(self):
        def amber(*axes):
            modes = "".join(f" ADDRESS_MODE_{axis} mirrored_repeat" for axis in axes)
            return AMBER.replace("SAMPLER repeating\n", f"SAMPLER repeating{modes}\n")

        def piglit(texture, *commands):
            return f"""{HEADER}layout(local_size_x = 1) in;
                uniform sampler2D s; buffer B {{ float red; }};
                void main() {{ red = texture(s, vec2(1.25)).r + texture(s, vec2(0.375, 1.25)).g; }}
                [test]
                ssbo 0 4
                {texture}
                {chr(10).join(commands)}
                compute 1 1 1
                probe ssbo float 0 0 == 1
            """

        rgbw, wrap = "texture rgbw 0 (2, 2)", "texparameter 2D wrap_{} repeat".format
        blank = "texture storage 0 2D GL_RGBA8 (1 2 2)\nfb tex 2d 0\nclear color 1 0 0 0\nclear"
        self.check_all({
            "u.txt": (amber("U"), "wrong", "expected (0.2, 0, 1, 1)"),
            "uv.txt": (amber("U", "V"), "wrong", "expected (0.2, 0, 1, 1)"),
            "w.txt": (amber("W"), "pass"),
            "s.txt": (piglit(rgbw, wrap("s")), "wrong", "is 0, expected 1"),
            "st.txt": (piglit(rgbw, wrap("s"), wrap("t")), "pass"),
            "default.txt": (piglit(blank, wrap("s")), "pass"),
        })  # fmt: skip

    def test_levels_borders_and_depth_tests(self):
        def piglit(minifying, green):
            return f"""{HEADER}layout(local_size_x = 1) in;
                uniform sampler2D s; buffer B {{ float green; }};
                void main() {{ green = textureLod(s, vec2(0.5), 0.75).g; }}
                [test]
                ssbo 0 4
                texture miptree 0
                texparameter 2D min {minifying}
                compute 1 1 1
                probe ssbo float 0 0 == {green}
            """

        amber = """#!amber
            SHADER compute c GLSL
            #version 450
            layout(binding = 0) uniform sampler2DShadow depth;
            layout(binding = 1) uniform sampler2D levels;
            layout(binding = 2) buffer B { vec4 v; };
            void main() {
              v = vec4(textureLod(depth, vec3(0.5, 0.5, 0.25), 0),
                       textureLod(levels, vec2(0.5), 0).r,
                       textureLod(levels, vec2(0.5), 1).r, textureLod(levels, vec2(0.5, 3), 0).r);
            }
            END
            IMAGE depth FORMAT D32_SFLOAT DIM_2D WIDTH 1 HEIGHT 1 FILL 0.5
            IMAGE levels FORMAT R32_SFLOAT MIP_LEVELS 2 DIM_2D WIDTH 2 HEIGHT 2 FILL 7.0
            BUFFER b DATA_TYPE float SIZE 4 FILL 9.0
            SAMPLER tests COMPARE on COMPARE_OP less_or_equal
            SAMPLER white ADDRESS_MODE_V clamp_to_border BORDER_COLOR float_opaque_white
            PIPELINE compute p
              ATTACH c
              BIND BUFFER depth AS combined_image_sampler SAMPLER tests DESCRIPTOR_SET 0 BINDING 0
              BIND BUFFER levels AS combined_image_sampler SAMPLER white DESCRIPTOR_SET 0 BINDING 1
              BIND BUFFER b AS storage DESCRIPTOR_SET 0 BINDING 2
            END
            RUN p 1 1 1
            EXPECT b IDX 0 EQ 1.0 7.0 0.0 1.0
        """
        self.check_all({
            "mips.txt": (piglit("nearest_mipmap_nearest", 1), "pass"),
            "base.txt": (piglit("nearest", 0), "pass"),
            "amber.txt": (amber, "pass"),
        })  # fmt: skip

    def test_opengl_state_is_as_in_piglit(self):
        text = f"""{HEADER}layout(local_size_x = 1) in;
            uniform int a[2]; uniform bvec2 on; uniform U {{ int u; }} blocks[2];
            layout(rgba32i) uniform iimage2D image;
            void main() {{ imageStore(image, ivec2(0), ivec4(a[0], on, -4)); }}
            [test]
            texture integer 0 (1, 1) (0, 0) GL_RGBA32I
            image texture 0 GL_RGBA32I
            uniform int a 7
            uniform vec2 on 0 0.5
            compute 1 1 1
            fb tex 2d 0
            clear
            texture rgbw 1 (2, 2)
            fb draw tex 2d 1
            clear color 0 0 1 1
            clear
            tolerance 9 9 9 9
            relative probe rect rgba int (0, 0, 1, 1) (7, 0, 1, -4)
            tolerance 0 0 0 0
            fb read tex 2d 1
            probe all rgb 0 0 1
        """
        self.check_all({
            "a.txt": (text, "pass"),
            "b.txt": (text.replace("1, -4)\n", "1, -3)\n"), "wrong", "b.txt:21:"),
            "c.txt": (text.replace("a[0],", "blocks[1].u,"), "unsupported", "c.txt:13:"),
        })  # fmt: skip

    def test_a_shader_that_never_runs_must_still_compile(self):
        text = "[compute shader]\nvoid main() { x; }\n[test]\nssbo 0 subdata int 0 1"
        self.check_all({
            "a.txt": (text, "invalid", "a.txt:2:"),
            "b.txt": (text.replace("x;", ""), "pass"),
            "c.amber": (AMBER.removeprefix("#!amber"), "invalid", "c.amber:1:", "#!amber"),
        })  # fmt: skip

    def test_a_derivative_group_and_its_size_may_be_in_different_units(self):
        text = (
            HEADER
            + """
            layout(local_size_x = 4, local_size_y = 2) in;
            [compute shader]
            #extension GL_NV_compute_shader_derivatives : require
            layout(derivative_group_quadsNV) in;
            void main() {}
            [test]
            link success
        """
        )
        for cell in self.report("run", self.write("a.txt", text), status=None)["cases"][0][
            "backends"
        ]:
            self.assertTrue(
                cell["status"] == "pass" or "needs derivatives" in cell["message"], cell
            )
        self.check_all({"b.txt": (text.replace("y = 2", "y = 3"), "invalid", "multiple of two")})
        mixed = text.replace(
            "2) in;",
            "2) in;\n#extension GL_NV_compute_shader_derivatives : require\n"
            "layout(derivative_group_linearNV) in;",
        )
        self.check_all({"c.txt": (mixed.replace("success", "error"), "pass")})

    def test_a_vendor_function_that_the_compiler_lacks(self):
        text = (
            HEADER
            + """#extension GL_INTEL_shader_atomic_float_minmax : require
            layout(local_size_x = 1) in;
            shared float s;
            void main() { atomicCompSwap(s, 1.0, 2.0); }
        """
        )
        self.check_all({"a.txt": (text, "unsupported", "a.txt:7", "atomicCompSwap")})

    def test_linking(self):
        good = HEADER + "layout(local_size_x = 1) in;\nvoid main() {}\n[test]\n"
        bad = good.replace("{}", "{ missing(); }")
        self.check_all({
            "a.txt": (good + "link success", "pass"),
            "b.txt": (bad + "link error", "wrong", "does not compile"),
            "f.txt": (good.replace("main", "other") + "link error", "pass"),
            "c.txt": (good + "link error", "wrong", "c.txt:7:"),
            "d.txt": (bad + "link success", "invalid", "d.txt:5"),
            "e.txt": (good.replace("= 1)", "= 1024, local_size_y = 1024)") + "link error", "pass"),
        })  # fmt: skip
