import os
import subprocess
import sys

import pytest
from tefspan.engine.kernels import has_bfloat16

GROWTH = """
import psutil, torch, tefspan.engine.kernels
weight = torch.ones(1, 256, 256, dtype=torch.bfloat16)

def megabytes_after(lengths):
    for length in lengths:
        weight.new_ones(1, length, 256).bmm(weight)
    return psutil.Process().memory_info().rss / 2**20

before = megabytes_after(range(700, 400, -1))
print(megabytes_after(range(400, 200, -1)) - before)
"""


@pytest.mark.skipif(not has_bfloat16(), reason="needs a CPU with bfloat16")
def test_memory_does_not_grow_with_the_number_of_shapes_that_were_multiplied():
    """With the kernels of all 200 kept, it grows by over 100 MB."""
    unset = {name: value for name, value in os.environ.items() if not name.endswith("CACHE_CAPACITY")}
    assert float(subprocess.check_output([sys.executable, "-c", GROWTH], env=unset)) < 30
