"""`prong explain`, `prong info`, `prong cache`, and how the command line meets mistakes."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import prong
from prong.cli import main
from prong.cli.commands.examples import examples_from

PROGRAM = """
import numpy as np
import prong

print("loading")
LIMIT = 3

def scale(a, factor=2.0):
    for i in range(len(a)):
        a[i] *= factor

@prong.jit(schedule="none", fp="exact")
def total(a):
    t = 0.0
    for x in a:
        t += x
    return t

@prong.jit(schedule=lambda s: 1 / 0)
def badly_scheduled(a):
    return a + 1

def refused(a):
    return open(a)

class Grid:
    @staticmethod
    def twice(a):
        return a * 2

if __name__ == "__main__":
    raise SystemExit("ran as a script")
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PRONG_CACHE_DIR", str(tmp_path / "cache"))
    Path("prog.py").write_text(PROGRAM)


def start(*words, **options):
    environment = {**os.environ, "PYTHONPATH": str(Path(prong.__file__).parents[1]), **options.pop("env", {})}
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    return subprocess.Popen([sys.executable, "-m", "prong", *words], env=environment, text=True, **options)


def test_explains_an_array_larger_than_memory(capsys):
    assert main(["explain", "prog.py:scale", "f64[1000000,1000000]", "-1e-3"]) == 0
    printed = capsys.readouterr()
    assert "i: threads share the work" in printed.out and "a[i] *= factor" in printed.out
    assert printed.err == "loading\n" and "\x1b" not in printed.out


@pytest.mark.parametrize(("options", "reason"), [([], "the written order"), (["--fp", "reorder"], None)])
def test_json_and_the_decorators_options(capsys, options, reason):
    assert main(["explain", "prog.py:total", "--json", *options, "a=f32[5000]"]) == 0
    facts = json.loads(capsys.readouterr().out)
    (loop,) = facts["loops"]
    assert not loop["parallel"] and (reason in loop["why_serial"] if reason else loop["why_serial"] is None)
    assert facts["schedule"].startswith("def schedule(s)")


def test_finds_a_method_in_a_package_that_imports_its_neighbours(capsys):
    Path("pack").mkdir()
    Path("pack/__init__.py").touch()
    Path("pack/base.py").write_text(PROGRAM)
    Path("pack/signal.py").write_text("from .base import Grid")
    assert main(["explain", "pack/signal.py:Grid.twice", "i32[100]"]) == 0
    assert "return a * 2" in capsys.readouterr().out


def test_argument_text():
    texts = ["f32[3,4].T", "uint8[0]", "bool[()]", "c64(1j)", "(1, [-inf, None])", "'a=b'", "n=i8(-3)", "m=f32"]
    (matrix, empty, single, *others), named = examples_from(texts)
    assert (matrix.shape, matrix.dtype, matrix.flags.f_contiguous, matrix.flags.writeable) == ((4, 3), "f4", 1, 1)
    assert (empty.shape, empty.dtype, single.shape, single.dtype) == ((0,), "u1", (), bool) and not matrix.any()
    assert repr(others) == repr([np.complex64(1j), (1, [-np.inf, None]), "a=b"])
    assert repr(named) == repr({"n": np.int8(-3), "m": np.float32(1)})


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["prog.py"], "write FILE.py:FUNCTION"),
        (["gone.py:f"], "cannot read gone.py: No such file"),
        ([".:f"], "cannot read .: Is a directory"),
        (["prog.py:scael"], "no function `scael`: it has scale, total"),
        (["prog.py:LIMIT"], "`LIMIT` is of type int"),
        (["prog.py:scale"], "missing a required argument: 'a'"),
        (["prog.py:scale", "f65[3]"], "`f65` is not a dtype: use bool, c64"),
        (["prog.py:scale", "f64[n]"], "each extent must be a whole number"),
        (["prog.py:scale", "f64[-1]"], "each extent must be a whole number"),
        (["prog.py:scale", "f64[3"], "write an array as"),
        (["prog.py:scale", "print(1)"], "`print` is not a dtype"),
        (["prog.py:scale", "u8(300)"], "300 does not fit uint8"),
        (["prog.py:scale", f"f64[{10**30}]"], "address space"),
        (["prog.py:scale", "a=1", "a=2"], "`a` is given twice"),
        (["prog.py:badly_scheduled", "f64[9]"], "line 19: ZeroDivisionError"),
    ],
)
def test_a_mistake_gets_one_line(capsys, words, message):
    assert main(["explain", *words]) == 2
    (line,) = capsys.readouterr().err.removeprefix("loading\n").splitlines()
    assert line.startswith("prong explain: ") and message in line


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"x = 1\ndef f(:", "bad.py, line 2: SyntaxError"),
        (b"x = 1\nimport not_installed", "bad.py, line 2: ModuleNotFoundError"),
        (b"import sys; sys.exit(0)", "exits when imported"),
        (b"x = '\xe9'", "SyntaxError"),
        ("x = 1".encode("utf-16"), "null bytes"),
    ],
)
def test_a_file_that_cannot_be_imported(capsys, content, message):
    Path("bad.py").write_bytes(content)
    assert main(["explain", "bad.py:f"]) == 2
    assert message in capsys.readouterr().err


