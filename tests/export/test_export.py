"""`prong export`, as the author of a package and its users meet it."""

import ctypes
import importlib.util
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from conformance.oracle import leaves, mismatch, outcome
from export import c_driver, programs
from prong.cli import main
from prong.export.variants import levels
from support import clone
from systems import linux, posix, unemulated

pytestmark = [posix, unemulated]
GRID = np.random.default_rng(0).random((300, 41))


def export(folder, name, *arguments):
    return main(["export", f"{programs.__file__}:{name}", *arguments, "--out", str(folder)])


def exported(folder, name, *arguments):
    assert export(folder, name, *arguments) == 0
    spec = importlib.util.spec_from_file_location(name, folder / f"{name}.py")
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module


def agrees(function, original, *arguments):
    mine, theirs = clone(arguments), clone(arguments)
    (want, want_error), (got, error) = outcome(original, theirs), outcome(function, mine)
    assert (type(want_error).__name__, str(want_error)) == (type(error).__name__, str(error))
    assert not mismatch(want, theirs, got, mine, True)
    assert [type(leaf) for leaf in leaves(want)] == [type(leaf) for leaf in leaves(got)]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("a folder ü")


@pytest.fixture(scope="module")
def relax(folder):
    return exported(folder, "relax", "f64[:,:]", "f64[:,:]")


def test_it_behaves_like_the_function(relax):
    a, b = GRID, GRID[::-1].copy()
    misaligned = np.frombuffer(bytearray(b"x" + a.tobytes()), offset=1).reshape(a.shape)
    for arguments in [
        (a, b), (a, b, 3), (a, b, 0), (a[:1], b[:1]), (a[:, :0], b[:, :0], 0), (a.T, b.T), (a[::-2, 3:], b[::2, 3:]),
        (a, a), (a[1:], a[:-1]), (misaligned, b), (a, b, 21), (a, b[1:]), (a * 1e9, b), (a[:0], b[:0]), (a, b, 2**40),
    ]:  # fmt: skip
        agrees(relax.relax, programs.relax, *arguments)
    assert relax.relax(v=b.copy(), u=a, steps=0)[0] is a
    assert relax.relax.__doc__ == programs.relax.__doc__ and issubclass(relax.Unstable, ArithmeticError)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ((GRID.astype("f4"), GRID), TypeError, "`u` must be a 2-D ndarray of float64, not a 2-D ndarray of float32"),
        ((GRID, GRID.tolist()), TypeError, "not a list"),
        ((GRID, np.ma.array(GRID)), TypeError, "MaskedArray"),
        ((GRID, GRID, 2.0), TypeError, "`steps` must be a number that fits int, not a float"),
        ((GRID, GRID, 2**64), OverflowError, "too large"),
        ((GRID, GRID, 2, "wrap"), ValueError, "`mode` must be 'edge'"),
        ((GRID, np.broadcast_to(1.0, GRID.shape)), ValueError, "`v` is read-only"),
    ],
)
def test_a_wrong_argument_is_named(relax, arguments, error, message):
    with pytest.raises(error, match=message):
        relax.relax(*arguments)


def test_threads_share_it_and_results_outlive_later_calls(relax):
    relax.relax.set_num_threads(3)
    big = np.tile(GRID, (8, 1))
    with ThreadPoolExecutor(4) as executor:
        results = list(executor.map(lambda k: relax.relax(big * k, big.copy())[3], np.linspace(0, 1, 24)))
    relax.relax.release_memory()
    for k, got in zip(np.linspace(0, 1, 24), results, strict=True):
        np.testing.assert_allclose(got, programs.relax(big * k, big.copy())[3], rtol=1e-15)


def test_every_level_gives_the_same_bits_with_only_numpy(relax, folder):
    code = """
import ctypes, hashlib, sys
import numpy as np, relax
a = np.sin(np.arange(60000.0)).reshape(600, 100)
print(hashlib.sha256(relax.relax(a, a * 2)[3].tobytes()).hexdigest())
assert not {"prong", "llvmlite"} & {*sys.modules}
level = relax._prong_function.library.relax_level
level.restype = ctypes.c_char_p
print(level().decode())
"""
    environments = (os.environ | {"PRONG_CPU_LEVEL": target.cpu} for target in levels())
    runs = [subprocess.check_output([sys.executable, "-c", code], cwd=folder, env=own).split() for own in environments]
    assert len({digest for digest, _ in runs}) == 1 and runs[0][1].decode() == levels()[0].cpu


