"""One cache, used by real processes: one after another, at once, and killed."""

import os
import shutil
from pathlib import Path

import pytest

import prong

SCRIPT = """
    import os, sys
    import numpy as np
    import prong
    from helpers import shifted

    if os.environ.get("DIE_WHILE_WRITING"):
        def die(unfinished, _):
            if "variants" in unfinished:
                os.truncate(unfinished, 100)
                os._exit(9)
        os.replace = die

    @prong.jit
    def total(a):
        return np.sum(shifted(a))

    result, ran, a = total(np.ones(1000)), [], np.ones(1000)
    sys.setprofile(lambda frame, event, _: event == "call" and ran.append(frame))
    total(a)
    sys.setprofile(None)
    assert [frame.f_code.co_name for frame in ran] == ["total (compiled)"], "the second call must be native"
    imported = "prong.compiler" in sys.modules
    print(result, "compiled" if imported else "loaded")
"""


def write_helper(folder, shift):
    (folder / "helpers.py").write_text(f"def shifted(a):\n    return a + {shift}\n")


def output(process):
    out, errors = process.communicate(timeout=200)
    assert (process.returncode, errors) == (0, "")
    return out.strip()


def test_a_hit_imports_no_compiler_and_an_edited_helper_is_a_miss(start, tmp_path):
    write_helper(tmp_path, 1)
    assert [output(start(SCRIPT)) for _ in range(2)] == ["2000.0 compiled", "2000.0 loaded"]
    write_helper(tmp_path, 2)
    assert output(start(SCRIPT)) == "3000.0 compiled"
    write_helper(tmp_path, 1)
    assert output(start(SCRIPT)) == "2000.0 loaded"


def test_eight_processes_fill_one_cache(start, tmp_path, folder):
    write_helper(tmp_path, 1)
    processes = [start(SCRIPT) for _ in range(8)]
    assert {output(process).split()[0] for process in processes} == {"2000.0"}
    assert output(start(SCRIPT)) == "2000.0 loaded"
    assert len(list(folder.glob("variants/*/*"))) == 1
    assert not list(folder.rglob("*.tmp"))


def test_a_process_that_is_killed_while_writing_leaves_nothing_that_is_read(start, tmp_path, folder):
    write_helper(tmp_path, 1)
    killed = start(SCRIPT, DIE_WHILE_WRITING="1")
    killed.communicate(timeout=200)
    assert killed.returncode == 9
    assert list(folder.rglob("*.tmp"))
    assert [output(start(SCRIPT)) for _ in range(2)] == ["2000.0 compiled", "2000.0 loaded"]


PATCHED = """
    import os
    import numpy as np
    import prong

    def window(x):
        return np.hanning(5) * x

    def cosine(x):
        return np.cos(x)

    def swap():
        np.cos, np.sin = np.sin, np.cos

    if patch := os.environ.get("PATCH"):
        swap()
        prong.jit(window)(1.0)
    if patch == "undone":
        swap()
    print(all([np.allclose(prong.jit(f)(1), f(1)) for f in (window, cosine)]))
"""


@pytest.mark.parametrize("patch", ["kept", "undone"])
def test_code_that_was_compiled_with_numpy_patched_stays_in_its_process(patch, start):
    output(start(PATCHED, PATCH=patch))
    assert output(start(PATCHED)) == "True"


def test_an_edit_to_prong_itself_is_a_miss(start, tmp_path):
    write_helper(tmp_path, 1)
    copy = shutil.copytree(Path(prong.__file__).parent, tmp_path / "prong")  # beside the script, so it is found first
    assert output(start(SCRIPT)) == "2000.0 compiled"
    os.utime(copy / "compiler" / "passes" / "cleanup" / "simplify.py")
    assert [output(start(SCRIPT)) for _ in range(2)] == ["2000.0 compiled", "2000.0 loaded"]


UNDER_ERROR_STATES = """
    import sys
    import numpy as np
    import prong

    def report(error, flags):
        print(error, end=", ")

    @np.errstate(invalid="call", call=report)
    def root(a):
        return np.sqrt(a)

    @prong.jit
    def f(a):
        return root(1 / a)

    for mode in ("ignore", "raise", "call", "warn") * 2:
        try:
            with np.errstate(divide=mode, call=lambda error, flags: print(flags, end=", ")):
                f(np.array([0.0, -1.0]))
        except FloatingPointError:
            print("raised", end=", ")
    print("compiled" if "prong.compiler.frontend" in sys.modules else "loaded")
"""


def test_each_error_state_has_its_own_code(start):
    heard = "invalid value, raised, 1, invalid value, invalid value, " * 2
    assert [output(start(UNDER_ERROR_STATES)) for _ in range(2)] == [f"{heard}compiled", f"{heard}loaded"]