def test_a_refusal_shows_its_line(capsys):
    assert main(["explain", "prog.py:refused", "f64[9]"]) == 1
    assert "return open(a)" in capsys.readouterr().err


def test_a_refusal_keeps_its_hint_about_a_decorator(capsys):
    Path("wrapped.py").write_text("import functools\n@functools.wraps(abs)\ndef f(a): return open(a)")
    assert main(["explain", "wrapped.py:f", "1"]) == 1
    assert "has a decorator" in capsys.readouterr().err


def test_a_device_error_is_a_message(capsys, monkeypatch):
    def absent(function, device, **_):
        raise prong.DeviceError(f"no {device} here")

    Path("plain.py").write_text("def scale(a): return a")
    monkeypatch.setattr("prong.cli.commands.loading.jit", absent)
    assert main(["explain", "plain.py:scale", "f64[9]", "--device", "cuda"]) == 1
    assert "prong explain: no cuda here" in capsys.readouterr().err


def test_info_and_clearing_the_cache(capsys):
    assert main(["info"]) == 0
    rows = dict(line.split(maxsplit=1) for line in capsys.readouterr().out.splitlines())
    assert {"CPU", "BLAS", "GPU"} < {*rows} and rows["threads"] == str(prong.get_num_threads())
    assert rows["cache"] == f"0 files (0.0 MB) in {Path('cache').absolute()}"
    assert main(["cache", "clear"]) == 0
    assert capsys.readouterr().out.startswith("Removed 0 files")


def test_version(capsys):
    with pytest.raises(SystemExit) as leaving:
        main(["--version"])
    assert leaving.value.code == 0 and capsys.readouterr().out.startswith("prong 0.")


@pytest.mark.parametrize("setting", [{"PRONG_NUM_THREADS": "many"}, {"PRONG_CACHE_DIR": "~no-such-user/x"}])
def test_a_bad_environment_value_is_named(setting):
    process = start("info", env=setting)
    (line,) = process.communicate(timeout=60)[1].splitlines()
    assert process.returncode == 2 and next(iter(setting)) in line


def test_a_closed_pipe_is_quiet():
    reader, writer = os.pipe()
    os.close(reader)
    process = start("info", stdout=writer)
    os.close(writer)
    assert process.communicate(timeout=60)[1] == "" and process.returncode == 141


def test_ctrl_c_is_quiet():
    Path("slow.py").write_text("import time\nprint('ready', flush=True)\ntime.sleep(60)")
    process = start("explain", "slow.py:f", preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    assert process.stderr.readline() == "ready\n"
    process.send_signal(signal.SIGINT)
    assert process.communicate(timeout=60) == ("", "") and process.returncode == 130