def test_c_calls_it_and_gets_pythons_messages(relax, folder):
    want = programs.relax(*(arguments := [GRID.copy(), GRID * 2]), 3)
    _, *got = c_driver.Driver(folder, "relax", (GRID, GRID * 2, 3)).run()
    assert c_driver.difference((want, arguments), got) is None
    for arguments in [(GRID * 1e9, GRID, 3), (GRID, GRID, 21)]:
        with pytest.raises(RuntimeError) as caught:
            c_driver.Driver(folder, "relax", arguments).run()
        error = outcome(programs.relax, clone(arguments))[1]
        assert str(caught.value) == f"{type(error).__name__}: {error}"


@linux
def test_the_library_shows_and_needs_little(relax, folder):
    assert "libpython" not in subprocess.check_output(["readelf", "-d", folder / "librelax.so"], text=True)
    assert not hasattr(ctypes.CDLL(str(folder / "librelax.so")), "prong_parallel")
    subprocess.run(["c++", "-Wall", "-Werror", "-fsyntax-only", "-x", "c++", folder / "relax.h"], check=True)


def test_products_sorts_lists_and_results_of_several_types(tmp_path):
    summary = exported(tmp_path / "first", "summary", "f64[:,:,3]", "f64[:,3].T", "1j").summary
    a, b = np.random.default_rng(1).normal(size=(4, 50, 3)), np.round(GRID[:, :3].T, 1)
    with pytest.raises(ValueError, match=r"`b` must be an array of f64\[3,:\]"):
        summary(a, b[:2], 1)
    assert summary(a[:0], b, 1j) is None
    got, want = summary(a[..., 0, :][:, None], b, 2), programs.summary(a[..., 0, :][:, None], b, 2 + 0j)
    np.testing.assert_allclose(got.middle, want.middle)
    np.testing.assert_array_equal(got.ranks, want.ranks, strict=True)


@pytest.mark.parametrize(
    ("name", "text", "reason"),
    [
        ("tally", "TOTALS[0] +=", "globals are frozen"),
        ("spectrum", "np.fft.rfft", "calls code in Python"),
        ("chatty", "print(", "calls code in Python"),
        ("noisy", "np.random.random", "cannot"),
        ("table", 'return {"b"', "can return only"),
    ],
)
def test_what_cannot_be_exported_is_refused_with_its_line(tmp_path, capsys, name, text, reason):
    assert export(tmp_path / "out", name, "f64[:]") == 1
    message = capsys.readouterr().err
    assert text in message and reason in message and not (tmp_path / "out").exists()


def test_mistakes_get_a_message_and_lose_nothing(tmp_path, capsys, monkeypatch):
    (tmp_path / "relax.py").write_text("mine")
    assert export(tmp_path, "relax", "f64[:,:]", "f64[:,:]") == 2
    assert export(tmp_path, "table") == 2
    monkeypatch.setenv("CC", "no-such-compiler")
    assert export(tmp_path, "table", "f64[:]") == 2
    messages = capsys.readouterr().err.splitlines()
    assert all(map(str.__contains__, messages, ["not be overwritten", "do not fit", "needs a C compiler"]))
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_the_example_package_builds_a_wheel_that_needs_only_numpy(tmp_path):
    pytest.importorskip("setuptools", "77")
    source = shutil.copytree(Path(__file__).parents[2] / "examples" / "package", tmp_path / "source")
    pip = [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-build-isolation", "--no-deps", "--no-index"]
    subprocess.run([*pip, source], cwd=tmp_path, check=True)
    (wheel,) = tmp_path.glob("heatflow-1.0-py3-none-*.whl")
    shutil.unpack_archive(wheel, tmp_path, "zip")
    code = """
import sys
sys.modules["prong"] = sys.modules["llvmlite"] = None
import numpy as np, heatflow, heatflow.kernels
plate = np.random.default_rng(0).random((70, 90))
assert heatflow.diffuse is not heatflow.kernels.diffuse
assert np.array_equal(heatflow.diffuse(plate, 7), heatflow.kernels.diffuse(plate, 7))
"""
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    assert not wheel.name.endswith("any.whl")
