"""`prong demo`, as a user meets it."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import prong
from prong.cli import main
from prong.cli.demo import runner
from prong.cli.demo.edges import SMALLEST_SIDE, detect_edges
from prong.cli.demo.files import read_image
from prong.cli.demo.scene import draw_scene
from support import agrees, threads


@pytest.fixture(autouse=True)
def folder_with_picture(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(draw_scene(120)).save("in.png")


def refusal(capsys, *args):
    """The message of a run that must end with status 2 and one line."""
    assert main(["demo", *args]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    return line


def test_detector_marks_a_step_and_nothing_else():
    image = np.zeros((12, 20, 3), np.uint8)
    image[:, 10:] = 200
    edges = detect_edges(image)
    assert (edges[2:-2, 9:11] == 255).all()
    assert not edges[:, :8].any() and not edges[:, 12:].any()


@pytest.mark.filterwarnings("error")
def test_flat_picture_has_no_edges():
    assert not detect_edges(np.full((SMALLEST_SIDE, SMALLEST_SIDE, 3), 90, np.uint8)).any()


@pytest.mark.parametrize("shape", [(SMALLEST_SIDE, SMALLEST_SIDE), (67, 131)])
def test_compiled_detector_is_exact(shape):
    agrees(detect_edges, np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8))


def test_prints_times_and_report_and_writes_the_edges(capsys):
    with threads(3):
        assert main(["demo", "in.png", "--out", "out.png"]) == 0
    printed = capsys.readouterr().out
    for part in "120 x 80", "compile", "NumPy", "Prong", "on 3 threads", "strength", "Wrote out.png":
        assert part in printed
    assert np.array_equal(Image.open("out.png"), detect_edges(draw_scene(120)))


def test_draws_a_picture_when_given_none(monkeypatch):
    monkeypatch.setattr(runner, "draw_scene", lambda: draw_scene(90))
    assert main(["demo"]) == 0
    assert np.array_equal(Image.open("edges.png"), detect_edges(draw_scene(90)))


def test_wrong_result_fails_and_writes_nothing(capsys, monkeypatch):
    monkeypatch.setattr(prong, "jit", lambda function, **options: lambda image: ~function(image))
    assert main(["demo", "in.png"]) == 1
    assert "differs" in capsys.readouterr().err
    assert not Path("edges.png").exists()


@pytest.mark.parametrize("mode", ["1", "L", "P", "RGBA", "CMYK", "F"])
def test_reads_any_colour_mode(mode):
    Image.open("in.png").convert(mode).save("in.tiff")
    pixels = read_image(Path("in.tiff"))
    assert (pixels.shape, pixels.dtype) == ((80, 120, 3), np.uint8)


def test_sixteen_bit_levels_are_scaled_not_clipped():
    Image.fromarray(np.linspace(1000, 60000, 64).astype(np.uint16).reshape(8, 8)).save("deep.png")
    assert len(np.unique(read_image(Path("deep.png")))) == 64


@pytest.mark.parametrize("name", ["missing.png", "text.png", "cut.png", "."])
def test_unreadable_image(capsys, name):
    Path("text.png").write_text("no picture")
    Path("cut.png").write_bytes(Path("in.png").read_bytes()[:200])
    assert f"cannot read {name}" in refusal(capsys, name)


def test_image_too_small(capsys):
    Image.new("RGB", (50, SMALLEST_SIDE - 1)).save("thin.png")
    assert "too small" in refusal(capsys, "thin.png")


@pytest.mark.parametrize("out", ["absent/out.png", "folder.png", "out.txt", "out", "out.psd", "dangling.png"])
def test_unwritable_output(capsys, out):
    Path("folder.png").mkdir()
    Path("dangling.png").symlink_to("absent/out.png")
    assert f"cannot write {out}" in refusal(capsys, "in.png", "--out", out)


@pytest.mark.parametrize("out", ["in.png", "soft.png", "hard.png"])
def test_input_is_never_overwritten(capsys, out):
    Path("soft.png").symlink_to("in.png")
    Path("hard.png").hardlink_to("in.png")
    before = Path("in.png").read_bytes()
    assert "is the input" in refusal(capsys, "in.png", "--out", out)
    assert Path("in.png").read_bytes() == before


def test_bad_thread_count():
    command = [sys.executable, "-m", "prong", "demo", "in.png"]
    done = subprocess.run(command, env=os.environ | {"PRONG_NUM_THREADS": "many"}, capture_output=True, text=True)
    assert done.returncode == 2
    (line,) = done.stderr.splitlines()
    assert "PRONG_NUM_THREADS" in line


def test_it_needs_pillow_only_for_other_pictures(tmp_path):
    code = """
import sys
sys.modules["PIL"] = None
from prong.cli import main
from prong.cli.demo import runner, scene
runner.draw_scene = lambda: scene.draw_scene(90)
assert [main(["demo"]), main(["demo", "edges.png", "--out", "again.png"])] == [0, 2]
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, cwd=tmp_path)
    assert done.returncode == 0 and "pip install pillow" in done.stderr
    assert np.array_equal(Image.open(tmp_path / "edges.png"), detect_edges(draw_scene(90)))
