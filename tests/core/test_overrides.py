"""What people type arrives as they meant it."""

import sys
from pathlib import Path

import pytest
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra.types import RunMode
from hypothesis import given, settings
from hypothesis import strategies as st
from omegaconf import OmegaConf
from pydantic import field_validator

import agentlab
from agentlab.cli.main import main
from agentlab.config.compose import Composer
from agentlab.config.overrides import quote
from agentlab.discovery.registry import registry
from agentlab.runs.launching import sweep
from support import FEAR, refusal, run_in

AWKWARD = '~R&D [v2] (é), ${x ${y} it\'s "a=b" \\${z}#;' if sys.platform != "win32" else "~R&D [v2] (é), ${x it's"


@pytest.fixture(scope="module")
def composer():
    return Composer()


@pytest.fixture
def mapped(monkeypatch):
    """A feeling with a field of each kind that takes text."""

    class Mapped(agentlab.Affect):
        option = "mapped"
        map: str = ""
        label: str = ""
        table: Path | None = None
        tables: list[Path] = []

        @field_validator("map")
        @classmethod
        def read(cls, value):
            return Path(value).read_text() if value.endswith(".txt") else value

        def channels(self, wiring):
            return [agentlab.Feeling("mapped")]

        def appraise(self, tick):
            tick.mapped = 0.0

    monkeypatch.setitem(registry().parts["affect"], "mapped", Mapped)
    monkeypatch.setitem(registry().sources, Mapped, "this test")


def jobs(*overrides):
    composer = Composer()
    master = composer.compose(["+experiment=fear", *overrides], multirun=True)
    return {name: job.config for name, job in sweep.check(composer, master, sweep.expand(composer, master)).items()}


TEXTS = ["first, rough", "1.10", "true", "null", "${seed}", "a ${", "[draft]", "{a:1}", "range(3)", " x ", "C:\\", ""]


@given(st.sampled_from(TEXTS) | st.text("a1 ,$\\{}[]()'\"=:~&é\n", max_size=12).map(lambda text: text.lstrip("'\"")))
@settings(max_examples=300)
def test_a_note_is_text(composer, text):
    assert composer.job(["+experiment=fear", f"note={text}"]).config["note"] == text
    once = quote(f"note={text}", True)
    assert quote(once, False) == once


def test_a_note_is_kept_through_a_sweep_a_test_and_a_resume():
    note = "1.10, ${oc.env:HOME} \\${ 'so'"
    (run,) = agentlab.sweep(*FEAR, f"note={note}", "hydra.sweep.dir=sweep").runs
    assert run.config["note"] == OmegaConf.load(run.folder / ".hydra/config.yaml").note == note
    assert agentlab.retest(run.folder).config["note"] == note
    assert agentlab.resume(run.folder, "learner.generations=4").config["note"] == note
    assert agentlab.compose(*FEAR, "note='in quotes, too'").settings.note == "in quotes, too"


def test_a_parts_fields_get_the_text_that_was_typed(mapped):
    Path("1,2 & [3].txt").write_text("#.#")
    typed = ["map=1,2 & [3].txt", "label=007", f"table={AWKWARD}", "tables=[a&b,'c,d']"]
    (affect,) = agentlab.compose(*FEAR, "affect=mapped", *(f"affect.mapped.{item}" for item in typed)).affects
    assert (affect.map, affect.label, affect.table) == ("#.#", "007", Path.cwd() / AWKWARD)
    assert affect.tables == [Path.cwd() / "a&b", Path.cwd() / "c,d"]
    swept = jobs("affect=mapped", "affect.mapped.map=1,2 & [3].txt,..", "affect.mapped.label=1.10,choice")
    found = [(job["affect"]["mapped"]["map"], job["affect"]["mapped"]["label"]) for job in swept.values()]
    assert found == [("#.#", "1.10"), ("#.#", "choice"), ("..", "1.10"), ("..", "choice")]


def test_any_path_works_in_every_place(monkeypatch, capsys):
    home = Path.cwd() / AWKWARD
    (home / AWKWARD / "experiment").mkdir(parents=True)
    monkeypatch.chdir(home)
    Path(AWKWARD, "experiment/mine.yaml").write_text("# @package _global_\ndefaults: [fear]\n")
    mine = ["--config-dir", AWKWARD, "+experiment=mine", *FEAR[1:]]
    assert main([*mine, f"hydra.run.dir={AWKWARD}/a"]) == 0
    first = agentlab.load(f"{AWKWARD}/a")
    run_in(home / "b", *FEAR, f"init={AWKWARD}/a")
    assert main(["-m", *mine, f"init={AWKWARD}/a,{home}/b", f"hydra.sweep.dir={AWKWARD}/sweep"]) == 0
    runs = agentlab.load(f"{AWKWARD}/sweep").runs
    assert [run.config["init"] for run in runs] == [str(home / AWKWARD / "a"), str(home / "b")]
    assert main(["resume", f"{AWKWARD}/sweep", "learner.generations=4"]) == 0
    assert main(["test", f"{AWKWARD}/sweep"]) == 0
    assert agentlab.retest(first.folder).test == first.test
    assert main([*mine, f"note={AWKWARD}", "--cfg", "job"]) == 0
    assert OmegaConf.create(capsys.readouterr().out.rpartition("\nseed:")[2].partition("\n")[2]).note == AWKWARD


