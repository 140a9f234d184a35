"""Every compilation in the tests is a real one, and verifies the IR after each pass."""

import atexit
import os
import shutil
import tempfile

import prong

os.environ["PRONG_VERIFY"] = "1"

# Tests patch the compiler, which the cache cannot see. Those of the cache turn it on, in folders of their own.
os.environ["PRONG_CACHE_MB"] = "0"
os.environ["PRONG_CACHE_DIR"] = tempfile.mkdtemp(prefix="prong-tests-")
atexit.register(shutil.rmtree, os.environ["PRONG_CACHE_DIR"], ignore_errors=True)

# What the interpreter runs must never pass for compiled, so a test that wants it says `strict=False`.
prong.jit.__defaults__ = (*prong.jit.__defaults__[:-1], True)
