"""Whether a feeling does anything: pooling, pairing, the statistics and the sentences."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import ttest_ind, ttest_rel
from statsmodels.stats.multitest import multipletests

import agentlab
from agentlab.cli.main import main
from agentlab.report.answer import sentences
from agentlab.report.findings import analyse
from agentlab.report.general import overview
from agentlab.report.scan import fitness_effects
from agentlab.runs.comparing.groups import group_runs
from agentlab.runs.store.folder import open_runs, write_yaml
from levers import LEVERS, Noise, bounds, table
from support import ROOT, run_in

SEEDS = 5


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Five seeds, and tests of their champions in which each seed has, in order: unease, noise, nothing silenced."""
    folder = tmp_path_factory.mktemp("study")
    agentlab.sweep(*LEVERS, f"seed=range({SEEDS})", f"hydra.sweep.dir={folder}/sweep")
    tests = ["-m", "lesion=[unease],[noise],[]", f"hydra.sweep.dir={folder}/lesioned"]
    assert main(["test", str(folder / "sweep"), *tests]) == 0
    return folder


def groups_in(*folders):
    return group_runs(open_runs(*map(Path, folders)))


def answer(*folders):
    findings = analyse(groups_in(*folders))
    return [one for one in findings.comparisons if not one.factor], " ".join(sentences(findings))


def test_the_report_agrees_with_scipy_and_statsmodels_and_opens_with_the_answer(study, capsys):
    folder = shutil.copytree(study / "lesioned", Path("lesioned").resolve())
    assert main(["report", str(folder)]) == 0
    runs, rows = open_runs(folder), table(folder / "report", "difference-from")
    assert [(row["condition"], row["result"]) for row in rows] == [
        (f"{feeling} silenced", name) for feeling in ("unease", "noise") for name in ("fitness", "shocks")
    ]
    for row in rows:
        changed, intact = (
            np.array([run.test[row["result"]] for run in runs if run.config["lesion"] == lesion])
            for lesion in (row["condition"].split()[:1], [])
        )
        expected, gaps = ttest_rel(changed, intact), changed - intact
        assert (row["n"], row["over"], row["baseline"]) == (SEEDS, "seeds", "intact")
        assert bounds(row, "change") == pytest.approx([gaps.mean(), *expected.confidence_interval()])
        assert (row["d"], row["p"]) == pytest.approx((gaps.mean() / gaps.std(ddof=1), expected.pvalue))
    holm = multipletests([row["p"] for row in rows], method="holm")[1]
    assert [row["corrected p"] for row in rows] == pytest.approx(holm)

    page, finding = (folder / "report.html").read_text("utf-8"), "over 5 paired seeds: fitness falls from"
    assert page.index(finding) < page.index("<img") < page.index("<table")
    assert finding in capsys.readouterr().out
    for text in (page, *(path.read_text("utf-8") for path in folder.glob("report/*.[cst][sve][vgx]"))):
        assert study.parent.name not in text
    assert {path.suffix for path in folder.glob("report/01-*")} == {".svg", ".png", ".pdf"}


def test_lesions_are_paired_by_the_weights_wherever_the_runs_lie(study):
    for index, run in enumerate(open_runs(study / "sweep")):  # moved, and in another order
        shutil.copytree(run.folder, f"moved/{SEEDS - index}")
    for run in open_runs(study / "lesioned")[::3]:
        shutil.copytree(run.folder, f"lesioned/{run.folder.name}")
    (found,), _ = answer("moved", "lesioned")
    expected = answer(study / "lesioned")[0][0]
    assert found.outcomes["fitness"].effect.change == pytest.approx(expected.outcomes["fitness"].effect.change)
    assert "Nothing here can be compared" in answer("lesioned")[1]
    assert [group.label for group in groups_in("moved", study / "lesioned")] == [
        "intact",
        "unease silenced",
        "noise silenced",
    ]


