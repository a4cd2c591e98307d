import numpy as np
import pytest

import agentlab
from agentlab import Canvas, UserError
from support import run_in

TABLE = ("environment=grid", "controller=tabular", "learner=none")
MAZE = "#####\n#S.x#\n#.#g#\n#..G#\n#####\n"


def grid(path, content, *overrides):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return agentlab.compose(*TABLE, f"environment.map={path}", *overrides)


def moved(lab, move, trials=1):
    batch = lab.batch(lab.origin[None], trials)
    for each in np.atleast_1d(move):
        batch.perceive()
        batch["outputs"] = np.tile(np.eye(len(lab.wiring.outputs))[each], (trials, 1))
        batch.respond()
    return batch


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + MAZE.replace("\n", "\r\n"),
        MAZE.replace("\n", "\r"),
        "\n\n" + MAZE.replace("\n", " \t\n\n"),
        "; my maze\n  " + MAZE.replace("\n", "\n  ").rstrip(),
    ],
)
def test_a_map_as_people_save_it_is_the_same_map(tmp_path, saved):
    assert grid(tmp_path / "maze.txt", saved).config["environment"]["map"] == f"; maze.txt\n{MAZE}"


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("S..\n.?G\n", r"row 1, column 1 of maze.txt .* '\?' is not in the legend"),
        ("S.\n...\n..G\n", "row 0, column 2 .* has 2 cells, and others have 3"),
        ("...\n..G\n", "no start in maze.txt"),
        ("", "no start"),
        ("S.#.\n..#G\n", "row 0, column 0 .* no goal can be reached .* row 1, column 3"),
        ("SgG\n", "row 0, column 2 .* this goal cannot be reached"),
        ("S.G#S\n", "row 0, column 4 .* no goal can be reached"),
        ("S.G".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_bad_map_is_refused_with_the_place(tmp_path, content, words):
    with pytest.raises(UserError, match=words):
        grid(tmp_path / "maze.txt", content)


def test_a_missing_file_and_an_endless_trial_are_refused(tmp_path):
    with pytest.raises(UserError, match="is not a file"):
        agentlab.compose(*TABLE, "environment.map=mase.txt")
    with pytest.raises(UserError, match="No cell of the map ends a trial"):
        grid(tmp_path / "maze.txt", "S.x", "environment.steps=null")


def test_walls_and_edges_block_and_the_last_cell_pays(tmp_path):
    lab = grid(tmp_path / "maze.txt", "S.x\n.#g\n..G\n", "environment.slip=0")
    batch = moved(lab, [0, 3, 1, 2, 1, 1, 2, 2])
    found = [batch[name].item() for name in ("row", "column", "steps", "pain", "food", "terminated")]
    assert found == pytest.approx([1, 2, 7, 0.2, 0.1, 1])


@pytest.mark.parametrize(
    ("move", "chances"), [(0, {1: 0.9, 3: 0.05, 5: 0.05}), (4, {4: 0.9} | dict.fromkeys((1, 3, 5, 7), 0.025))]
)
def test_a_move_slips_to_right_angles(tmp_path, move, chances):
    lab = grid(tmp_path / "maze.txt", "...\n.S.\n..G\n", "environment.stay=true")
    cells, counts = np.unique(moved(lab, move, 8000)["cell"], return_counts=True)
    assert dict(zip(cells, counts / 8000, strict=True)) == pytest.approx(chances, abs=0.01)


def test_food_is_in_one_place_for_a_life_and_scatters_the_agent():
    lab = agentlab.compose("+experiment=happiness", "environment.map=[FSF#.]", "environment.slip=0")
    batch = moved(lab, 1, 2400)
    fed = batch["food"] > 0
    assert np.array_equal(fed, batch["drawn_cell"] == 2)
    assert fed.mean() == pytest.approx(0.5, abs=0.06)
    assert np.bincount(batch["cell"][fed].astype(int)) / fed.sum() == pytest.approx([1 / 3] * 3, abs=0.08)


def test_the_picture_has_the_agent_in_its_cell(tmp_path):
    lab, canvas = grid(tmp_path / "maze.txt", MAZE, "environment.slip=0"), Canvas()
    lab.environment.draw(moved(lab, 1).tick(0, lab.environment), canvas)
    image, agent = canvas.shapes
    assert agent.numbers[:2] == (2.5, 3.5)
    assert ((image.detail == 70).all(2) == np.array([[mark == "#" for mark in row] for row in MAZE.split()])).all()


def test_a_run_needs_its_map_files_no_more(tmp_path):
    for name, text in (("maze.txt", MAZE), ("other.txt", MAZE.replace("x", "."))):
        (tmp_path / name).write_text(text)
    maps = ("environment.map=maze.txt", "test.environment.map=other.txt")
    run = run_in(tmp_path / "run", *TABLE, *maps, "lifetime=5", "agents=3")
    for name in ("maze.txt", "other.txt"):
        (tmp_path / name).unlink()
    assert run.test["pain"] == 0
    assert not agentlab.load(run.folder).changed_parts
    assert agentlab.retest(run.folder, f"hydra.run.dir={tmp_path / 'again'}").test == run.test


def test_a_network_learns_the_grid_from_the_row_and_the_column(tmp_path):
    budget = ("learner.generations=40", "learner.population=40", "learner.trials=16", "test.trials=100")
    assert run_in(tmp_path / "run", "environment=grid", "learner=ga", "learner.mutation=0.01", *budget).score > 0.9
