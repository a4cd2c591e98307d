"""Which way a part takes, what is said about it, and when a kernel is made again."""

import os
from pathlib import Path

import numpy as np
import pytest

import agentlab
from agentlab import Feeling, State
from agentlab.cli.main import main
from probes import ENGINES, define, lab_of, outputs
from support import FEAR, assert_same_run, outside_data, succeed


@pytest.mark.parametrize(
    ("line", "value", "way", "words"),
    [
        ("int(a) * 1103515245 % 1000", 7 * 1103515245 % 1000, "python", "large"),
        ("special.j0(a - 7)", 1, "python", "j0"),
        ("len(f'{a}')", 3, "python", "f-string"),
        ("len({a, 1})", 2, "python", "set"),
        ("np.fft.fft(v)[0].real", 2, "python", "fft"),
    ],
)
def test_valid_python_runs_and_a_slower_way_is_announced_and_recorded(capsys, line, value, way, words):
    place = define(line, above="from scipy import special")["last_line"]
    assert outputs(lab_of()).tolist() == [[value]] * 3
    assert (
        main(
            ["environment=_probe", "controller.hidden=1", "learner.generations=0", "test.trials=2", "hydra.run.dir=run"]
        )
        == 0
    )
    (said,) = [line for line in "".join(capsys.readouterr()).splitlines() if "environment=_probe runs" in line]
    recorded = agentlab.load("run").result["ways"]
    assert (recorded[0]["way"], recorded[1]["way"]) == (way, "scalar")
    assert all(place in text and words in text for text in (said, recorded[0]["reason"]))


def test_memory_on_self_is_refused_or_else_belongs_to_one_life():
    define("self.count = 1\n0")
    with pytest.raises(agentlab.UserError, match=r"line \d+: a part cannot keep `count` on self. Declare State"):
        lab_of().prepare()
    define(
        "self._calls += 1\nself._seen.append(a)\nself._calls + len(self._seen)",
        fields="_calls: int = 0\n_seen: list = []",
    )
    assert outputs(lab_of()).tolist() == [[2]] * 3


def test_a_part_without_a_source_file_still_runs_and_repeats():
    scope = define("0")
    exec("def respond(self, tick):\n    tick.out = np.random.random() + random.random()", scope)
    scope["Probe"].respond = scope["respond"]
    assert "source" in lab_of().ways[0]["reason"]
    assert np.array_equal(outputs(lab_of(), 9)[:3], outputs(lab_of()))


def test_a_change_to_anything_within_reach_gives_a_new_kernel():
    above = """
        class Pay(IntEnum):
            FOOD = 1
        TABLE, BONUS, ARRAY = [1, 2], 10, np.array([100, 200])

        def helper(x, times=1):
            return x * times
    """
    scope = define(
        "helper(a) + Pay.FOOD.value + TABLE[int(a) - 7] + BONUS + ARRAY[int(a) - 7] + self.rate", above=above
    )
    edits = [
        ("pass", 0),
        ("Pay = IntEnum('Pay', {'FOOD': 2})", 1),
        ("TABLE[0] = 3", 2),
        ("BONUS = 14", 4),
        ("ARRAY[0] = 108", 8),
        ("helper.__defaults__ = (2,)", 7),
        ("helper = abs", -7),
    ]
    expected = 119.1
    for edit, change in edits:
        exec(edit, scope)
        expected += change
        assert outputs(lab_of())[0, 0] == pytest.approx(expected), edit
    assert lab_of("auto", "environment.rate=0.7").engine.plan is lab_of().engine.plan
    assert outputs(lab_of("auto", "environment.rate=0.7"))[0, 0] == pytest.approx(expected + 0.6)


@pytest.mark.parametrize("damage", [lambda code: code[:-200], lambda code: code[:999] + b"\xff" * 99 + code[1098:]])
def test_a_damaged_kernel_is_compiled_again(damage, monkeypatch):
    monkeypatch.setenv("AGENTLAB_CACHE", "cache")
    define("a + 1")
    lab_of().prepare()
    (path,) = Path("cache/kernels").glob("*.kernel")
    whole = path.read_bytes()
    path.write_bytes(damage(whole))
    define("a + 1")
    (lab := lab_of()).prepare()
    assert path.read_bytes() == whole
    assert np.isfinite(lab.test(np.nan_to_num(lab.origin)[None], 2).fitness).all()
    assert outputs(lab)[0, 0] == 8


