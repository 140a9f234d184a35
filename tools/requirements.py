"""Print Prong's requirements, with those of some extras, for pip: `requirements.py [--lowest] EXTRA...`."""

import sys
import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text(encoding="utf-8"))["project"]
extras = [project["optional-dependencies"][name] for name in sys.argv[1:] if name != "--lowest"]
for requirement in (line.partition(";")[0] for lines in (project["dependencies"], *extras) for line in lines):
    print(requirement.replace(">=", "==") if "--lowest" in sys.argv else requirement)
