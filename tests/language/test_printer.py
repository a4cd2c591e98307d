"""Programs as text, and the worked example of docs/compiler.md."""

import re
import runpy
from pathlib import Path

import numpy as np
import pytest

import agentlab
from agentlab.cli.main import main
from manual import DOCS
from probes import define

PAGE = (DOCS / "compiler.md").read_text("utf-8")


@pytest.fixture
def alarm():
    path = Path("alarm.py").resolve()
    path.write_text(re.search(r"```python\n(.*?)```", PAGE, re.S)[1])
    return agentlab.register(runpy.run_path(str(path))["Alarm"])


def test_the_worked_example_prints_its_program_and_its_lanes_hold_those_numbers(alarm, capsys):
    assert main(["check", "affect=alarm", "--program"]) == 0
    assert re.search(r"```text\n(.*?)```", PAGE, re.S)[1] in capsys.readouterr().out

    rows = {name: cells.split("|") for name, cells in re.findall(r"^\| `([FB]\d+)\b[^|]*\|(.*)\|$", PAGE, re.M)}
    lanes = {name: np.array([float(cell.strip() or "nan") for cell in rows[name]]) for name in rows if name != "B5"}
    define("tick.wrong = tick.a\n0")
    lab = agentlab.compose("environment=_probe", "affect=alarm")
    batch = lab.batch(np.zeros((1, lab.wiring.weight_count)), 4)
    batch["alarm"], batch["a"] = lanes["F2"], lanes["F4"]
    batch.respond()
    assert batch["alarm"] == pytest.approx(lanes["F6"], abs=0.005)
    assert lanes["F3"] + lanes["F7"] * (1 - lanes["F3"]) == pytest.approx(lanes["F10"], abs=0.01, nan_ok=True)


def test_loops_arrays_and_checks_are_printed_and_fixed_floats_are_named():
    body = "x = np.zeros(int(1 / self.rate))\nx[a] = (tick.grid @ v)[0]\nx.sum() * self.limit"
    findings = agentlab.check(define(body)["Probe"])
    assert "Each value of rate is compiled anew" in findings.way
    for line in (
        r"array1 = zeros\(10, float\)",
        r"array2 = tick.grid @ tick.v",
        r'check B\d+, "the index \{F\d+\} is out of range for a size of 10"',
        r"loop F\d+, i\d+ from 0.0, 0:",
        r"again F\d+, i\d+",
        r"f\d+ = self.limit",
    ):
        assert re.search(rf"^ +{line}$", findings.program, re.M), line
