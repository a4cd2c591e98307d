"""Swept numbers and words, phases, lives that go on, and agents that differ."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy.stats import spearmanr, ttest_rel
from statsmodels.stats.anova import AnovaRM
from statsmodels.stats.multitest import multipletests

import agentlab
import hunches
from agentlab import Table, UserError
from agentlab.cli.main import main
from agentlab.report import Chart, general, individuals, inside, interventions, lives, methods
from agentlab.report.answer import sentences
from agentlab.report.findings import analyse
from agentlab.report.scan import read_scan
from agentlab.runs.comparing.groups import group_runs, summary_table
from agentlab.runs.store.folder import open_runs
from agentlab.support.effects import rank_correlation
from support import run_in

hunches.register()
RATE = "affect._hunch.rate"


def study(folder, *overrides):
    return group_runs(agentlab.sweep(*hunches.HUNCHES, *overrides, f"hydra.sweep.dir={folder}").runs)


@pytest.fixture(scope="module")
def grid(tmp_path_factory):
    design = "environment.pay=1,2,3", f"{RATE}=0.2,0.5,0.8", "lesion=[],[hunch]"
    return study(tmp_path_factory.mktemp("grid") / "sweep", *design)


def agents_of(groups):
    return pd.concat(
        pd.read_csv(run.folder / "agents.csv").assign(
            pay=run.config["environment"]["pay"],
            rate=run.config["affect"]["_hunch"]["rate"],
            cut=len(run.config["lesion"]),
        )
        for group in groups
        for run in group.runs
    )


def titled(items):
    return {item.title: item for item in items if isinstance(item, Chart | Table)}


@pytest.mark.filterwarnings("ignore:invalid value")  # the reference has no error for a term that is exactly 0
def test_slopes_and_interactions_are_those_of_statsmodels_and_of_the_task(grid):
    findings, agents = analyse(grid), agents_of(grid)
    found = {
        (one.moderated, one.among, one.kind, one.factors): one.outcomes["fitness"].effect for one in findings.trends
    }
    agents = agents.assign(x=(agents.pay - 2) / 2, y=(agents.rate - 0.5) / 0.6)
    model = smf.ols("fitness ~ cut * (x * y + I(1 - 4 * x**2) + I(1 - 4 * y**2))", agents)
    fit = model.fit(cov_type="cluster", cov_kwds={"groups": agents.agent, "use_correction": False})
    terms = {
        ("", "intact", "slope", "pay"): ("x", 2 * 0.8 * 0.5),
        ("", "intact", "bend", "hunch rate"): ("I(1 - 4 * y ** 2)", 0),
        ("", "intact", "joint", "pay and hunch rate"): ("x:y", 2 * 0.8 * 0.6),
        ("hunch silenced", "", "slope", "hunch rate"): ("cut:y", -2 * 0.8 * 0.6),
    }
    for key, (term, truth) in terms.items():
        change = found[key].change
        assert change.mean == pytest.approx(fit.params[term], abs=1e-12)
        assert (change.high - change.low) / 2 == pytest.approx(2.001 * fit.bse[term] * np.sqrt(60 / 59), 1e-3)
        assert change.mean == pytest.approx(truth, abs=0.15)
    assert np.isnan(found["", "intact", "bend", "pay"].p)  # exactly straight, but for rounding
    lesions = [outcome for one in findings.comparisons for outcome in one.outcomes.values() if outcome.moved]
    holm = multipletests([outcome.effect.p for outcome in lesions], method="holm")[1]
    assert [outcome.p for outcome in lesions] == pytest.approx(np.minimum(2 * holm, 1), abs=0)
    assert "“hunch silenced” matters more: its effect on fitness goes from" in " ".join(sentences(findings))


def test_two_values_interact_with_a_lesion_as_in_a_repeated_measures_anova(grid):
    groups = group_runs(
        [run for group in grid if group.keys["environment.pay"] < 3 and group.keys[RATE] == 0.5 for run in group.runs]
    )
    (found,) = analyse(groups).trends
    expected = AnovaRM(agents_of(groups), "fitness", "agent", ["pay", "cut"]).fit().anova_table.loc["pay:cut"]
    assert found.outcomes["fitness"].effect.p == pytest.approx(expected["Pr > F"], rel=1e-6, abs=0)


def test_conditions_of_different_seeds_get_one_model_with_robust_errors():
    for pay in (1, 2, 3):
        run_in(f"runs/{pay}", *hunches.HUNCHES, f"environment.pay={pay}", f"seed={pay}")
    groups = group_runs(open_runs(Path("runs")))
    fit = smf.ols("fitness ~ I(pay / 2 - 1) + I(1 - (pay - 2)**2)", agents_of(groups)).fit(cov_type="HC3", use_t=True)
    slope = analyse(groups).trends[0]
    assert not slope.paired
    assert slope.outcomes["fitness"].effect.change[1:3] == pytest.approx(fit.conf_int().iloc[1].tolist())


def test_every_condition_is_on_the_axes_and_in_the_heat_map(grid):
    runs = [run for group in grid for run in group.runs]
    charts = titled(general.overview(runs, grid).items)
    means = agents_of(grid).groupby(["cut", "rate", "pay"]).fitness.mean()
    marks = [
        line.get_ydata() for line in charts["Results against pay"].figure.axes[0].lines if line.get_marker() == "o"
    ]
    assert sorted(np.concatenate(marks)) == pytest.approx(sorted(means))
    image = charts["Results by pay and hunch rate"].figure.axes[0].images[0]
    assert image.get_array().ravel().tolist() == pytest.approx(means[0].tolist())
    assert "Effects against pay" in titled(interventions.section(grid, analyse(grid)).items)


def test_too_many_curves_become_a_trend_along_each_factor(grid, monkeypatch):
    monkeypatch.setattr("agentlab.report.lines._MOST_FACETS", 2)
    axis = titled(lives.section(grid).items)["Results over a life, by pay"].figure.axes[0]
    expected = agents_of(grid).groupby("pay").fitness.mean().tolist()
    assert [line.get_ydata().mean() for line in axis.lines] == pytest.approx(expected, rel=1e-6)


def test_a_word_is_contrasted_with_the_baseline_that_is_asked_for(grid):
    groups = study("paints", "environment.paint=red,green,blue")
    assert [(one.change, one.against) for one in analyse(groups, ["environment.paint=Green"]).comparisons] == [
        ("paint red", "paint green"),
        ("paint blue", "paint green"),
    ]
    assert sentences(analyse(groups))[0].startswith("No effect was shown")
    assert sum(one.against == "pay 2" for one in analyse(grid, ["environment.pay=2.0"]).comparisons) == 2 * 6
    for baseline, hint in {
        "environment.pant=red": "environment.paint",
        "environment.paint=x": "red, green",
        "x": "as in",
    }.items():
        with pytest.raises(UserError, match=hint):
            analyse(groups, [baseline])


def test_a_count_has_no_interval_below_zero():
    (group,) = study("rare", f"{RATE}=0.04", "agents=4", "seed=0")
    assert agentlab.estimate(group.sample("wins")).low < 0 == group.estimate("wins").low


def test_a_scan_keeps_phases_apart():
    run = run_in("run", *hunches.HUNCHES, "environment.home=4", "environment.shock=1")
    assert main(["scan", "run"]) == 0
    scan, lesioned = read_scan(agentlab.load("run")), agentlab.retest("run", "lesion=[hunch]")
    changes = lesioned.test_arrays["life.wins"] - run.test_arrays["life.wins"]
    assert "wins" not in scan.behaviours
    for phase, trials in (("home (phase 1)", slice(4)), ("trauma", slice(4, 8)), ("home (phase 3)", slice(8, 12))):
        found = scan.effect(scan.units.index("hunch"), scan.behaviours.index(f"wins in {phase}"))
        assert found == pytest.approx(agentlab.estimate(changes[:, trials].mean(1)), abs=1e-6)
    assert changes.any()


def test_each_phase_is_tested_apart_even_against_agents_without_phases():
    exposed = run_in("runs/a", *hunches.HUNCHES, "environment.home=4", "environment.shock=1")
    unexposed = run_in("runs/b", *hunches.HUNCHES, "environment.home=4")
    unexposed.result["phases"] = []
    groups = group_runs([exposed, unexposed])
    (found,) = analyse(groups).comparisons
    assert found.returns == ["fitness in home (phase 1)", "fitness in trauma", "fitness in home (phase 3)"]
    assert [found.outcomes[name].shown for name in found.returns] == [False, True, True]
    last = (run.test_arrays["life.fitness"][:, 8:].mean(1, float) for run in (exposed, unexposed))
    assert found.outcomes[found.returns[2]].effect.p == pytest.approx(ttest_rel(*last).pvalue)
    assert [row[1] for row in summary_table(groups).rows] == ["home (phase 1)", "trauma", "home (phase 3)", None]

    chart, by_age = lives.section(groups[:1]).items
    assert [patch.get_label() for patch in chart.figure.axes[0].patches] == ["home", "trauma", "home"]
    assert all((first - 1) // 4 == (last - 1) // 4 for _, _, first, last, *_ in by_age.rows)
    assert list(titled(inside.sections(groups)[0].items)) == ["Feelings and traits over a life"]


def test_agents_that_lived_on_are_told_apart_by_their_past():
    run_in("chain/home", *hunches.HUNCHES)
    for shock in (0, 1):
        run_in(f"chain/away{shock}", *hunches.HUNCHES, "init=chain/home", f"environment.shock={shock}")
        run_in(f"chain/back{shock}", *hunches.HUNCHES, f"init=chain/away{shock}")
    agentlab.retest("chain/back0", "lesion=[hunch]", "hydra.run.dir=chain/lesioned")
    groups = group_runs(open_runs(Path("chain")))
    found = {
        (one.group.runs[0].folder.name, one.baseline.runs[0].folder.name): one for one in analyse(groups).comparisons
    }
    assert found.keys() == {("away1", "away0"), ("back1", "back0"), ("lesioned", "back0")}
    assert (found["back1", "back0"].change, found["back1", "back0"].over) == ("shock 1 in run 2", "60 paired agents")
    assert found["back1", "back0"].outcomes["fitness"].effect.change.mean == pytest.approx(-0.4, abs=0.05)
    axis = lives.section(groups).items[0].figure.axes[0]
    assert [patch.get_label() for patch in axis.patches] == ["run 1", "run 2", "run 3"]
    assert axis.get_xlim() == pytest.approx((0.5, 36.5))


def test_varied_settings_are_in_the_table_of_agents_and_correlated_with_the_results():
    run = run_in("run", *hunches.HUNCHES, f"vary={{{RATE}:{{uniform:[0,1]}},affect._hunch.idle:{{uniform:[0,1]}}}}")
    agents, groups = pd.read_csv("run/agents.csv"), group_runs([run])
    assert agents.fitness.tolist() == pytest.approx(run.test_arrays["fitness"].ravel(), rel=1e-12)
    findings = analyse(groups)
    found = {one.key: one.outcomes["fitness"] for one in findings.correlations}
    assert (found[RATE].effect.change.mean, found[RATE].effect.p) == pytest.approx(
        spearmanr(agents[RATE], agents.fitness)
    )
    assert (found[RATE].shown, found["affect._hunch.idle"].shown) == (True, False)
    dots = titled(individuals.section(findings.correlations).items)["Results against each agent's hunch rate"]
    assert dots.figure.axes[0].lines[0].get_xdata() == pytest.approx(agents[RATE])
    text = methods.section(groups, findings).items[0]
    for fact in (
        "“_hunch_doors” (pay 1;",
        "drawn from uniform(0",
        "60 agents",
        "12 trials",
        "the agent.",
        "Spearman",
        "numpy",
    ):
        assert fact in text
    assert "rate 0.5" not in text


def test_the_interval_of_a_rank_correlation_covers_the_truth():
    rng, truth = np.random.default_rng(0), 6 / np.pi * np.arcsin(0.6 / 2)
    pairs = rng.multivariate_normal([0, 0], [[1, 0.6], [0.6, 1]], (400, 50))
    found = [rank_correlation(*pair.T).change for pair in pairs]
    assert np.mean([one.low < truth < one.high for one in found]) == pytest.approx(0.95, abs=0.025)
