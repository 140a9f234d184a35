"""Every compilation in the tests verifies the IR after each pass."""

import os

os.environ["PRONG_VERIFY"] = "1"
