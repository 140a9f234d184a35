"""Export `diffuse` into the wheel, which then suits any Python on this platform."""

import subprocess
import sys
from pathlib import Path

from setuptools import Distribution, setup
from setuptools.command.bdist_wheel import bdist_wheel
from setuptools.command.build_py import build_py

EXPORTS = {"src/heatflow/kernels.py:diffuse": ["f64[:,:]", "100"]}


class BuildAndExport(build_py):
    def run(self):
        super().run()
        folder = Path(self.build_lib, "heatflow", "_compiled")
        for target, arguments in EXPORTS.items():
            subprocess.run([sys.executable, "-m", "prong", "export", target, *arguments, "--out", folder], check=True)


class WithLibraries(Distribution):
    def has_ext_modules(self):
        return True


class ForAnyPython(bdist_wheel):
    def get_tag(self):
        return "py3", "none", super().get_tag()[2]


setup(distclass=WithLibraries, cmdclass={"build_py": BuildAndExport, "bdist_wheel": ForAnyPython})
