"""Functions from wherever Python runs them: what is compiled, and shown, is the source of the one that is running."""

import doctest
import importlib.util
import os
import pickle
import pty
import select
import subprocess
import sys
import zipfile
import zipimport
from pathlib import Path

import numpy as np
import pytest

import prong

A = np.arange(4.0)
ENVIRONMENT = {**os.environ, "PYTHONPATH": str(Path(prong.__file__).parents[1])}

# Each statement ends with a blank line, so that it can be typed too. The first `helper` must not be the one compiled.
SESSION = """\
import numpy as np, prong

def helper(x):
    return x + 100

def helper(x):
    return x * 2

@prong.jit(strict=True)
def f(a):
    t = (0.0 +
0.0)
    for i in range(len(a)):
        t += helper(a[i])
    return t

def bad(a):
    return open(a)

print("sum", f(np.arange(4.0)), prong.jit(lambda x: x - 1)(8))

print(f.explain(np.arange(4.0)))

try:
    prong.jit(bad, strict=True)(1)
except prong.CompileError as error:
    print(error)

"""


def check_session(printed):
    shown = printed[printed.index("sum 12.0 7") :].replace("\r", "")
    assert "      for i in range(len(a)):\n           ^ i: " in shown and "      return x * 2\n" in shown
    assert "      return open(a)\n             ^^^^^^^\n" in shown


def python(*words, **options):
    done = subprocess.run([sys.executable, *words], env=ENVIRONMENT, capture_output=True, text=True, **options)
    return done.stdout + done.stderr


def test_python_c():
    check_session(python("-Bc" + SESSION, "an argument"))


def test_standard_input_from_a_file(tmp_path):
    (script := tmp_path / "script.py").write_text(SESSION)
    with script.open() as stream:
        check_session(python(stdin=stream))


def test_a_pipe_leaves_no_source_and_the_error_says_what_to_do():
    printed = python(input=SESSION)
    assert "the source of `f` is not available" in printed and "run it as a file" in printed


def typed(text, **settings):
    """What the REPL prints on a terminal."""
    ours, theirs = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    with subprocess.Popen([sys.executable, "-q"], env={**ENVIRONMENT, **settings}, **streams) as repl:
        try:
            printed = b""
            for keys, awaited in ("", b">>>"), (f"{text}print('the', 'end')\n", b"the end"):
                os.write(ours, keys.replace("\n", "\r").encode())
                while awaited not in printed and select.select([ours], [], [], 60)[0]:
                    printed += os.read(ours, 4096)
        finally:
            repl.kill()
            os.close(ours)
            os.close(theirs)
    return printed.decode()


def test_the_basic_repl(tmp_path):
    pytest.importorskip("readline")
    check_session(typed(SESSION, HOME=str(tmp_path), TERM="dumb", PYTHON_BASIC_REPL="1"))


@pytest.mark.skipif(sys.version_info < (3, 13), reason="it is new in Python 3.13")
def test_the_new_repl(tmp_path):
    text = "import prong\nhalf = lambda x: x / 2\nprint('is', prong.jit(lambda x: half(x) + 1)(5))\n"
    assert "is 3.5" in typed(text, HOME=str(tmp_path), TERM="xterm")


def test_ipython_cells(tmp_path):
    pytest.importorskip("IPython")
    cells = [
        "%precision 3\nimport asyncio\nawait asyncio.sleep(0)\n" + SESSION,
        "def helper(x):\n    return x * 3\nprint('again', f(np.arange(4.0)))",
        "%%time\ndef timed(x):\n    return x + 5\n",
        "print('timed', prong.jit(timed)(1))",
    ]
    driver = (
        "from IPython import InteractiveShell\nshell = InteractiveShell.instance()\n"
        f"for cell in {cells!r}: shell.run_cell(cell, store_history=True)"
    )
    (script := tmp_path / "driver.py").write_text(f"import os; os.environ['IPYTHONDIR'] = {str(tmp_path)!r}\n{driver}")
    check_session(printed := python(script))
    assert "again 18.0" in printed and "timed 6" in printed


def test_doctest():
    text = ">>> def f(a):\n...     return a + 1\n>>> prong.jit(f)(1)\n2\n>>> report = prong.jit(f).explain(1)"
    test = doctest.DocTestParser().get_doctest(text, {"prong": prong}, "example", None, 0)
    assert doctest.DocTestRunner().run(test, clear_globs=False).failed == 0
    assert "return a + 1" in str(test.globs["report"])


def test_exec_finds_the_text_that_made_each_function():
    first, second = "def f(x):\n    return x + 1", "def f(x):\n    return x + 2"
    spaces = {}, {}
    exec(first, spaces[0])
    exec(second, spaces[1])
    reports = [prong.jit(space["f"]).explain(0) for space in spaces]
    assert [prong.jit(space["f"])(0) for space in spaces] == [1, 2]
    assert "x + 1" in str(reports[0]) and "x + 2" in str(reports[1])


def test_exec_of_a_text_that_is_gone_is_refused_with_no_other_functions_line():
    exec(f"def f(x):\n    return x + {os.getpid()}", space := {})
    with pytest.raises(prong.CompileError, match=r"not available\n.*\n  fix: .*keep the text in a variable"):
        prong.jit(space["f"], cache=False)(0)


