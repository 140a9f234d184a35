"""The operating systems, one module each."""

import sys

from prong.target.systems.base import System

SYSTEM: System
if sys.platform == "linux":
    from prong.target.systems.linux import Linux

    SYSTEM = Linux()
elif sys.platform == "darwin":
    from prong.target.systems.macos import MacOS

    SYSTEM = MacOS()
elif sys.platform == "win32":
    from prong.target.systems.windows import Windows

    SYSTEM = Windows()
else:
    SYSTEM = System()
