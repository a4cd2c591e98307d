import numpy as np
import pytest

import agentlab
import agentlab_lives
from agentlab import UserError
from inside_task import corridor
from support import assert_same_run, run_in

LIVES = ("+experiment=pavlovian", "environment.map=[S.x.,.x..,..xG]", "lifetime=30", "agents=10")


def test_neither_batches_nor_threads_change_a_life(tmp_path):
    whole, cut = run_in(tmp_path / "a", *LIVES), run_in(tmp_path / "b", *LIVES, "learner.batch=3", "threads=1")
    assert (len(whole.metrics), len(cut.metrics)) == (1, 4)
    np.testing.assert_equal(whole.test_arrays, cut.test_arrays)
    alone = whole.lab.test(whole.champions, 10)
    assert whole.test_arrays["steps"].ravel().tolist() == alone.measures["steps"].ravel().tolist()
    assert whole.test_arrays["life.pain"].mean(0) == pytest.approx(alone.by_age["pain"][0], rel=1e-5)


def interrupted(monkeypatch, start):
    live = agentlab.Lab.live

    def stopping(self, champions, first, count):
        if first == 6:
            raise KeyboardInterrupt
        return live(self, champions, first, count)

    with monkeypatch.context() as patch:
        patch.setattr(agentlab.Lab, "live", stopping)
        with pytest.raises(KeyboardInterrupt):
            start()


def test_it_resumes_exactly(tmp_path, monkeypatch):
    overrides = (*LIVES, "learner.batch=3", "checkpoint_seconds=0")
    whole = run_in(tmp_path / "a", *overrides)
    interrupted(monkeypatch, lambda: run_in(tmp_path / "b", *overrides))
    np.testing.assert_equal(agentlab.resume(tmp_path / "b").test_arrays, whole.test_arrays)
    assert_same_run(tmp_path / "a", tmp_path / "b")


def test_many_agents_share_a_bounded_number_of_curves(tmp_path, monkeypatch):
    each = run_in(tmp_path / "a", *LIVES, "agents=32").test_arrays
    monkeypatch.setattr(agentlab_lives, "_MOST_POINTS", 1)
    shared = run_in(tmp_path / "b", *LIVES, "agents=32").test_arrays
    assert shared["life.steps"] == pytest.approx(each["life.steps"].reshape(2, 16, 30).mean(0))
    assert np.array_equal(shared["steps"], each["steps"])


def test_it_does_not_pretend_to_evolve():
    with pytest.raises(UserError, match="evolves nothing"):
        agentlab.compose(*LIVES, "evolve=[controller.rate]")


def test_weights_must_come_from_init(tmp_path):
    trained = corridor(tmp_path / "trained", "test.trials=20")
    task = ("environment=corridor", "affect=alarm", "controller.hidden=8", "learner=none", "agents=20")
    with pytest.raises(UserError, match="controller=ann has weights"):
        run_in(tmp_path / "none", *task)
    assert not (tmp_path / "none").exists()
    assert run_in(tmp_path / "run", *task, f"init={trained.folder}").test == pytest.approx(trained.test)


def test_the_agents_of_a_cohort_stay_themselves_across_a_resume():
    task = ("+experiment=conditioning", "agents=3", "controller=ann", "learner=es")
    lab = agentlab.compose(*task)
    weights = np.random.default_rng(0).normal(size=(3, lab.wiring.weight_count))
    learnt = {"affect=rescorla_wagner.strength": np.array([[0.1], [0.2], [0.3]])}
    champions = agentlab.Champions.of(weights, agentlab.Identities(0, np.arange(3), np.zeros(3, int), learnt))
    learner = agentlab_lives.NoLearner(batch=1)
    first, second = learner.start(lab, champions), learner.start(lab, None)
    first.step(0)
    second.restore(first.state())
    second.step(1)
    second.step(2)
    assert second.outcomes().by_age["prediction"][:, 0] == pytest.approx([0.1, 0.2, 0.3])