class Mood(Feeling):
    pass


@agentlab.register
class Namesake(agentlab.Affect):
    option = "_namesake"

    def channels(self, wiring):
        return [Mood("feelings_before"), State("step"), State("fitness"), State("table")]

    def appraise(self, tick):
        tick.step, tick.fitness, tick.table = tick.step + 5, 6, 7
        tick.feelings_before = tick.step + tick.fitness


@pytest.mark.parametrize("engine", ENGINES)
def test_no_name_collides_with_the_engines(engine):
    names = ("draws", "final", "results", "age", "progress", "inputs", "lifetime_rows", "orders")
    lines = [f"tick.{name} = {number} + 0 * np.random.rand()" for number, name in enumerate(names)]
    define("\n".join([*lines, "tick.reward = 2"]), more=", ".join(f"Signal('{name}')" for name in names))
    lab = lab_of(engine, "affect=_namesake")
    weights = np.zeros((1, lab.wiring.weight_count))
    asked = [*names, "feelings_before", "_namesake.step", "_namesake.table", "tick.step"]
    assert [values.item() for values in lab.record(weights, 1, asked).values()] == [*range(8), 11, 5, 7, 1, True]
    assert (lab.test(weights, 1).fitness.item(), lab.wiring.felt) == (2, ["feelings_before"])


@pytest.mark.parametrize("engine", ENGINES)
def test_a_state_or_a_table_can_be_lesioned_under_any_name(engine):
    define("held = tick.table\nheld[a - 6] = 5\nheld[2, a - 4] = 9\n(held[1, 2], held[1, 3], held[2, 3])", 3)
    assert outputs(lab_of(engine, "lesion=[table.6:0.5]"))[0].tolist() == [0.5, 5, 9]
    assert outputs(lab_of(engine, "lesion=[table]"))[0].tolist() == [0, 0, 0]


@pytest.mark.parametrize("engine", ENGINES)
def test_each_trial_has_its_own_place_in_a_large_table(engine):
    body = "k = np.random.randint(97, 100)\ntick.big[k] = k\n(k, tick.big[k], tick.big.sum())"
    define(body, 3, more="State('big', size=100)")
    place, held, total = outputs(lab_of(engine, "lesion=[big.98:0.5]"), 40).T
    assert set(place) == {97, 98, 99}
    assert np.array_equal(held, np.where(place == 98, 0.5, place))
    assert np.array_equal(total, np.where(place == 98, 0.5, place + 0.5))


def test_a_life_too_large_for_lanes_says_so():
    define("a", more="State('big', size=200_000)")
    assert lab_of().ways[0]["way"] == "scalar"
    assert "over 131,072 numbers" in lab_of().slower_ways[0]


def case(name):
    return outside_data("../cases") / name


def test_a_first_draft_runs_compiled_passes_the_check_and_repeats():
    plugin = "--plugin", case("forage.py")
    assert succeed(*plugin, "check", "forage").count("runs compiled, many trials at once") == 1
    for threads in (1, 3):
        succeed(
            *plugin, "environment=forage", "affect=fear", *FEAR[1:], f"threads={threads}", f"hydra.run.dir={threads}"
        )
    assert_same_run("1", "3")
    assert {way["way"] for way in agentlab.load("1").result["ways"]} == {"lanes"}


def test_a_controller_written_with_loops_is_its_formula():
    scope = {"__name__": "linear"}
    exec(compile(case("linear.py").read_text(), os.fspath(case("linear.py")), "exec"), scope)
    agentlab.register(scope["Linear"])
    for engine in ("auto", "scalar", "python"):
        lab = agentlab.compose("+experiment=fear", "environment.steps=9", "controller=linear", f"engine={engine}")
        weights = np.random.default_rng(0).normal(size=(1, lab.wiring.weight_count)).astype(np.float32)
        seen, blocks = lab.record(weights, 2, ["inputs", "outputs"]), lab.wiring.split(weights[0])
        drive = seen["inputs"] @ blocks["matrix"].T + blocks["bias"]
        np.testing.assert_allclose(seen["outputs"], 1 / (1 + np.exp(-drive)), atol=1e-5)
