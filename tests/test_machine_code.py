import os
import subprocess
import sys

import numpy as np
import pytest

from mrsclass.machine_code import aligned, machine_code, subroutine

SCRIPT = """
import sys
import numpy as np
from mrsclass.machine_code import machine_code

@machine_code
def fill(values):
    for i in range(len(values)):
        values[i] = {} * i

fill(values := np.zeros(3))
print(values[2], "numba" in sys.modules)
"""
PARTS = """
from mrsclass.machine_code import subroutine

@subroutine
def factor():
    return {}
"""


@subroutine
def total(row):
    result = 0.0
    for value in row:
        result += value
    return result


@machine_code
def scaled_sums(matrix, factor, sums):
    for i in range(len(matrix)):
        sums[i] = factor * total(matrix[i])


def test_a_loop_is_made_for_each_kind_of_arguments():
    for dtype, factor in (np.float64, 2), (np.float32, 0.5):
        matrix, sums = np.arange(12, dtype=dtype).reshape(3, 4), np.zeros(3, dtype)
        scaled_sums(matrix, factor, sums)
        np.testing.assert_array_equal(sums, factor * matrix.sum(axis=1))


def test_a_strided_array_is_refused():
    with pytest.raises(ValueError, match="C-contiguous"):
        scaled_sums(np.ones((3, 4))[:, ::2], 2, np.zeros(3))


def test_an_aligned_array_starts_a_cache_line():
    arrays = [aligned(3, count, dtype=np.float32) for count in range(1, 9)]
    assert {array.ctypes.data % 64 for array in arrays} == {0}
    assert (arrays[-1].shape, arrays[-1].dtype) == ((3, 8), np.float32)


def test_stored_code_is_used_without_numba_unless_it_is_stale_damaged_or_exposed(tmp_path):
    def run(factor, **more):
        (tmp_path / "script.py").write_text(SCRIPT.format(factor))
        command = [sys.executable, tmp_path / "script.py"]
        names = {"XDG_CACHE_HOME": str(tmp_path / "cache"), "PYTHONPATH": os.pathsep.join(sys.path)}
        return subprocess.check_output(command, env=os.environ | names | more, text=True).split()

    (tmp_path / "__pycache__").touch()  # As in an installation that cannot be written to.
    assert run(2, NUMBA_DISABLE_JIT="1") == ["4.0", "False"]
    assert run(2) == ["4.0", "True"]
    assert run(2) == ["4.0", "False"]
    (stored,) = (tmp_path / "cache/mrsclass").iterdir()
    stored.write_bytes(stored.read_bytes()[:200])
    assert run(2) == ["4.0", "True"]
    assert run(3) == ["6.0", "True"]
    if os.name == "posix":
        stored.parent.chmod(0o777)
        assert run(3) == ["6.0", "True"]


def test_stored_code_follows_the_subroutines_and_constants_of_other_files(tmp_path):
    def run(factor, offset):
        (tmp_path / "parts.py").write_text(PARTS.format(factor))
        (tmp_path / "constants.py").write_text(f"OFFSET = {offset}")
        names = {"PYTHONPATH": os.pathsep.join(sys.path), "PYTHONDONTWRITEBYTECODE": "1"}
        command = [sys.executable, tmp_path / "script.py"]
        return subprocess.check_output(command, env=os.environ | names, text=True).split()

    imports = "from constants import OFFSET\nfrom parts import factor\n"
    (tmp_path / "script.py").write_text(imports + SCRIPT.format("OFFSET + factor()"))
    assert run(2, 0) == ["4.0", "True"]
    assert run(2, 0) == ["4.0", "False"]
    assert run(3, 0) == ["6.0", "True"]
    assert run(3, 1) == ["7.0", "True"]
