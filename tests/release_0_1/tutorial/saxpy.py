from pathlib import Path

import numpy as np

import crosskern as ck

shader = ck.Shader.from_file(Path(__file__).with_name("saxpy.comp"))
x, y = np.array([1, 2, 3]), np.array([10, 20, 30])
result = ck.compare(shader, ck.Threads(3), x=x, y=y, alpha=2.0, count=3)
print("agree" if result.agree else result.divergences, result.outputs["y"])
