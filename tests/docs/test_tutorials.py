"""The manual's examples run as they stand, and give what the text says."""

import re
import sys
from pathlib import Path

import pytest

import agentlab
from manual import follow

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the examples are written for a POSIX shell")


def test_the_first_study():
    printed = follow("tutorial.md")
    assert "environment=meadow runs compiled, many trials at once." in printed
    assert "There is an effect in 4 of the 4 comparisons" in printed

    intact = agentlab.load("study").results
    lesioned = agentlab.load("lesioned").results.query("steps_hidden < 10")
    yoked = agentlab.load("yoked").results.query("control == 'yoked'")
    trained_without = agentlab.load("controls").results.groupby("control").fitness.mean()
    assert intact.fitness.mean() == pytest.approx(17.1, abs=1)
    assert lesioned.fitness.mean() == pytest.approx(7.0, abs=1)
    assert yoked.fitness.mean() == pytest.approx(4.0, abs=1)
    assert yoked.steps_hidden.mean() == pytest.approx(intact.steps_hidden.mean(), abs=3)
    assert trained_without.to_dict() == pytest.approx({"constant": 7.0, "outcome": 8.9}, abs=1)
    assert all(Path("lesioned/0", name).exists() for name in ("replay.html", "replay.gif"))


def test_the_feeling_that_learns():
    follow("tutorial-learning.md")
    sick = agentlab.load("lives").test_arrays["life.sick"].mean(0)
    assert sick[0] == pytest.approx(1 / 2, abs=0.05)
    assert sick[20:].mean() == pytest.approx(1 / 6, abs=0.02)
    assert agentlab.load("lesioned").test["sick"] == pytest.approx(1 / 2, abs=0.01)

    for run in agentlab.load("evolved").runs:
        rate, forget = (0.37, 0.02) if run.config["environment"]["change"] else (0.13, 0)
        assert run.result["evolved"]["affect.disgust.rate"] == pytest.approx(rate, abs=0.08)
        assert run.result["evolved"]["affect.disgust.forget"] == pytest.approx(forget, abs=0.008)


def test_two_agents():
    printed = " ".join(follow("tutorial-social.md").split())
    assert "There is an effect in 2 of the 2 comparisons" in printed
    assert "left out" not in printed
    intact, hidden = agentlab.load("pairs").results, agentlab.load("hidden").results.query("wounds > 1")
    # A hawk dives in one step of six. The sentry hides from it, and a digger that is left in the dark is struck.
    assert [*intact["player0.fitness"], *hidden["player0.fitness"]] == pytest.approx([50 - 50 / 6] * 10, abs=0.5)
    assert list(hidden["player1.fitness"]) == pytest.approx([50 - 4 * 50 / 6] * 5, abs=1.5)
    assert intact["player1.fitness"].min() > 33


def test_the_page_on_parts():
    assert "affect=dread: passed" in follow("parts.md")
    intact, late = agentlab.load("ledge").test, agentlab.load("late").test
    assert intact["falls"] < 2 < late["falls"]
    assert intact["worst_tenth"] < intact["fitness"]


def test_the_page_on_the_language():
    printed = follow("language.md")
    assert "affect=mood runs compiled, many trials at once." in printed
    assert "affect=slow_mood runs in Python" in printed


def test_the_page_on_the_python_api():
    assert ", 100, 20)" in follow("python-api.md")
    assert len(agentlab.load("first").metrics) == 8


def test_fitting_a_mood():
    printed = " ".join(follow("tutorial-fitting.md").split())
    assert "30 people, 4,500 trials" in printed
    assert "“biased” explains these people best, and clearly so" in printed
    assert re.search(r"over studies.*? biased 1 0 unbiased 0 1 ", printed)
    assert "hardly tells people apart in controller.greed" in printed
    assert "The people beside the simulated model" in Path("biased/report.html").read_text("utf-8")
    typical = {name: ends for _, name, _, *ends in agentlab.load("biased").result["fit"]["typical"]}
    assert typical["controller.bias"][0] < 0.8 < typical["controller.bias"][1]
    assert typical["controller.greed"][0] < 4 < typical["controller.greed"][1]
    assert len(agentlab.load("unbiased").result["fit"]["parameters"]) == 4
