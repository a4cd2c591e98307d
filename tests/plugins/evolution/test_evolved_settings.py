"""`evolve=` under each learner, on a task whose best rate is known: the one that learns at once."""

import numpy as np
import pytest

import agentlab
from agentlab import UserError
from agentlab.report import Chart, curves
from agentlab.runs.comparing.groups import group_runs
from support import assert_same_run, run_in

RATE = "affect.rescorla_wagner.rate"
TASK = ("+experiment=conditioning", f"evolve=[{RATE}]")
SEARCH = (*TASK, "learner.objective={freezing:1}", "learner.population=8", "learner.trials=1", "test.trials=2")


def freezing(rate):
    return np.mean(1 - (1 - rate) ** np.arange(20))


@pytest.mark.parametrize("learner", ["ga", "steady_ga", "es", "cma"])
def test_an_evolved_setting_goes_into_the_test_init_resume_and_the_report(tmp_path, learner):
    length = 50 if learner == "es" else 30  # its steps suit networks, and are short for a lone gene
    search = (*SEARCH, f"learner={learner}", f"schedule_length={length}")
    run = run_in(tmp_path / "run", *search, f"learner.generations={length}")
    rate = run.result["evolved"][RATE]
    assert rate > 0.8
    assert run.test["freezing"] == pytest.approx(freezing(rate), abs=1e-6)
    assert agentlab.retest(run.folder, f"hydra.run.dir={tmp_path / 'test'}").test == run.test
    heir = run_in(tmp_path / "heir", "+experiment=conditioning", f"init={run.folder}")
    assert heir.lab.affects[0].rate == rate
    assert heir.test == pytest.approx(run.test)

    run_in(tmp_path / "resumed", *search, f"learner.generations={length - 3}")
    agentlab.resume(tmp_path / "resumed", f"learner.generations={length}")
    assert_same_run(run.folder, tmp_path / "resumed")
    chart = next(item for item in curves.evolved(group_runs([run])).items if isinstance(item, Chart))
    assert chart.figure.axes[0].lines[0].get_ydata()[-1] == pytest.approx(rate)


def test_a_value_that_is_typed_for_a_test_replaces_the_evolved_one(tmp_path):
    run = run_in(tmp_path / "run", *SEARCH, "learner=cma", "learner.generations=5")
    tested = agentlab.retest(run.folder, f"{RATE}=0.1", f"hydra.run.dir={tmp_path / 'test'}")
    assert tested.test["freezing"] == pytest.approx(freezing(0.1), abs=1e-6)
    usual = agentlab.retest(run.folder, f"{RATE}=0.2,0.3", f"hydra.sweep.dir={tmp_path / 's'}", multirun=True)
    assert [each.test["freezing"] for each in usual.runs][:2] == pytest.approx([freezing(0.2), freezing(0.3)], abs=1e-6)


def test_one_gene_is_enough_for_a_diagonal_covariance(tmp_path):
    run = run_in(tmp_path / "run", *SEARCH, "learner=cma", "learner.covariance=diagonal", "learner.generations=30")
    assert run.result["evolved"][RATE] > 0.8


def test_an_objective_names_results(tmp_path):
    with pytest.raises(UserError, match="no result 'frezing'"):
        run_in(tmp_path / "run", *TASK, "learner=ga", "learner.objective={frezing:1}")


def test_the_genes_of_an_experiment_apply_only_to_a_search():
    assert len(agentlab.compose("+experiment=happiness", "learner=cma").genes) == 6
    assert not agentlab.compose("+experiment=happiness").genes
