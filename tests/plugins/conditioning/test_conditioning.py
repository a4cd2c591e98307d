import numpy as np
import pytest

import agentlab
from agentlab import UserError
from support import run_in

KEPT = 0.8**20  # the share of an error that is left after a phase of one cue


def design(folder, name, *overrides):
    return run_in(folder / "run", "+experiment=conditioning", f"design={name}", *overrides)


def test_one_cue_gives_the_closed_form(tmp_path):
    run = design(tmp_path, "extinction", "affect.rescorla_wagner.rate=0.3")
    trials = np.arange(20)
    expected = [*(1 - 0.7**trials), *((1 - 0.7**20) * 0.7**trials)]
    assert run.test_arrays["life.freezing"][0] == pytest.approx(expected, abs=1e-6)
    assert run.test["freezing_extinction"] == pytest.approx(np.mean(expected[20:]), abs=1e-6)


def test_a_cue_that_adds_nothing_is_blocked(tmp_path):
    test = design(tmp_path, "blocking").test
    assert test["freezing_blocked"] == pytest.approx(KEPT / 2, abs=1e-4)
    assert test["freezing_control"] == pytest.approx(0.5, abs=1e-4)


def test_fear_returns_in_the_first_context(tmp_path):
    test = design(tmp_path, "renewal").test
    # The tone and A each reach 1/2. In extinction the tone and B then each lose 1/4.
    assert (test["freezing_test_in_B"], test["freezing_test_in_A"]) == pytest.approx((0, 0.75), abs=1e-4)


@pytest.mark.parametrize(("cut", "freezing"), [("lesion=[fear]", 0), ("control=constant", 0.5)])
def test_a_lesion_or_a_control_changes_the_freezing_but_not_the_memory(tmp_path, cut, freezing):
    run = design(tmp_path, "acquisition", cut)
    assert run.test["freezing"] == freezing
    assert run.test_arrays["life.prediction"][0] == pytest.approx(1 - 0.8 ** np.arange(20), abs=1e-6)


def test_fear_settles_at_the_chance_of_a_shock(tmp_path):
    phases = "environment.phases=[{name:partial,trials:60,cues:[tone],shock:0.3}]"
    curves = design(tmp_path, "acquisition", phases, "agents=200").test_arrays["life.freezing"]
    assert curves[:, 30:].mean() == pytest.approx(0.3, abs=0.02)


def test_the_phases_decide_the_lifetime():
    assert agentlab.compose("+experiment=conditioning", "design=renewal").lifetime == 42
    with pytest.raises(UserError, match="makes a life 20 trials long"):
        agentlab.compose("+experiment=conditioning", "lifetime=5")