def test_a_champion_that_was_trained_further_is_not_the_lesioned_one():
    run_in("run", *LEVERS)
    agentlab.retest("run", "lesion=[unease]", "hydra.run.dir=lesioned")
    (found,), text = answer("run", "lesioned")
    assert (found.unit, found.outcomes["fitness"].effect.change.n) == ("trial", 24)
    assert "too few seeds to say it of the design" in text
    assert text.startswith("In the one champion tested, “unease silenced” changes fitness")
    assert "There is an effect" not in text
    agentlab.resume("run", "learner.generations=62")
    agentlab.retest("run", "hydra.run.dir=intact")
    assert answer("run", "intact", "lesioned")[0] == []


def test_one_champion_tested_under_many_seeds_is_one_champion(study):
    assert (
        main(["test", str(study / "sweep/0"), "-m", "seed=0,1,2", "lesion=[],[unease]", "hydra.sweep.dir=again"]) == 0
    )
    (found,), text = answer("again")
    assert (found.unit, found.seeds) == ("trial", 1)
    assert "72 trials of 1 champion" in text
    assert found.baseline.estimate("fitness").n == 1


def test_copies_of_a_champion_count_once(study):
    overrides = "lesion=[noise]", "learner=none", "agents=50", "hydra.sweep.dir=copies"
    runs = agentlab.retest(study / "sweep", *overrides).runs
    (found,), text = answer("copies")
    changed, intact = ([run.test["fitness"] for run in runs if run.config["lesion"] == own] for own in (["noise"], []))
    assert found.outcomes["fitness"].effect.p == pytest.approx(ttest_rel(changed, intact).pvalue)
    assert "over 5 paired seeds" in text
    assert found.baseline.estimate("fitness") == pytest.approx(agentlab.estimate(intact))


def test_an_empty_manipulation_gets_no_verdict_unless_results_differ(study):
    groups = groups_in(study / "lesioned")
    noise, intact = (next(group for group in groups if group.label == label) for label in ("noise silenced", "intact"))
    for run in noise.runs:
        run.result["empty_manipulation"] = "Nothing reads noise."
    assert "no verdict" not in " ".join(sentences(analyse([noise, intact])))
    for run, twin in zip(noise.runs, intact.runs, strict=True):
        run.result["test"] = {name: value * (1 + 1e-15) for name, value in twin.test.items()}
    assert sentences(analyse([noise, intact])) == ["There is no verdict on “noise silenced”. Nothing reads noise."]


def test_champions_from_different_trainings_are_not_pooled():
    agentlab.sweep(*LEVERS, "learner.generations=1,2", "seed=range(3)", "hydra.sweep.dir=sweep")
    agentlab.retest("sweep", "lesion=[unease]", "hydra.sweep.dir=lesioned")
    assert [(one.group.label, one.baseline.label, one.seeds) for one in answer("lesioned")[0]] == [
        (f"generations {count}, unease silenced", f"generations {count}, intact", 3) for count in (1, 2)
    ]


@pytest.mark.parametrize(
    ("change", "label"),
    [
        ("affect=none", "no affect"),
        ("lesion=[unease]", "unease silenced in training"),
        ("control=constant", "constant control in training"),
    ],
)
def test_changes_in_training_are_paired_by_seed(study, change, label):
    kept = [item for item in LEVERS if item.partition("=")[0] != change.partition("=")[0]]
    without = agentlab.sweep(*kept, change, "seed=3,0,2", "hydra.sweep.dir=without").runs
    intact = open_runs(study / "sweep")
    (found,), text = answer(study / "sweep", "without")
    expected = ttest_rel([run.test["fitness"] for run in without], [intact[seed].test["fitness"] for seed in (3, 0, 2)])
    assert (found.group.label, found.outcomes["fitness"].effect.p) == (label, pytest.approx(expected.pvalue))
    assert "3 paired seeds" in text
    shutil.rmtree("without/0")
    assert "too few seeds to tell" in answer(study / "sweep", "without")[1]


def test_seeds_that_have_no_partners_get_welchs_test(study):
    without = agentlab.sweep(*LEVERS, "lesion=[unease]", "seed=7,8,9", "hydra.sweep.dir=without").runs
    (found,), text = answer(study / "sweep", "without")
    samples = ([run.test["fitness"] for run in runs] for runs in (without, open_runs(study / "sweep")))
    assert found.outcomes["fitness"].effect.p == pytest.approx(ttest_ind(*samples, equal_var=False).pvalue)
    assert "unpaired" in text


