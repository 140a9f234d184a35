"""Install Prong as a new user would, with no C compiler on the path, and use it from outside the checkout.

The wheel is built from the working tree. The git URL names the last commit.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
COMPILERS = ("cc", "c++", "gcc", "g++", "clang", "clang++", "ld")

PROGRAM = """
import sys
import numpy as np
import prong

def scale(a):
    return a * 2 + 1

if __name__ == "__main__":
    if sys.argv[1] == "cpu":
        print(prong.jit(scale)(np.ones(1000)).sum(), "compiled" if "prong.compiler" in sys.modules else "loaded")
    else:
        print(prong.jit(scale, device="cuda").source(np.ones(100_000), kind=sys.argv[1]))
"""


class User:
    """A new virtual environment, with a home folder and an empty cache."""

    def __init__(self, python, home):
        subprocess.run([python, "-m", "venv", home / "venv"], check=True)
        (home / "venv/bin/git").symlink_to(shutil.which("git"))
        self.home, path = home, str(home / "venv/bin")
        assert not any(shutil.which(name, path=path) for name in COMPILERS)
        kept = {name: value for name, value in os.environ.items() if not re.match(r"PRONG_|PYTHON|CC$|CXX$", name)}
        self.environment = kept | {"PATH": path, "XDG_CACHE_HOME": str(home / "cache")}

    def run(self, *command, prints="", status=0):
        done = subprocess.run(command, cwd=self.home, env=self.environment, capture_output=True, text=True, check=False)
        output = done.stdout + done.stderr
        if done.returncode != status or prints not in output:
            sys.exit(f"FAILED {' '.join(command)}\nexpected status {status} and {prints!r}, and got:\n{output}")
        print("  ok", *command, flush=True)


def tracked_files():
    listing = subprocess.check_output(["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"], cwd=ROOT)
    return [name for name in os.fsdecode(listing).split("\0") if (ROOT / name).is_file()]


def build_wheel(work):
    """From a copy, since what an earlier build left in the checkout could hide a missing file."""
    for name in tracked_files():
        (copy := work / "tree" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, copy)
    subprocess.run([sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", work, work / "tree"], check=True)
    (wheel,) = work.glob("prong-*.whl")
    wanted = {name.removeprefix("src/") for name in tracked_files() if name.startswith("src/")}
    with zipfile.ZipFile(wheel) as archive:
        if missing := wanted - set(archive.namelist()):
            sys.exit(f"FAILED the wheel lacks {', '.join(sorted(missing))}")
    print(f"{wheel.name} holds all {len(wanted)} files of src/", flush=True)
    return wheel.as_uri()


def git_url():
    commit = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=ROOT, text=True).strip()
    return f"git+{ROOT.as_uri()}@{commit}"


def check(user, url):
    example = re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text(encoding="utf-8"), re.DOTALL)
    (user.home / "readme.py").write_text(example[1], encoding="utf-8")
    (user.home / "program.py").write_text(PROGRAM, encoding="utf-8")
    user.run("pip", "install", url)
    user.run("python", "-c", "import prong; print(prong.__file__)", prints=str(user.home / "venv"))
    user.run("prong", "demo", prints="The results are identical.")
    user.run("prong", "info", prints=str(user.home / "cache"))
    user.run("prong", "explain", "program.py:scale", "f64[512,512]", prints="a * 2 + 1")
    user.run("python", "readme.py")
    user.run("python", "program.py", "cpu", prints="3000.0 compiled")
    user.run("python", "program.py", "cpu", prints="3000.0 loaded")
    user.run("python", "program.py", "cuda", prints="__global__")
    user.run("python", "program.py", "ptx", prints="pip install 'prong[cuda]'", status=1)
    user.run("pip", "install", "prong[cuda]")  # as the error says; Prong itself is there, so only the extra comes
    user.run("python", "program.py", "ptx", prints=".entry")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pythons", nargs="*", default=[sys.executable], metavar="PYTHON", help="default: this one")
    parser.add_argument("--only", choices=("wheel", "git"), help="default: both")
    options = parser.parse_args()
    if absent := [python for python in options.pythons if not shutil.which(python)]:
        parser.error(f"{absent[0]} was not found")
    with tempfile.TemporaryDirectory(prefix="prong-install-") as work:
        for source in [options.only] if options.only else ["wheel", "git"]:
            url = build_wheel(Path(work)) if source == "wheel" else git_url()
            for python in options.pythons:
                print(subprocess.check_output([python, "--version"], text=True).strip(), "from", source, flush=True)
                with tempfile.TemporaryDirectory(dir=work) as home:
                    check(User(python, Path(home).resolve()), url)


if __name__ == "__main__":
    main()
