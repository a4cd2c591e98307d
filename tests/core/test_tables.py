"""How numbers, names and pages are written."""

import math
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from agentlab import Estimate, Table, estimate
from agentlab.report import Chart, PValue, Section, panels, plot_band
from agentlab.report.page import write_page
from agentlab.support.effects import SINGLE_ROUNDING, corrected, gaps, paired, unpaired
from agentlab.support.paths import short_names, without_folders

AWKWARD = Table(
    "100% of\nthe rows",
    ["ρ_{x}", "I − J", "p"],
    [
        [r"[a] & $b# \input{x} ~^<|°", Estimate(-28.848, -48.875, -8.82, 5), PValue(0)],
        ["*=1+1", 3.0, PValue(0.04567)],
        ["=1+1", None, PValue(math.nan)],
    ],
)


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (Estimate(28.848, 8.82, 48.875, 5), "29 [9, 49]"),
        (Estimate(0.50004, 0.49984, 0.50024, 5), "0.50004 [0.49984, 0.50024]"),
        (Estimate(-0.004, -1.204, 1.196, 5), "0.0 [-1.2, 1.2]"),
        (estimate([0.1, 0.1, 0.1]), "0.1"),
        (np.float32(1234.5678), "1,235"),
        (PValue(0), "< 0.001"),
    ],
)
def test_digits_match_the_precision(value, text):
    assert Table("", [""], [[value]]).cells() == [[text]]


def test_a_spreadsheet_gets_numbers_and_no_formulas():
    header, first, second, third = AWKWARD.csv().splitlines()
    assert header == "ρ_{x},I − J mean,I − J low,I − J high,p"
    assert ",-28.848,-48.875,-8.82," in first
    assert 0 < float(first.rpartition(",")[2]) < 1e-300
    assert (second, third) == ("*=1+1,3.0,,,0.04567", "'=1+1,,,,")


def test_latex_keeps_text_as_text():
    latex = AWKWARD.latex()
    assert r"{}[a] \& \$b\# {\textbackslash}input\{x\}" in latex
    assert "$-$29 [$-$49, $-$9]" in latex
    if not shutil.which("pdflatex"):
        pytest.skip("needs pdflatex on the PATH")
    Path("table.tex").write_text(latex, "utf-8")
    Path("paper.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs}\begin{document}\input{table}\end{document}"
    )
    done = subprocess.run(["pdflatex", "-interaction=nonstopmode", "paper"], capture_output=True, timeout=120)
    assert done.returncode == 0, done.stdout


def test_differences_without_spread_never_give_a_p_of_zero():
    same, constant = paired(np.zeros(5)), paired(np.full(5, 0.3))
    assert constant.p == 2 / 2**5
    np.testing.assert_equal(corrected([same, constant]), [np.nan, constant.p])


def test_rounding_is_no_effect_and_a_small_effect_is_no_rounding():
    steps = np.random.default_rng(0).integers(1, 100, 1000)
    double, single = (np.cumsum(np.full(100, 0.1, kind))[steps].astype(float) for kind in (float, np.float32))
    assert np.isnan(paired(gaps(double, (steps + 1) / 10)).p)
    assert np.isnan(paired(gaps(single, double, SINGLE_ROUNDING)).p)
    assert np.isnan(unpaired(np.full(9, 0.1 + 0.2), np.full(9, 0.3)).p)
    assert paired(gaps(double + 1e-8, double)).p < 0.001
    assert gaps(np.array([1e9 + 1]), np.array([1e9]), SINGLE_ROUNDING) == 1


def test_infinite_results_are_counted_and_not_dropped():
    changed, intact = np.array([np.inf] * 9 + [1.0]), np.array([np.inf, *range(8), 1.0])
    effect = paired(gaps(changed, intact))
    assert (effect.change.mean, effect.change.n, effect.p) == (np.inf, 9, pytest.approx(2 / 2**8))
    assert unpaired(changed, intact).p < 0.05


def test_paths_lose_their_folders():
    assert without_folders(r"init=/home/a b/run/x.npz or C:\Users\me\y.gen, 1/2 and/or https://example.org/a/b") == (
        "init=x.npz or y.gen, 1/2 and/or https://example.org/a/b"
    )
    assert list(short_names(["/home/me/a/0", "/home/me/b/0"]).values()) == ["a/0", "b/0"]


def test_a_band_is_the_interval_of_what_is_defined():
    curves = np.random.default_rng(0).normal(size=(6, 2))
    curves[0, 1] = np.nan
    _, (axis,) = panels(1)
    plot_band(axis, curves)
    corners = axis.collections[0].get_paths()[0].vertices
    for x, values in enumerate(curves.T):
        heights = corners[corners[:, 0] == x, 1]
        assert (axis.lines[0].get_ydata()[x], heights.min(), heights.max()) == pytest.approx(estimate(values)[:3])


def test_a_page_and_its_files_stay_until_new_ones_replace_them_whole(tmp_path):
    def contents():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    write_page(tmp_path, "report", "First", [Section("A", [Table("Old", ["x"], [[1]])])])
    (tmp_path / "report/mine.txt").write_text("notes")
    before, new = contents(), Table("New", ["x"], [[2]])
    with pytest.raises(AttributeError):
        write_page(tmp_path, "report", "Second", [Section("A", [new, Chart("Broken", None)])])
    assert contents() == before
    write_page(tmp_path, "report", "Second", [Section("A", [new])])
    assert {path.name for path in contents()} == {"report.html", "01-new.csv", "01-new.tex", "mine.txt"}
