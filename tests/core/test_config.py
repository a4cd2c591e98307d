import subprocess
import sys
from pathlib import Path

import pytest

import agentlab
from support import FEAR, refusal, run_in, succeed

REFUSALS = [
    ([], "+experiment=NAME. There are: alarm, champion, conditioning, dilemma, exploration"),
    (["experiment=fear"], "write +experiment=fear"),
    (["experiment=fear", "arch=rnn"], "write +experiment=fear"),
    (["arch=rnn"], "no arch to choose"),
    (["learner.generation=3"], "Choose an experiment"),
    (["+experiment=exploration", "arch=rnn"], "no arch to choose"),
    (["+experiment=exploration", "+arch=rnn_notime"], "no key body.clock"),
    (["+experiment=faer"], "Did you mean 'fear'?"),
    (["+experiment=gym"], "environment.id=VALUE"),
    (["resum", "x"], "Did you mean 'resume'?"),
    (["resume", "nowhere"], "holds no run"),
    ([*FEAR, "arch=rnn_notim"], "Did you mean 'rnn_notime'?"),
    ([*FEAR, "learner.generatons=3"], "Did you mean 'learner.generations'?"),
    ([*FEAR, "+learner.generatons=3"], "no key learner.generatons"),
    ([*FEAR, "+sead=3"], "Did you mean 'seed'?"),
    ([*FEAR, "learner=ddpg", "arch=ann"], "no key learner."),
    ([*FEAR, "learner.mutation=2"], "learner.mutation=2: it should be less than or equal to 1"),
    ([*FEAR, "learner.mutation=nan"], "learner.mutation=nan"),
    ([*FEAR, "learner=5"], "There is no option learner=5"),
    ([*FEAR, "+a-b=1"], "There is no key a-b"),
    ([*FEAR, "=3"], "Write key=value"),
    ([*FEAR, "lesion=[fear"], "Cannot read lesion=[fear"),
    ([*FEAR, "+test.environment.stimulus=1"], "Did you mean 'stimuli'?"),
    (["-m", *FEAR, "seed=0,-1"], "Job 1"),
    (["-m", *FEAR, "seed=0,1", "hydra.sweep.subdir=same"], "the same folder"),
    (["-m", *FEAR, "hydra.sweep.subdir=../out"], "inside the sweep"),
    (["-m", *FEAR, "hydra.sweeper.max_batch_size=0"], "1 or more"),
    ([*FEAR, "seed=-1"], "seed=-1"),
    ([*FEAR, "threads=0"], "threads=0"),
    ([*FEAR, "seed=1,2"], "-m"),
    ([*FEAR, "environment.stimuli=60"], "60 stimuli, 40 apart, do not fit"),
    ([*FEAR, "test.environment.danger_late=2"], "danger_late=2"),
    ([*FEAR, "affect=surprise", "affect.sensations.counts=outcomes"], "has no effect"),
    ([*FEAR, "lesion=[feer]"], "Did you mean 'fear'?"),
    ([*FEAR, "lesion=[hidden.20]"], "from 0 to 19"),
    ([*FEAR, "init=absent"], "does not exist"),
    ([*FEAR, "learner.population=2000000000"], "GB"),
    (["+experiment=exploration", "agents=1000000", "learner.episodes=10000"], "GB"),
    (["+experiment=exploration", "body=icub"], "needs the channels stimulus_x, stimulus_y"),
    (["+experiment=exploration", "affect=none"], "0 inputs"),
    (["-m", *FEAR, "learner.mutation=0.1,2"], "Job 1"),
    (["-m", *FEAR, "seed=range(1000000000)"], "10,000 jobs"),
]


@pytest.mark.parametrize(("arguments", "message"), REFUSALS, ids=[" ".join(case[0][-2:]) for case in REFUSALS])
def test_a_mistake_gets_one_short_message_and_leaves_nothing(capsys, arguments, message):
    said = refusal(capsys, *arguments)
    assert message in said
    assert len(said) < 450
    assert not list(Path().iterdir())


def test_help_lists_groups_and_examples():
    text = succeed("--help")
    assert "arch: ann, ann_color, ann_notime, rnn, rnn_notime" in text
    assert "agentlab +experiment=fear arch=rnn_notime" in text


def test_help_imports_nothing_heavy_and_fear_no_torch():
    script = f"""
import sys
from agentlab.cli.main import main
main(["--help"])
assert not {{"numba", "torch", "pandas", "matplotlib", "scipy"}} & sys.modules.keys()
assert main({list(FEAR)}) == 0
assert "torch" not in sys.modules
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).returncode == 0


@pytest.mark.parametrize(
    ("arch", "weights"), [("ann", 1144), ("ann_notime", 1124), ("ann_color", 1144), ("rnn", 1544), ("rnn_notime", 1524)]
)
def test_sizes_are_derived(arch, weights):
    assert agentlab.compose("+experiment=fear", f"arch={arch}").wiring.weight_count == weights


def test_a_protocol_keeps_its_sensations_beside_other_affects():
    lab = agentlab.compose("+experiment=fear", "protocol=released", "affect=[sensations,pride]")
    assert lab.wiring.felt == ["pride", "safety", "fear"]
    assert lab.affects[1].counts == "correct_buttons"


def test_a_config_as_people_save_it(capsys):
    text = "---\n# @package _global_\n\ndefaults:\n  - fear\n  - _self_\n\nseed: '7'\n"
    Path("mes réglages/experiment").mkdir(parents=True)
    Path("mes réglages/experiment/mine.yaml").write_bytes(("\ufeff" + text.replace("\n", "\r\n")).encode())
    succeed("--config-dir", "mes réglages", "+experiment=mine", *FEAR[1:], "hydra.run.dir=mes résultats/a=b")
    assert agentlab.Run("mes résultats/a=b").config["seed"] == 7


def test_init_refuses_weights_of_another_shape(capsys):
    run_in("run", *FEAR)
    assert "other inputs (clock)" in refusal(capsys, *FEAR, "body.clock=false", "init=run")
    assert run_in("next", *FEAR, "init=run", "learner.mutation=0", "learner.generations=1").metrics["mean"][0] > -1
