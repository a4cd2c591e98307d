import agentlab
from agentlab.report.reproduce import find_reproduction
from agentlab.runs.comparing.groups import group_runs


def verdicts(study, folder, *overrides):
    sweep = agentlab.sweep(f"+experiment={study}", *overrides, f"hydra.sweep.dir={folder}", "hydra/launcher=basic")
    return {claim.text: claim for claim in find_reproduction(study).claims(group_runs(sweep.runs))}


def test_the_claims_about_fear_are_judged_beside_the_authors_numbers(tmp_path):
    found = verdicts("pavlovian", tmp_path / "sweep", "affect.pavlovian.weight=0,0.1", "agents=5")
    safer = found["tiles: a weight of 0.1 is safer than none"]
    assert (safer.published, safer.verdict) == ("+1132", "replicated")
    assert found["tiles: steps at weight 0"].published == "374000"
    assert found["tiles: steps at weight 0"].verdict == "replicated"
    assert len(found) == 6


def test_a_changed_agent_fails_the_claims_about_happiness(tmp_path):
    found = verdicts("happiness", tmp_path / "sweep", "controller.epsilon=1", "agents=5")
    food = found["food of the authors' preset"]
    assert (food.published, food.verdict) == ("334 (their program)", "not replicated")