def load(path, content):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    exec(compile(path.read_bytes(), str(path), "exec"), space := {"__name__": "loaded"})
    return space


LAMBDAS = "fs = lambda x: x + 1, lambda x: x - 1, (lambda: lambda x: x * 5)(), lambda x, f=lambda x: 7: x * f(x)\n"


def test_lambdas_that_share_a_line(tmp_path):
    assert [prong.jit(f)(10) for f in load(tmp_path / "m.py", LAMBDAS)["fs"]] == [11, 9, 50, 70]


def test_lambdas_without_columns_in_their_code():
    script = f"import prong\n{LAMBDAS}print([prong.jit(f)(10) for f in fs])"
    assert python("-X", "no_debug_ranges", "-c", script) == "[11, 9, 50, 70]\n"


def test_lambdas_that_changed_places_in_the_file(tmp_path):
    plus, minus = load(tmp_path / "m.py", "fs = lambda x: x + 1, lambda x: x - 1\n")["fs"]
    (tmp_path / "m.py").write_text("fs = lambda x: x - 1, lambda x: x + 1\n")
    assert (prong.jit(plus)(10), prong.jit(minus)(10)) == (11, 9)


def test_an_edit_to_the_parameters_alone_is_noticed(tmp_path):
    f = load(tmp_path / "m.py", "def f(a, *b):\n    return b\n")["f"]
    (tmp_path / "m.py").write_text("def f(a, b):\n    return b\n")
    with pytest.raises(prong.CompileError, match="no longer matches"):
        prong.jit(f)(1, 2)


def test_the_lines_shown_are_those_from_before_an_edit(tmp_path):
    space = load(tmp_path / "m.py", "def f(a):\n    return a + 1\ndef g(a):\n    return open(a)\n")
    f, g = prong.jit(space["f"]), prong.jit(space["g"])
    (tmp_path / "m.py").write_text("# edited\n" * 9)
    importlib.import_module("linecache").checkcache()
    assert "return a + 1" in str(f.explain(A))
    with pytest.raises(prong.CompileError) as refusal:
        g(A)
    assert "return open(a)" in str(pickle.loads(pickle.dumps(refusal.value)))


__offset, _Shape__offset = 1, 2


class Shape:
    def area(self, __side):
        return __side * __side + __offset

    @staticmethod
    def double(a):
        return a * 2

    @classmethod
    def triple(cls, a):
        return a * 3


def test_the_plain_functions_of_methods():
    assert prong.jit(Shape.area)(None, 3) == Shape().area(3) == 11
    assert (prong.jit(Shape.double)(4), prong.jit(Shape.triple.__func__)(Shape, 4)) == (8, 12)


PROGRAM = """\
def größe(länge):
    for é in range(len(länge)):  # ½
        länge[é] += 1
    return länge
def bad(ä):
    return 'ö', open(ä)
"""
FORMS = {
    "crlf": PROGRAM.replace("\n", "\r\n").encode(),
    "cr": PROGRAM.replace("\n", "\r").encode(),
    "tabs": PROGRAM.replace("    ", "\t").encode(),
    "bom": PROGRAM.encode("utf-8-sig"),
    "latin": f"# coding: latin-1\n{PROGRAM}".encode("latin-1"),
    "separators": f"\f\n# \u2028 \x1c\n{PROGRAM.rstrip()}".encode(),
}


def check_program(space):
    compiled = prong.jit(space["größe"])
    assert np.array_equal(compiled(A.copy()), A + 1)
    assert "for é in range(len(länge)):  # ½\n           ^ é: " in str(compiled.explain(A.copy()))
    with pytest.raises(prong.CompileError, match=r"      return 'ö', open\(ä\)\n {18}\^{7}\n"):
        prong.jit(space["bad"])(1)


@pytest.mark.parametrize("form", FORMS)
def test_files_as_editors_save_them(tmp_path, form):
    check_program(load(tmp_path / "größe 数.py", FORMS[form]))


def load_zipped(folder, content):
    with zipfile.ZipFile(folder / "code.zip", "w") as archive:
        archive.writestr("zipped.py", content)
    spec = zipimport.zipimporter(str(folder / "code.zip")).find_spec("zipped")
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return vars(module)


@pytest.mark.parametrize("form", [form for form in FORMS if form != "latin"])
def test_files_in_a_zip(tmp_path, form):
    check_program(load_zipped(tmp_path, FORMS[form]))


def test_a_helper_in_a_zip_with_another_encoding(tmp_path):
    helper = load_zipped(tmp_path, FORMS["latin"])["größe"]
    assert np.array_equal(prong.jit(lambda a: helper(a))(A.copy()), A + 1)


def test_the_underline_allows_for_wide_characters(tmp_path):
    with pytest.raises(prong.CompileError, match=r"return 数, open\(数\)\n {17}\^{8}\n"):
        prong.jit(load(tmp_path / "m.py", "def f(数):\n    return 数, open(数)\n")["f"])(1)
