"""What `optimize` must keep, where drivers other than CI's are free to differ."""

from harness import CliTest, case

EXTENSIONS = """#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_ballot : require
"""


class Optimizer(CliTest):
    def test_a_subgroup_operation_before_a_break_stays_in_its_loop(self):
        # Invocations with one key leave together, so the largest key among them is their own.
        body = """for (uint key = v[i];;) {
          if (subgroupBroadcastFirst(key) == key) { v[i] = 10u * subgroupMax(key); break; }
        }"""
        text = case(body, expect="values = [10, 20, 30, 40]", step="optimize = true")
        self.run_one(text.replace("450\n", "450\n" + EXTENSIONS))