def test_a_tilde_is_the_home_folder(monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(Path.cwd() / "home"))
    assert run_in("~/run", *FEAR).folder == Path.cwd() / "home/run"
    assert agentlab.compose(*FEAR, "init=~/run").settings.init == Path.cwd() / "home/run"
    assert main(["resume", "~/run"]) == 0
    assert agentlab.load("~/run").status == "done"


def test_hydras_own_syntax_still_works_in_paths(monkeypatch):
    monkeypatch.setenv("PLACE", "there")
    folder = run_in("R&D/${now:%Y}-${seed}/${oc.env:PLACE}", *FEAR, "seed=7").folder
    assert folder.match("R&D/2???-7/there")
    swept = jobs(f"init=choice('{folder}','{folder}/champion.npz')", "seed=range(2)")
    assert swept["1"]["init"] == str(folder.resolve())
    assert list(jobs("seed=1,2", "hydra.sweep.subdir=s${seed}/${hydra.job.num}")) == ["s1/0", "s2/1"]
    assert list(jobs("seed=1", "hydra.sweep.subdir=${hydra.job.override_dirname}")) == ["+experiment=fear,seed=1"]


def test_a_dict_replaces_a_fields_value(composer):
    def weights(*overrides):
        typed = ["+experiment=fear", "affect=homeostasis", *overrides]
        assert composer.job(typed) == composer.recipe(composer.compose(typed))
        return composer.job(typed).config["affect"]["homeostasis"]["reward_weight"]

    key = "affect.homeostasis.reward_weight"
    assert weights(f"{key}={{energy:1000}}") == {"energy": 1000}
    assert weights(f"{key}={{drive:1}}", f"{key}.energy=2") == {"drive": 1, "energy": 2}
    assert weights(f"{key}={{drive:1}}", f"+{key}={{energy:2}}") == {"drive": 1, "energy": 2}
    assert weights(f"{key}=3") == 3
    gym = ["+experiment=gym", "environment.id=FrozenLake-v1"]
    for typed in ("environment.options.map_name=8x8", "environment.options={map_name:8x8}"):
        assert composer.job([*gym, typed]).config["environment"]["options"] == {"map_name": "8x8"}
    assert agentlab.compose(*FEAR, "test.environment.stimuli=2").testing.environment.stimuli == 2
    assert agentlab.compose(*FEAR, "learner={trials:5}").learner.population == 6


def test_a_protocol_applies_to_a_saved_run(capsys):
    run = run_in("run", *FEAR, "environment.stimuli=2")
    tested, fresh = agentlab.retest("run", "protocol=released"), agentlab.compose(*FEAR, "protocol=released").testing
    assert tested.config["environment"] == fresh.config["environment"] | {"stimuli": 2}
    assert tested.config["affect"] == fresh.config["affect"] != run.config["affect"]
    assert (tested.choices["protocol"], len(tested.metrics)) == ("released", 0)
    assert tested.champions.tobytes() == run.champions.tobytes()
    both = agentlab.retest("run", "protocol=paper,released", multirun=True).runs
    assert [job.test for job in both] == [run.test, tested.test]
    assert "would change controller to ann" in refusal(capsys, "test", "run", "arch=ann")
    assert "Did you mean 'released'?" in refusal(capsys, "test", "run", "protocol=releesed")
    assert "keeps its experiment" in refusal(capsys, "test", "run", "+experiment=gym")
    assert "Start a new run" in refusal(capsys, "resume", "run", "protocol=released")


GROUPS = [["+experiment=fear"], ["+experiment=fear", "arch=ann", "learner=es"], ["+experiment=champion"]]
KEYS = ["seed", "lesion", "test.trials", "learner.population", "learner.sigma", "body.clock", "affect.sensations.slope"]
VALUES = ["3", "1e-3", "true", "null", "a b", "'7'", "[]", "[a,[1]]", "{a:1}", "${agents}", "${hydra.job.name}", "???"]
CHANGES = st.builds(
    "{}{}={}".format,
    st.sampled_from(["", "", "", "", "", "+", "++", "~"]),
    st.sampled_from([*KEYS, "nothing", "body.nothing", "seed.below", "test"]),
    st.sampled_from(VALUES),
)


@given(st.sampled_from(GROUPS), st.lists(CHANGES, min_size=1, max_size=3))
@settings(max_examples=25)
def test_the_quick_way_equals_hydras_own_composition(composer, groups, changes):
    def by_hydra(overrides):
        with composer.plain_errors(overrides):
            stock = ConfigLoaderImpl(composer.loader.get_search_path())
            return composer.recipe(stock.load_configuration("config", overrides, RunMode.RUN))

    def outcome(way):
        try:
            return way([*changes[:1], *groups, *changes[1:]])
        except agentlab.UserError as error:
            return str(error)

    assert outcome(composer.job) == outcome(by_hydra)


def test_hydra_composes_once_for_each_choice_of_groups(monkeypatch):
    calls, compose = [], Composer.compose
    monkeypatch.setattr(Composer, "compose", lambda *given, **named: calls.append(1) or compose(*given, **named))
    found = jobs("arch=ann,rnn", "learner.mutation=0.1,0.2", "seed=range(50)")
    assert (len(found), len(calls)) == (200, 3)
    assert found["199"] == agentlab.compose("+experiment=fear", "arch=rnn", "learner.mutation=0.2", "seed=49").config
