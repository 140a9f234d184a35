"""Marks for the tests that need what only some systems have."""

import os
import sys

import pytest

IS_EMULATED = "QEMU_LD_PREFIX" in os.environ

posix = pytest.mark.skipif(os.name != "posix", reason="needs fork, signals, limits or modes of files")
windows = pytest.mark.skipif(os.name != "nt", reason="needs Windows")
linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
unemulated = pytest.mark.skipif(
    IS_EMULATED, reason="qemu has no C compiler, sets no limit on memory, and cannot fork beside threads"
)
