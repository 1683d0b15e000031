"""`shrink`, mostly with a Vulkan driver that takes `^` for `|`."""

import os
import pty
import signal
import subprocess

from harness import PASSING, PROGRAM, CliTest, case, planted

VULKAN = ("--backend", "vulkan")
LIBRARY = """
#pragma once
#include "library.glsl"
uint unused(uint x) { return x * x; }
uint mixed(uint a, uint b) {
#if ROUNDS > 1
  for (int round = 0; round < ROUNDS; ++round) a = (a << 1) ^ b;  /* The fault. */
#endif
  return a + unused(b);
}
"""
MIX = """#version 450
#include "library.glsl"
layout(local_size_x = 4) in;
layout(binding = 0) buffer B { uint v[]; };
uniform uint key;
void main() {
  uint i = gl_GlobalInvocationID.x;
  if (i >= v.length()) return;
  v[i] = mixed(v[i], key);
}
"""
STEPS = """
buffers.spare = { type = "f32", count = 64, random = { seed = 3 } }
buffers.v = { type = "u32", count = 64, random = { max = 1000 } }
sweep.ROUNDS = [1, 3]
[[steps]]
fill = { target = "spare", value = 2 }
[[steps]]
shader = "shaders/mix.comp"
defines = { ROUNDS = 1 }
params = { key = 255 }
bind = { B = "v" }
threads = [64]
repeat = 2
"""
SCRIPT = """[require]
GLSL >= 4.50
[compute shader]
#version 450
layout(local_size_x = 1) in;
layout(binding = 0) buffer B { uint a; uint b; uint c; };
void main() { b = a + 2u; c = a ^ b; }
[test]
ssbo 0 12
ssbo 0 subdata int 0 5
compute 1 1 1
probe ssbo uint 0 8 == 2
"""
ASSEMBLY = """
buffers.v = { type = "u32", values = [5, 3, 0, 0] }
[[steps]]
bind = { "0.0" = "v" }
groups = [1]
source = '''
OpCapability Shader
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main "main"
OpExecutionMode %main LocalSize 1 1 1
OpDecorate %block Block
OpMemberDecorate %block 0 Offset 0
OpDecorate %v DescriptorSet 0
OpDecorate %v Binding 0
%void = OpTypeVoid
%function = OpTypeFunction %void
%uint = OpTypeInt 32 0
%zero = OpConstant %uint 0
%three = OpConstant %uint 3
%block = OpTypeStruct %uint
%to_block = OpTypePointer StorageBuffer %block
%to_uint = OpTypePointer StorageBuffer %uint
%v = OpVariable %to_block StorageBuffer
%main = OpFunction %void None %function
%start = OpLabel
%first = OpAccessChain %to_uint %v %zero
%old = OpLoad %uint %first
%square = OpIMul %uint %old %old
OpStore %first %square
%new = OpBitwiseXor %uint %old %three
OpStore %first %new
OpReturn
OpFunctionEnd
'''
"""
EVERY_RESOURCE = """
buffers.v = { type = "f32", values = [1.5, 2.5] }
images.picture = { format = "rgba8ui", size = [1, 1], values = [1, 2, 3, 4] }
[[steps]]
source = '''
#version 450
layout(local_size_x = 1) in;
layout(constant_id = 4) const uint SEND = 0u;
layout(binding = 0) buffer B { float v[]; };
layout(binding = 1) uniform usampler2D picture;
layout(push_constant) uniform P { uint unused; uvec2 pushed; };
uniform uint loose;
void main() {
  v[0] = sqrt(float(texelFetch(picture, ivec2(0), 0).z ^ (SEND + pushed.y + loose)));
}
'''
bind = { B = "v", picture = "picture" }
constants = { SEND = 8 }
params = { pushed = [9, 16], loose = 1 }
groups = [1]
"""


