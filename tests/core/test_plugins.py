import itertools
import re
from collections import Counter
from pathlib import Path

import pytest

import agentlab
from agentlab import Affect, Feeling, Signal, State, Weights
from agentlab.cli.main import main
from agentlab.extend.check import checkable
from agentlab_evolution.strategy import EvolutionStrategy, StrategySearch
from support import FEAR, command, refusal, succeed

SINGLE_FILE = """
from agentlab import Affect, Feeling
import helper

class Mood(Affect):
    option = "mood"

    def channels(self, wiring):
        return [Feeling("mood")]

    def appraise(self, tick):
        tick.mood += helper.change(tick)
"""


@pytest.mark.parametrize("part", checkable(), ids=lambda part: part.title())
def test_every_built_in_conforms(part):
    assert not any(agentlab.check(part).values())


def test_the_tests_own_parts_have_names_of_their_own():
    """All share one registry, in which a later part would silently replace an earlier one."""
    sources = (path.read_text("utf-8") for path in Path(__file__).parents[1].rglob("*.py"))
    names = Counter(name for source in sources for name in set(re.findall(r'^    option = "(_\w+)"', source, re.M)))
    assert [name for name, count in names.items() if count > 1] == []


def test_a_task_that_lays_down_the_life_conforms():
    class Seasons(agentlab.Environment):
        option = "_seasons"
        max_steps = property(lambda self: 3)
        phases_of_life = property(lambda self: [("lean", 2), ("fat", 3)])

        def channels(self, wiring):
            return [agentlab.Observation("light"), agentlab.Action("effort", 0, 1)]

        def respond(self, tick):
            tick.reward = tick.effort * tick.age

    assert not any(agentlab.check(Seasons).values())


class Base(Affect):
    def channels(self, wiring):
        return [Feeling("level", 0, 1), State("count")]


class OutOfBounds(Base):
    option = "_out_of_bounds"

    def appraise(self, tick):
        tick.level += 0.1


CALLS, COUNTER = [], itertools.count()


class ReadsItsNeighbours(Base):
    option = "_neighbours"

    def appraise(self, tick):
        CALLS.append(tick.trial)
        tick.level = max(CALLS[-9:]) / 20 if tick.step else 0


class Remembers(Base):
    option = "_remembers"
    compiles = False

    def appraise(self, tick):
        tick.objects["seen"] = tick.objects.get("seen", 0) + 1
        tick.level = tick.objects["seen"] % 7 / 7


class Unseeded(Base):
    option = "_unseeded"
    compiles = False

    def appraise(self, tick):
        tick.level = next(COUNTER) % 1009 / 1009


class DiffersAtTheEnd(Base):
    """float32 cannot hold the sum, so the lanes differ from Python, but only in a trial's last response."""

    option = "_differs"
    precision = "float32"

    def appraise(self, tick):
        if tick.terminated or (tick.acted and tick.step == 59):
            tick.level = (tick.acted + 1e9) - 1e9


class Trespasses(Base):
    option = "_trespasses"

    def appraise(self, tick):
        tick.reward = 1


class Misspells(Base):
    option = "_misspells"

    def appraise(self, tick):
        tick.level = tick.wrnog


class Overruns(Base):
    option = "_overruns"

    def appraise(self, tick):
        tick.level = tick.cue[3]


class DeclaresASignal(Trespasses):
    option = "_declares"

    def channels(self, wiring):
        return [Signal("weather"), Weights("more", (2,))]


class Forgetful(EvolutionStrategy):
    option = "_forgetful"

    def start(self, lab, initial):
        search = StrategySearch(self, lab, initial)
        search.restore = lambda state: None
        return search


@pytest.mark.parametrize(
    ("part", "rule", "words"),
    [
        (OutOfBounds, "shapes and bounds", "'level' reached"),
        (ReadsItsNeighbours, "fits and compiles", "all lives share"),
        (Remembers, "trial reset", "the one before"),
        (Unseeded, "seeding", "one seed differ"),
        (DiffersAtTheEnd, "compiled equals uncompiled", "after respond, 'level' is 0 compiled and 1 in Python"),
        (Trespasses, "fits and compiles", "may not write 'reward'"),
        (Misspells, "fits and compiles", "Did you mean 'wrong'?"),
        (
            Overruns,
            "shapes and bounds",
            f"test_plugins.py, line {Overruns.appraise.__code__.co_firstlineno + 1}: the index 3",
        ),
        (DeclaresASignal, "fits and compiles", "may declare Feeling"),
        (Forgetful, "save and restore", "goes on differently"),
    ],
)
def test_a_broken_part_fails_the_check(part, rule, words):
    assert words in agentlab.check(part)[rule]


def test_a_rule_that_does_not_apply_is_not_counted_as_passed(capsys):
    findings = agentlab.check(Remembers)
    assert "compiled equals uncompiled" not in findings
    assert (findings.skipped, findings.way) == (("compiled equals uncompiled",), "affect=_remembers runs in Python.")
    assert main(["check", "rnn"]) == 0
    assert "passed 7 checks\n  controller=rnn runs compiled" in capsys.readouterr().out


def test_editing_a_helper_in_another_file_changes_the_next_result():
    said = []
    for folder, change in (("first", "tick.wrong"), ("second", "-tick.correct"), ("again", "tick.wrong")):
        Path(f"{folder}.py").write_text(SINGLE_FILE)  # a kernel must outlive the file name that it came from
        Path("helper.py").write_text(f"def change(tick):\n    return {change}\n")
        said.append(
            succeed(
                "--plugin", f"{folder}.py", *FEAR, "affect=mood", f"hydra.run.dir={folder}", env={"PYTHONPATH": "."}
            )
        )
    first, second, again = (Path(folder, "metrics.csv").read_text() for folder in ("first", "second", "again"))
    assert again == first != second
    assert ["Compiling" in text for text in said[1:]] == [True, False]


def test_a_plugin_that_does_not_import_is_named_and_breaks_nothing():
    Path("broken.py").write_text("import absent_module")
    done = command("--plugin", "broken.py", *FEAR)
    assert done.returncode == 0
    assert "broken.py did not load" in done.stderr
    assert "absent_module" in done.stderr


def test_two_plugins_with_one_option_are_both_named():
    Path("rival.py").write_text(SINGLE_FILE.replace("import helper", "").replace('option = "mood"', 'option = "pride"'))
    done = command("--plugin", "rival.py", *FEAR)
    assert done.returncode == 1
    assert re.search(r"emotions \(agentlab-affect\) and .*rival.py both offer affect=pride", done.stderr)


def test_a_bad_or_taken_plugin_name_is_refused(capsys):
    for name in ("My Plugin", "pride", "../up", "step", "icub"):
        assert "Error" in refusal(capsys, "new-plugin", name)
    assert not list(Path().iterdir())
