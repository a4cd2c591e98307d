"""A fit is an ordinary run, whose people become agents."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import agentlab
from agentlab import UserError
from agentlab.cli.main import main
from agentlab.report import group_runs
from agentlab.runs.launching.watcher import Watcher
from agentlab_fit.reporting.comparison import comparisons
from agentlab_fit.reporting.fits import fits_in
from slots import FIT, KEYS, MODEL, by_hand, lives_in, made_up
from support import assert_same_run, outside_data, refusal, run_in

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
TRUE = np.random.default_rng(0).normal([0.35, 4, 1, 0.4, 0.2], [0.1, 1, 0.3, 0.1, 0.03], (12, 5))
TABLE = made_up(TRUE, 90).assign(address="1 Secret Street")
TABLE["subject"] = TABLE["subject"].replace({"11": "=11"})


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """A fit by the default method, whose raw file is gone."""
    folder = tmp_path_factory.mktemp("study")
    TABLE.to_csv(folder / "raw.csv", index=False)
    run = run_in(folder / "fit", *FIT, f"data.file={folder / 'raw.csv'}")
    (folder / "raw.csv").unlink()
    return run


def agents_of(run):
    return pd.read_csv(run.folder / "agents.csv", dtype={"subject": str})


def test_each_person_gets_estimates_that_give_their_log_likelihood(study):
    agents = agents_of(study)
    assert agents["subject"].tolist() == [f"{number:02d}" for number in range(11)] + ["'=11"]
    expected = [
        by_hand(rows, *own)[0] for rows, own in zip(lives_in(TABLE), agents[list(KEYS)].to_numpy(), strict=True)
    ]
    np.testing.assert_allclose(agents["log_likelihood"], expected, atol=1e-9)
    assert study.test["log_likelihood"] == pytest.approx(sum(expected))
    low, high = (agents[[f"{key}.{end}" for key in KEYS]].to_numpy() for end in ("low", "high"))
    assert ((low < TRUE) & (high > TRUE)).mean() > 0.85
    assert (agents["max_log_likelihood"] > agents["log_likelihood"]).all()
    assert not agents["at_chance"].any()


def test_record_gives_the_feelings_on_the_people_s_own_trials(study):
    table, agents = agentlab.record(study), agents_of(study)
    courses = [by_hand(rows, *own)[1] for rows, own in zip(lives_in(TABLE), agents[list(KEYS)].to_numpy(), strict=True)]
    np.testing.assert_allclose(table["cheer"], np.concatenate(courses))
    np.testing.assert_array_equal(table["lever"], TABLE["lever"])
    np.testing.assert_allclose(table.groupby("agent")["log_likelihood"].sum(), agents["log_likelihood"])
    assert main(["record", str(study.folder), "--channels", "cheer"]) == 0
    assert "\n'=11," in (study.folder / "trials.csv").read_text()


def test_the_fitted_people_can_be_tested_and_live_on(study):
    again = agentlab.retest(study.folder, "hydra.run.dir=again")
    assert again.test == study.test
    lesioned = agentlab.retest(study.folder, "lesion=[cheer]", "hydra.run.dir=lesioned")
    each = zip(lives_in(TABLE), agents_of(study)[list(KEYS)].to_numpy(), strict=True)
    expected = sum(by_hand(rows, *own, felt=[(0, 0)] * len(rows))[0] for rows, own in each)
    assert lesioned.test["log_likelihood"] == pytest.approx(expected)
    living = run_in("living", *MODEL, "learner=none", "lifetime=5", f"init={study.folder}")
    pd.testing.assert_frame_equal(*(agents_of(run)[["subject", *sorted(KEYS)]] for run in (living, study)))


def test_init_holds_each_person_s_earlier_values_by_name(study):
    some = TABLE[TABLE["subject"].isin(["07", "03"])]
    second = ("learner=fit", "learner.method=mle", "fit=[controller.lure]", f"init={study.folder}")
    agents = agents_of(agentlab.run(*MODEL, *second, "hydra.run.dir=second", data=some))
    assert agents["controller.rate"].tolist() == agents_of(study)["controller.rate"][[3, 7]].tolist()
    with pytest.raises(UserError, match="has no person called new"):
        agentlab.compose(*MODEL, *second, data=some.assign(subject="new"))


def test_an_interrupted_fit_resumes_without_its_file(study, monkeypatch):
    TABLE.to_csv("raw.csv", index=False)
    stops = iter([False, False, True])
    monkeypatch.setattr(Watcher, "wants_stop", lambda self: next(stops, False))
    with pytest.raises(KeyboardInterrupt):
        run_in("stopped", *FIT, "data.file=raw.csv", "threads=1")
    Path("raw.csv").unlink()
    agentlab.resume("stopped")
    assert_same_run("stopped", study.folder)
    pd.testing.assert_frame_equal(agents_of(agentlab.load("stopped")), agents_of(study))


def test_the_folder_keeps_only_the_columns_that_were_used(study):
    for file in (file for file in study.folder.rglob("*") if file.is_file()):
        texts = map(str, agentlab.read_arrays(file).values()) if file.suffix == ".npz" else [str(file.read_bytes())]
        assert not any("Secret" in text for text in texts), file


def test_only_fits_of_the_same_data_are_compared(study, capsys):
    numb = agentlab.run(*FIT, "lesion=[cheer]", "learner.method=map", "hydra.run.dir=numb", data=TABLE)
    verdict, totals, _ = comparisons(fits_in(group_runs([study, numb])))[0].items
    assert verdict.startswith("By BIC, “fit” explains these people best, and clearly so")
    assert [row[:2] for row in totals.rows] == [("fit", 5), ("numb", 3)]
    assert "held out" not in totals.columns  # The two methods mean different things by it.

    agentlab.run(*FIT, "data.where={subject:'!=03'}", "learner.method=mle", "hydra.run.dir=fewer", data=TABLE)
    assert "different data" in refusal(capsys, "report", "fewer", study.folder)
    assert "different data" in refusal(capsys, "recover", "fewer", study.folder)


def test_differences_between_conditions_and_groups():
    rng = np.random.default_rng(1)
    rates = rng.uniform(0.1, 0.3, 24)
    settings = [({"a": rate, "b": rate + 0.4}, 3 + 4 * (at >= 12), 0, 0.3, 0.3) for at, rate in enumerate(rates)]
    table = made_up(settings, 150).eval("clinic = subject >= '12'")
    design = ("fit=[controller.rate,controller.beta]", "data.by={controller.rate:block}", "data.group=clinic")
    run = agentlab.run(*FIT, *design, "hydra.run.dir=run", data=table)
    found = {(name, where): (low, high) for name, where, _, low, high in run.result["fit"]["contrasts"]}
    change = "controller.rate[block=b] − [block=a]"
    for key, true in {(change, "False"): 0.4, ("controller.beta", "True − False"): 4}.items():
        assert 0 < found[key][0] < true < found[key][1]
    assert found[change, "True − False"][0] < 0 < found[change, "True − False"][1]
    assert agentlab.retest("run", "hydra.run.dir=again").test["log_likelihood"] == run.test["log_likelihood"]


def test_what_is_amiss_is_said():
    table = made_up([(0.3, 0, 0, 0.3, 0.3)] * 3 + [(0.3, 0, 1e3, 0.3, 0.3)], 30, missed=0).assign(
        reward=lambda rows: rows["won"]
    )
    table.loc[table["subject"] == "03", "lever"] = 0
    run = agentlab.run(*FIT, "learner.method=mle", "data.columns={smile:null}", "hydra.run.dir=run", data=table)
    said = " ".join(run.caveats)
    for words in ("is at a bound", "cannot be identified", "no better than chance", "the values -1, 1, and the column"):
        assert words in said
    assert "does not depend on affect._cheer.noise" in said


def test_a_person_whose_ratings_never_vary_cannot_outweigh_the_rest():
    table = TABLE.assign(smile=TABLE["smile"] * (TABLE["subject"] != "04"))
    with pytest.raises(UserError, match="The ratings of 04 never vary"):
        agentlab.run(*FIT, "hydra.run.dir=run", data=table)
    bounded = ("learner.method=mle", "learner.bounds={affect._cheer.noise:[0.05,null]}")
    assert agents_of(agentlab.run(*FIT, *bounded, "hydra.run.dir=bounded", data=table))[KEYS[-1]][4] == 0.05


def test_mcmc_writes_a_file_that_arviz_opens():
    from agentlab_fit.estimating.mcmc import libraries

    short = ("learner.method=mcmc", "learner.chains=2", "learner.warmup=100", "learner.draws=200")
    run = agentlab.run(*FIT, *short, "hydra.run.dir=run", data=TABLE)
    arviz = libraries()[1]
    draws = arviz.from_netcdf(run.folder / "posterior.nc").posterior
    assert draws["value"].sel(subject="03").shape == (2, 200, 5)
    np.testing.assert_allclose(draws["value"].median(["chain", "draw"]), agents_of(run)[list(KEYS)])
    assert run.result["fit"]["sampling"]["r_hat"] == pytest.approx(
        max(each.max() for each in arviz.rhat(draws).values())
    )


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["learner=none"], "learner=none fits no people"),
        (["fit=[controller.rat]"], "Did you mean 'controller.rate'"),
        (["learner.priors={controller.rate:{norm:[9,0.1]}}"], "outside the bounds"),
        (["learner.bounds={controller.rate:[2,3]}"], "leaves no room"),
        (["fit=[controller.beta]", "data.by={controller.rate:block}"], "which is not fitted"),
        (["controller=ann", "fit=[]"], "estimates settings, not weights"),
        (["vary={controller.rate:{uniform:[0,1]}}"], "both fitted and varied"),
    ],
)
def test_bad_configs_are_refused(overrides, message):
    with pytest.raises(UserError, match=message):
        agentlab.compose(*FIT, *overrides, data=TABLE)


def test_the_authors_maxima_of_choices_and_ratings():
    folder = outside_data("people")
    stored, fit = pd.read_csv(folder / "happiness_fits.csv"), ("+experiment=mood", "learner.method=mle")
    fit += (f"data.file={folder / 'happiness.csv'}",)
    choices = run_in("choices", *fit, "affect=none", "fit=[controller.rate,controller.sharpness,controller.reliance]")
    assert (agents_of(choices)["log_likelihood"] > stored["log_likelihood"] - 0.01).all()

    stored.rename(columns={"alpha": "controller.rate"})[["controller.rate"]].to_csv("rates.csv", index=False)
    keys = ",".join(
        f"affect.momentary_happiness.{name}" for name in ("expectation", "surprise", "memory", "baseline", "noise")
    )
    ratings = run_in("ratings", *fit, "vary=rates.csv", f"fit=[{keys}]", "data.where={trial:'<=80'}")
    explained = agents_of(ratings)["r2.happiness"]
    within_bounds = stored["w_chance"] <= 1  # as all but one of the authors' own are
    assert (explained > stored["r2"] - 1e-6)[within_bounds].all()
    assert (explained - stored["r2"]).median() < 1e-6
