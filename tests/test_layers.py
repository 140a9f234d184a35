"""Imports point down only."""

import ast
from pathlib import Path

import pytest

import prong

LAYERS = [
    "sources", "errors", "advice", "limits", "cache", "progress", "pickling", "places", "structures", "closures",
    "cooperation", "residents", "signature", "results", "runtime", "variant", "persistence",
    "ir", "analysis", "construct", "staging", "library", "frontend", "transforms", "schedule", "legalize", "memory",
    "backends", "pipeline", "fallback", "standalone", "debug", "report", "entry", "translation", "dispatch", "cli",
    "commands", "demo", "__init__", "__main__",
]  # fmt: skip
# A sub-command is loaded when it runs, and the CUDA runtime when an argument is on the GPU.
UPWARDS = {("residents", "runtime"), ("cli", "commands"), ("cli", "demo")}
ROOT = Path(prong.__file__).parent


def imported_by(path):
    for node in ast.walk(ast.parse(path.read_text())):
        names = [alias.name for alias in getattr(node, "names", ()) if isinstance(node, ast.Import | ast.ImportFrom)]
        for name in names:
            parts = [*(node.module.split(".") if isinstance(node, ast.ImportFrom) else []), *name.split(".")]
            if parts[0] == "prong" and len(parts) > 1 and parts[1] in LAYERS:
                yield parts[1]


@pytest.mark.parametrize(
    "entry", sorted(path.name for path in ROOT.iterdir() if path.suffix == ".py" or (path / "__init__.py").exists())
)
def test_imports_point_down(entry):
    layer = Path(entry).stem
    paths = [ROOT / entry] if entry.endswith(".py") else (ROOT / entry).rglob("*.py")
    above = {found for path in paths for found in imported_by(path) if LAYERS.index(found) > LAYERS.index(layer)}
    assert {(layer, found) for found in above} <= UPWARDS
