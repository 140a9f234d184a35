"""The machine code of each kernel is cached alone."""

import runpy

import numpy as np
import pytest

import prong

PROGRAM = """{}
def pipeline(a, b, picks):
    for i in range(len(a)):
        a[i] = a[i] * {} + 1
    for i in range(len(picks)):
        b[i] = a[picks[i]]
"""


def test_an_edit_compiles_only_the_kernels_that_it_changes(folder, tmp_path):
    def run(preamble, factor):
        """Gives the files that it adds."""
        before, path = set(folder.glob("kernels/*")), tmp_path / f"program{factor}.py"
        path.write_text(PROGRAM.format(preamble, factor))
        pipeline = prong.jit(runpy.run_path(str(path))["pipeline"])
        a, b = np.arange(5000.0), np.zeros(4000)
        pipeline(a, b, np.arange(4000))
        assert np.array_equal(b, np.arange(4000) * factor + 1)
        with pytest.raises(IndexError) as raised:
            pipeline(a, b, np.full(4000, 5000))
        assert raised.traceback[-1].lineno + 1 == 6 + len(preamble)
        return set(folder.glob("kernels/*")) - before

    cold, edited = run("", 2), run("\n\n", 3)
    assert len(cold) > len(edited) == 2  # the first loop, and the code that calls the kernels
