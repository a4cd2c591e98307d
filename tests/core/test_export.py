import importlib.util
import json

import numpy as np
import onnx
import onnxruntime
import pytest

import agentlab
import cue_task
import strange_controllers
from agentlab.cli.main import main
from support import refusal, run_in

PPO = ("learner=ppo", "learner.lanes=3", "learner.horizon=20", "learner.steps=120", "test.trials=2", "engine=python")
PPO += ("learner.champion=plain",)


@pytest.fixture(autouse=True)
def _parts():
    cue_task.register()
    strange_controllers.register()


def opened(path):
    onnx.checker.check_model(path)
    session = onnxruntime.InferenceSession(path)
    return session, {key: json.loads(text) for key, text in session.get_modelmeta().custom_metadata_map.items()}


def test_a_memory_is_carried_through_the_file_from_raw_observations(tmp_path, capsys):
    task = "+experiment=gym", "environment.id=Acrobot-v1", "environment.steps=15", "controller=rnn", "agents=2"
    run = run_in(tmp_path, *task, *PPO, "learner.rate=0.05")
    assert "--agent N" in refusal(capsys, "export", tmp_path)
    assert "no agent 2" in refusal(capsys, "export", tmp_path, "--agent", 2)
    assert main(["export", str(tmp_path), "--agent", "1"]) == 0
    session, metadata = opened(tmp_path / "policy-1.onnx")
    assert metadata["inputs"] == [f"observation.{place}" for place in range(6)]  # of which the body rescales two
    assert metadata["choices"] == [metadata["outputs"]]
    assert b"site-packages" not in (tmp_path / "policy-1.onnx").read_bytes()

    batch, hidden = run.lab.batch(run.champions[1:], 5, "unseen"), np.float32([metadata["memory"]["hidden"]] * 5)
    for _ in range(15):
        outputs, hidden = session.run(None, {"inputs": np.float32(batch["tick.observations"]), "hidden": hidden})
        batch.step()
        np.testing.assert_allclose(outputs, batch["tick.outputs"], atol=1e-5)
        np.testing.assert_allclose(hidden, batch["hidden"], atol=1e-5)


def test_lesions_are_part_of_the_file(tmp_path):
    lesion = "lesion=[mood:0.5,rates.1,sensed_asked,motor_answer.0:0.25]"
    run = run_in(tmp_path, "environment=_cue", "controller=_leaky", "affect=_mood", lesion, *PPO, "learner.rate=0.1")
    session, metadata = opened(agentlab.export(run).path)
    assert metadata["inputs"] == ["cue", "asked", "mood"]
    assert metadata["memory"] == {"trace": [0.25] * 6}

    batch = run.lab.batch(run.champions, 4)
    batch.step()
    inputs = np.float32([[cue, 9, -9] for cue in batch["cue"]])  # what is lesioned makes no difference
    given = {"inputs": inputs, "trace": np.full((4, 6), 0.25, np.float32), "tick.step": np.zeros(4, np.float32)}
    np.testing.assert_allclose(session.run(["outputs"], given)[0], batch["tick.motors"], atol=1e-6)


def test_an_evolved_champion_is_written_and_a_missing_package_is_named(tmp_path, capsys, monkeypatch):
    evolved = "learner.generations=1", "learner.population=4", "learner.trials=2", "test.trials=2", "engine=python"
    run_in(tmp_path, "environment=_cue", "controller=_stack", *evolved)
    with monkeypatch.context() as patch:
        find = importlib.util.find_spec
        patch.setattr(importlib.util, "find_spec", lambda name, *more: name != "onnxruntime" and find(name, *more))
        assert "pip install onnxruntime" in refusal(capsys, "export", tmp_path)
    written = agentlab.export(tmp_path)
    assert (written.path.name, written.steps) == ("policy.onnx", 40)
    assert written.difference < 1e-5


def test_a_noisy_champion_draws_in_the_file_as_in_the_engine(tmp_path):
    for task in ("_cue", "_wander"):
        run = run_in(tmp_path / task, f"environment={task}", *PPO, "learner.champion=noisy", "engine=auto")
        session, metadata = opened(agentlab.export(run).path)
        assert metadata["noisy"]
        batch = run.lab.batch(run.champions, 4000)
        batch.step()
        outputs, plain = session.run(["outputs", "plain_outputs"], {"inputs": np.float32(batch["tick.inputs"])})
        assert plain.std(0).max() < 0.1
        quantiles = [np.quantile(each, [0.1, 0.5, 0.9], axis=0) for each in (outputs, batch["tick.outputs"])]
        np.testing.assert_allclose(*quantiles, atol=0.07)


def test_an_evolved_setting_and_a_step_without_a_slope_are_part_of_the_file(tmp_path):
    evolved = (
        "learner.generations=2",
        "learner.population=4",
        "learner.trials=2",
        "test.trials=2",
        "environment=_wander",
    )
    for number, overrides in enumerate(
        [("controller=_spiking",), ("controller=_branching", "evolve=[controller.slope]")]
    ):
        assert agentlab.export(run_in(tmp_path / str(number), *evolved, *overrides)).difference < 1e-5


def test_nothing_is_written_of_a_controller_that_runs_in_python(tmp_path, capsys):
    run_in(tmp_path, "environment=_wander", "controller=_foreign", "learner.generations=0", "test.trials=2")
    assert "strange_controllers.py, line" in refusal(capsys, "export", tmp_path)
    assert not list(tmp_path.glob("*.onnx*"))
