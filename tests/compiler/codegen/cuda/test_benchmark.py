"""`make bench-cuda` checks and times Prong, with and without transfers."""

import re

from benchmarks import gpu


def test_a_small_run(capsys):
    assert not gpu.main(["srad", "--size", "small", "--rounds", "1"])
    assert len(re.findall(r"^srad +\d+\.\d+$", capsys.readouterr().out, re.MULTILINE)) == 2
