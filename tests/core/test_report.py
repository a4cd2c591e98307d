import re
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import f_oneway
from sklearn.datasets import load_iris

import agentlab
import hunches
from agentlab.cli.main import main
from agentlab.report import agrees, exceeds, general
from agentlab.runs.comparing.groups import group_runs
from agentlab_icub.statistics import anova_table, manova, pairwise_table, untestable
from levers import bounds, table
from support import EXPLORATION, FEAR, run_in

# Dobson's dried plant weights, the data set that R calls PlantGrowth.
PLANTS = {
    "ctrl": np.array([4.17, 5.58, 5.18, 6.11, 4.50, 4.61, 5.17, 4.53, 5.33, 5.14]),
    "trt1": np.array([4.81, 4.17, 4.41, 3.59, 5.87, 3.83, 6.03, 4.89, 4.32, 4.69]),
    "trt2": np.array([6.31, 5.12, 5.54, 5.50, 5.37, 5.29, 4.92, 6.15, 5.80, 5.26]),
}


def test_anova_lsd_and_tukey_give_what_r_prints():
    between, error = anova_table("", PLANTS).rows
    assert between[1:] == pytest.approx([3.766, 2, 1.8832, 4.846, 0.0159], abs=1e-3)
    assert error[1:4] == pytest.approx([10.492, 27, 0.3886], abs=1e-3)
    rows = pairwise_table("", PLANTS).rows
    assert [row[4] for row in rows] == pytest.approx([0.1944, 0.0877, 0.0045], abs=1e-4)
    assert [row[-1] for row in rows] == pytest.approx([0.3908711, 0.1979960, 0.0120064], abs=1e-6)
    assert rows[2][7:9] == pytest.approx([-1.5562161, -0.1737839], abs=1e-6)


def test_manova_and_intervals_give_what_r_prints():
    flowers, species = load_iris(return_X_y=True)
    assert manova({kind: flowers[species == kind] for kind in range(3)})[:4] == pytest.approx(
        [1.1919, 53.466, 8, 290], abs=1e-3
    )
    assert agentlab.estimate(PLANTS["ctrl"])[:3] == pytest.approx([5.032, 4.614882, 5.449118], abs=1e-6)
    assert agentlab.difference(PLANTS["ctrl"], PLANTS["trt1"])[1:3] == pytest.approx([-0.2875162, 1.0295162], abs=1e-6)


def test_too_few_seeds_get_no_interval_and_no_p_value():
    assert str(agentlab.estimate([1.0, 2.0])) == "1.5"
    assert "Too few seeds" in untestable({"a": np.ones(2), "b": np.arange(5.0)}, "seeds")


def test_the_verdict_rules():
    def verdicts(low, high):
        ours = agentlab.Estimate((low + high) / 2, low, high, 5)
        return agrees("", -10, ours).verdict, exceeds("", "", ours).verdict

    assert verdicts(-11, -9) == ("replicated", "not replicated")
    assert verdicts(-9, 1) == ("undecided", "undecided")
    assert verdicts(1, 2) == ("not replicated", "replicated")
    assert verdicts(np.nan, np.nan) == ("undecided", "undecided")


def test_a_fear_report_has_the_papers_tables():
    design = "learner.mutation=0.01,0.1", "learner.generations=5", "seed=range(3)"
    agentlab.sweep(*FEAR, *design, "hydra.sweep.dir=sweep")
    assert main(["report", "sweep"]) == 0
    counts = table("sweep/report", "test-counts")[0]
    best = max(agentlab.load("sweep").runs[:3], key=lambda run: run.score)
    assert counts["mean"] == pytest.approx(best.test["SS"])
    conditions = agentlab.load("sweep").runs[:3], agentlab.load("sweep").runs[3:]
    by_population = f_oneway(*([run.metrics["best"].mean() for run in runs] for runs in conditions))
    as_published = f_oneway(*(max(runs, key=lambda run: run.score).metrics["best"] for runs in conditions))
    for name, expected, freedom in (("by-population", by_population, 4), ("as-published", as_published, 8)):
        between, error = table("sweep/report", f"anova-{name}")
        assert (between["F"], between["p"], error["df"]) == pytest.approx((*expected, freedom))
    figures = [path.stem for path in Path("sweep/report").glob("*.svg")]
    assert sorted(figures) == sorted(path.stem for path in Path("sweep/report").glob("*.png"))
    assert "SS is stores per safe trial" in Path("sweep/report.html").read_text("utf-8")


def test_the_binned_behaviours_add_up_to_the_test():
    from agentlab_icub.behaviour import binned_behaviours

    run = run_in("run", *FEAR, "learner.generations=10")
    for name, counts in binned_behaviours(run).items():
        assert counts.sum(1).mean() == pytest.approx(run.test[name])


def test_an_exploration_report_compares_controls_agent_by_agent():
    sweep = agentlab.sweep(*EXPLORATION, "control=none,constant", "note='=1+1'", "hydra.sweep.dir=sweep")
    assert main(["report", "sweep"]) == 0
    intact, constant = (run.test_arrays["slope.surprise"] for run in sweep.runs)
    (row,) = (row for row in table("sweep/report", "difference-from") if row["result"] == "slope.surprise")
    assert (row["n"], row["over"]) == (3, "agents")
    assert bounds(row, "change") == pytest.approx(agentlab.estimate(constant - intact)[:3], abs=1e-5)
    assert list(Path("sweep/report").glob("*shaped-return-in-training.svg"))
    assert {"key": "note", "value": "'=1+1"} in table("sweep/report", "config")


def test_a_scan_ranks_what_single_lesions_give():
    run = run_in("run", *FEAR, "learner.generations=10")
    assert main(["scan", "run"]) == 0
    assert general.suggestion(group_runs([run])) == []
    rows = table("run/scan", "lesion-scan")
    lesioned = agentlab.retest("run", f"lesion=[{rows[0]['unit']}]")
    expected = agentlab.estimate(lesioned.test_arrays["fitness"] - run.test_arrays["fitness"])
    assert bounds(rows[0], "fitness") == pytest.approx(expected[:3])
    assert [int(row["fitness rank"]) for row in rows] == list(range(1, len(rows) + 1))
    assert {"fear", "clock", "hidden.19", "retina.48", "pan"} <= {row["unit"] for row in rows}


def test_a_scan_gives_up_a_hopeless_lesion_and_gives_it_no_number(monkeypatch, capsys):
    monkeypatch.setattr("agentlab.report.scan._STEPS_ALWAYS_ALLOWED", 0)
    run_in("run", "+experiment=pavlovian", "map=small", "agents=3", "lifetime=30", "environment.steps=5000")
    assert main(["scan", "run"]) == 0
    rows = {row["unit"]: row["fitness mean"] for row in table("run/scan", "lesion-scan")}
    stopped = agentlab.Run("run").scan["stopped"].tolist()
    assert "motor_move" in stopped
    assert [unit for unit, change in rows.items() if np.isnan(change)] == stopped == list(rows)[: len(stopped)]
    assert "has no number for it" in capsys.readouterr().out


def test_a_scan_gives_no_verdict_on_what_nothing_reads(capsys):
    hunches.register()
    run_in("run", *hunches.HUNCHES)
    assert main(["scan", "run"]) == 0
    assert re.search(r"no verdict on [\w, ]*sensed_blank", printed := capsys.readouterr().out)
    assert "changes on silencing hunch" in printed
