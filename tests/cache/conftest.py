import os
import subprocess
import sys
import textwrap

import pytest

from prong.cache import store


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty cache that is turned on."""
    monkeypatch.setenv("PRONG_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.delenv("PRONG_CACHE_MB")
    monkeypatch.setattr(store, "_has_warned", False)
    return tmp_path / "cache"


@pytest.fixture
def start(tmp_path, folder):
    """Start a script in a process of its own."""

    def start(text, **environment):
        script = tmp_path / "script.py"
        if not script.exists() or script.read_text() != textwrap.dedent(text):
            script.write_text(textwrap.dedent(text))
        variables = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"} | environment
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen([sys.executable, script], env=variables, text=True, **pipes)

    return start