class Shrink(CliTest):
    def shrink(self, name, *flags, out="small.toml", env=None):
        self.call("shrink", name, "--out", out, *flags, env=env)
        return (self.folder / out).read_text()

    def shrink_fault(self, name, *flags, out="small.toml"):
        """The result is wrong on the faulty driver alone, and has nothing undefined."""
        text = self.shrink(name, *VULKAN, *flags, out=out, env=planted("OpBitwiseXor"))
        self.call("run", out, *VULKAN, env=planted("OpBitwiseXor"), status="wrong")
        self.call("run", out, "--check")
        return text

    def test_unused_names_leave_a_declaration(self):
        body = "uint first, kept = v[i], list[2], other = v[2], last = 9u; v[i] = kept ^ other;"
        text = self.shrink_fault(self.write("a.toml", case(body, size=1)))
        self.assertNotRegex(text, "first|list|last")

    def test_a_random_case(self):
        self.call("generate", "--seeds", "2", "--out", ".")
        text = self.shrink_fault("seed_000002.toml")
        self.assertLess(text.count("\n"), 30, text)
        self.assertIn("[expect]", text)

    def test_includes_macros_steps_and_a_sweep(self):
        self.write("in/shaders/library.glsl", LIBRARY)
        self.write("in/shaders/mix.comp", MIX)
        text = self.shrink_fault(self.write("in/a.toml", STEPS))
        self.assertLess(text.count("\n"), 20, text)
        self.assertNotRegex(text, "unused|spare|include|repeat")
        done = self.call(
            "shrink", "in/a.toml", "--out", "in/shaders/library.glsl", status="invalid"
        )
        self.assertIn("is an input", done.stderr)

    def test_a_script_and_spirv(self):
        text = self.shrink_fault(self.write("a.shader_test", SCRIPT))
        self.assertIn("^", text)
        self.assertNotIn("+", text)
        self.assertNotIn("OpIMul", self.shrink_fault(self.write("b.toml", ASSEMBLY)))

    def test_amber(self):
        text = self.shrink_fault(self.write("a.toml", EVERY_RESOURCE), "--amber", out="small.amber")
        self.assertRegex(text, r"(?s)\A#!amber\n.*# void main.*SPIRV-ASM.*RUN .*EXPECT ")

    def test_undefined_behaviour_keeps_its_kind(self):
        body = "uint a = v[i] + 1u; if (a > 100u) a = v[9]; v[i] = a * 7u / (v[i] - 2u);"
        self.assertIn("division_by_zero", self.shrink(self.write("a.toml", case(body))))
        (row,) = self.report("run", "small.toml", "--check", status="wrong")["cases"]
        self.assertEqual(
            {each["kind"] for each in row["backends"][0]["findings"]}, {"division_by_zero"}
        )

    def test_a_loop_is_never_made_endless(self):
        body = "uint n = 0u; while (n != v[i]) { v[i] ^= 1u; n = v[i]; }"
        self.shrink_fault(self.write("a.toml", case(body)))

    def test_an_expectation_that_the_reference_denies(self):
        body = "if (i == 3u) v[i] = 0u; else v[i] = v[i] * v[i] + 2u;"
        text = self.shrink(self.write("a.toml", case(body, expect="values = [3, 6, 12, 0]")))
        self.assertIn("The reference does not contradict the device", text)
        self.assertIn(
            "v[2] is 11, expected 12", self.call("run", "small.toml", status="wrong").stdout
        )

    def test_an_interrupt_keeps_what_was_gained(self):
        self.call("generate", "--seeds", "2", "--out", ".")
        screen, terminal = pty.openpty()
        command = [PROGRAM, "shrink", "seed_000002.toml", "--out", "small.toml", *VULKAN]
        with subprocess.Popen(
            command,
            stdout=subprocess.DEVNULL,
            stderr=terminal,
            **self.options(planted("OpBitwiseXor")),
        ) as process:
            os.close(terminal)
            self.assertIn(b"tries", os.read(screen, 1000))
            process.send_signal(signal.SIGINT)
        os.close(screen)
        self.assertEqual(process.returncode, 130)
        self.call("run", "small.toml", *VULKAN, env=planted("OpBitwiseXor"), status="wrong")

    def test_refusals(self):
        self.write("good.toml", PASSING)
        self.write("bad.toml", case("v[i] = missing;"))
        for arguments, part in [
            (["good.toml", "--out", "small.toml"], "it passes"),
            (["bad.toml", "--out", "small.toml"], "'missing'"),
            (["good.toml", "--out", "./good.toml"], "is an input"),
            (["good.toml", "--out", "small.toml", "--amber"], "AmberScript"),
            (["none.toml", "--out", "small.toml"], "none.toml"),
            ([".", "--out", "small.toml"], "folder"),
        ]:
            self.assertIn(part, self.call("shrink", *arguments, status="invalid").stderr)
        self.assertEqual(
            sorted(path.name for path in self.folder.iterdir()), ["bad.toml", "good.toml"]
        )
