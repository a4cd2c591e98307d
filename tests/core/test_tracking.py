import struct
from pathlib import Path

import pytest
from tensorboardX.proto.event_pb2 import Event

import agentlab
from agentlab.cli.main import main
from own_task import TASK, events, own_task  # noqa: F401
from support import refusal, run_in

pytestmark = pytest.mark.usefixtures("own_task")


def curve(run):
    return [(step, pytest.approx(best, abs=1e-6)) for step, best in enumerate(run.metrics["best"])]


def logged(folder):
    """Each record of an event file is a length, a checksum, an event and another checksum."""
    for path in Path(folder, "tensorboard").iterdir():
        content = path.read_bytes()
        while content:
            (size,) = struct.unpack("<Q", content[:8])
            event, content = Event.FromString(content[12 : 12 + size]), content[16 + size :]
            yield from ((value.tag, event.step, value) for value in event.summary.value)


def test_tensorboard_has_each_step_once_after_a_resume_from_an_earlier_checkpoint():
    run_in("run", *TASK, "tracker=tensorboard", "checkpoint_seconds=0")
    Path("run/checkpoint.npz").write_bytes(b"damaged")
    with pytest.warns(UserWarning, match="damaged"):
        run = agentlab.resume("run", "learner.generations=4")
    found = list(logged("run"))
    assert [(step, value.simple_value) for tag, step, value in found if tag == "train/best"] == curve(run)
    results = [(tag, step, value.simple_value) for tag, step, value in found if tag in ("score", "test/fitness")]
    assert results == [("score", 4, pytest.approx(run.score)), ("test/fitness", 4, pytest.approx(run.test["fitness"]))]
    assert b"learner.generations: 4" in next(value for tag, _, value in found if "config" in tag).tensor.string_val[0]
    assert any("hparams" in tag for tag, _, _ in found)


def test_a_tracker_is_no_part_of_the_experiment_and_can_be_changed():
    plain, run = run_in("plain", *TASK), run_in("run", *TASK, "tracker=listed", "tracker.label=mine")
    assert (run.config, run.choices, run.pooling_key) == (plain.config, plain.choices, plain.pooling_key)
    run = agentlab.resume("run", "learner.generations=3")
    assert events() == ["mine", *curve(run), run.test["fitness"], "closed"]
    assert agentlab.resume("run", "learner.generations=4", "tracker=none").tracker is None
    assert len(events()) == 6
    agentlab.resume("plain", "tracker=listed")
    assert events() == ["plain", *curve(plain), plain.test["fitness"], "closed"]


def test_a_failing_tracker_does_not_cost_the_run(capsys):
    assert main([*TASK, "tracker=listed", "tracker.fails_at=1", "hydra.run.dir=run"]) == 0
    assert "no connection" in capsys.readouterr().err
    assert (agentlab.Run("run").status, events()[-1]) == ("done", "closed")
    assert "tracker.fails_at" in refusal(capsys, *TASK, "tracker=listed", "tracker.fails_at=soon")