def test_only_finished_runs_of_one_experiment_and_one_code_are_pooled(study):
    shutil.copytree(study / "sweep", "sweep")
    Path("sweep/0/result.json").unlink()
    shutil.copytree("sweep/1", "sweep/1 copy")
    config = agentlab.Run("sweep/2").config
    write_yaml(Path("sweep/2/.hydra/config.yaml"), config | {"seed": 9})
    groups = [group for group in groups_in("sweep") if group.runs]
    assert [[run.folder.name for run in group.runs] for group in groups] == [["1", "3", "4"], ["2"]]
    assert "config edited" in groups[1].label


def test_runs_made_by_other_code_are_neither_pooled_nor_compared(study):
    class Edited(Noise):
        option = "_noise"

        def appraise(self, tick):
            tick.noise = 0.5

    agentlab.register(Edited)
    try:
        agentlab.sweep(*LEVERS, "seed=5,6", "hydra.sweep.dir=later")
        with pytest.warns(UserWarning, match="changed"):
            lesioned = agentlab.retest(study / "sweep/0", "lesion=[unease]", "hydra.run.dir=lesioned")
    finally:
        agentlab.register(Noise)
    runs = open_runs(study / "sweep", Path("later"), lesioned.folder)
    groups = group_runs(runs)
    assert [len(group.runs) for group in groups] == [SEEDS, 2, 1]
    assert len({group.label for group in groups}) == 3
    assert (analyse(groups).all, analyse(groups).alone) == ([], groups[2:])
    cautions = " ".join(item for item in overview(runs, groups).items if isinstance(item, str))
    assert "The code of affect=_noise differs" in cautions
    assert "Run lesioned: Since the run that these weights come from, affect=_noise changed" in cautions


def test_a_package_upgrade_is_shown_and_splits_nothing(study):
    runs = open_runs(study / "sweep")
    runs[0].result["versions"]["numpy"] = "1.0"
    groups = group_runs(runs)
    assert len(groups) == 1
    assert "different versions of numpy (1.0 and" in overview(runs, groups).items[0]


def test_the_fitness_of_format_1_is_never_taken_for_the_tasks_own():
    old = agentlab.Run(shutil.copytree(ROOT / "tests/fixtures/format1/exploration", "old"))
    old_fitness = json.loads(Path("old/result.json").read_text())["test"]["fitness"]
    new = agentlab.Run(shutil.copytree("old", "new"))
    new.result = {key: value for key, value in new.result.items() if key not in ("shaped_score", "lineage")}
    new.result["format"] = 2
    new.config |= {"seed": 1}
    groups = group_runs([old, new])
    assert [group.label for group in groups] == ["format 1", "format 2"]
    assert np.isnan(groups[0].estimate("fitness").mean)
    assert groups[0].estimate("shaped").mean == pytest.approx(old_fitness)
    new.result, new.config = old.result, old.config | {"lesion": ["surprise"]}
    (found,) = analyse(group_runs([old, new])).comparisons
    assert found.returns == ["shaped"]
    assert "fitness" not in found.outcomes


def test_a_scan_of_a_sweep_pools_what_means_the_same_in_every_champion(study):
    shutil.copytree(study / "sweep", "sweep")
    assert main(["scan", "sweep"]) == 0
    rows = {row["unit"]: row for row in table("sweep/scan", "lesion-scan")}
    expected = answer(study / "lesioned")[0][0].outcomes["fitness"].effect.change
    assert bounds(rows["unease"], "fitness") == pytest.approx(expected[:3], rel=1e-5)
    assert "hidden" in rows
    assert "hidden.0" not in rows
    assert {row["seed"] for row in table("sweep/scan", "each-champion")} == set(range(SEEDS))
    assert "hidden.0" in fitness_effects(agentlab.Run("sweep/0"))
    assert fitness_effects(agentlab.resume("sweep/0", "learner.generations=62")) == {}
