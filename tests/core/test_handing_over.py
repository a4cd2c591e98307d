"""A study keeps the user's code and data, works wherever it is moved, and does not tell where it was made."""

import json
import shlex
import shutil
from pathlib import Path

import pytest

import agentlab
from agentlab.cli.main import main
from agentlab.config.paths import anchored_at, portable
from agentlab.people.settings import DataSettings
from agentlab.runs.comparing.groups import group_runs
from agentlab.runs.provenance.survey import Survey
from agentlab.runs.store import sources
from own_task import TASK, own_task  # noqa: F401
from support import command, refusal, run_in, succeed

MAZE = """
from pathlib import Path

import numpy as np

import agentlab
from maze_tools import doubled

BONUS = np.loadtxt(Path(__file__).parent / "tables/bonus.csv")
SECRET = (Path(__file__).parent / "token.txt").exists() and (Path(__file__).parent / "token.txt").read_text()
LUCK = np.random.random() + np.random.default_rng().random()


@agentlab.register
class Maze(agentlab.Environment):
    option = "maze"
    pay: Path
    fails: bool = False

    @property
    def max_steps(self):
        return 1

    def channels(self, wiring):
        self.__dict__["paid"] = float(self.pay.read_text())
        return [agentlab.Observation("seen", 0, 1), agentlab.Action("go", 0, 1), agentlab.Measure("luck")]

    def respond(self, tick):
        tick.luck = LUCK
        tick.reward = doubled(self.paid) + BONUS[0] + (open(self.pay.parent / "none") if self.fails else 0)
"""
SHORT = ("learner.population=4", "learner.trials=1", "learner.generations=2", "test.trials=2", "engine=python")


def home_at(name, monkeypatch):
    home = Path(name).resolve()
    home.mkdir(parents=True)
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(home))
    return home


def holding(folder, text):
    return [path for path in Path(folder).rglob("*") if path.is_file() and text.encode() in path.read_bytes()]


def test_a_study_works_for_someone_who_gets_only_its_folder(monkeypatch, tmp_path):
    alice = home_at("home/alice", monkeypatch)
    files = {"code/maze.py": MAZE, "code/maze_tools.py": "def doubled(x):\n    return 2 * x\n", "code/unused.py": ""}
    files |= {"code/tables/bonus.csv": "100\n200\n", "code/token.txt": "hunter2", "data/pay.txt": "3"}
    for name, text in files.items():
        (alice / name).parent.mkdir(parents=True, exist_ok=True)
        (alice / name).write_text(text)
    task = ["--plugin", alice / "code/maze.py", "environment=maze", f"environment.pay={alice}/data/pay.txt", *SHORT]
    sweep = ["-m", "seed=0,1", "environment.fails=false,true", "tracker=tensorboard"]
    assert command(*task, *sweep, f"hydra.sweep.dir={alice}/study/trained", cwd=alice).returncode == 1
    succeed(*task[:2], "test", alice / "study/trained", f"hydra.sweep.dir={alice}/study/tested")
    kept = sorted(path.name for path in (alice / "study/trained").rglob("sources/**/*") if path.is_file())
    assert kept == ["bonus.csv", "maze.py", "maze_tools.py", "pay.txt"]
    assert "FileNotFoundError" in (alice / "study/trained/1/error.log").read_text()
    assert holding(alice / "study", "alice") == holding(alice / "study", tmp_path.name) == []

    bob = home_at("users/bob", monkeypatch)
    shutil.move(alice / "study", bob / "from a friend")
    shutil.rmtree(alice)
    said = command("resume", "from a friend/trained/0", "learner.generations=3", cwd=bob).stderr
    assert said.startswith("Error: No plugin offers environment=maze. The run keeps its own code")
    plugin = shlex.split(said.partition("add ")[2])
    succeed(*plugin, "resume", "from a friend/trained/0", "learner.generations=3", cwd=bob)
    succeed(*plugin, "test", "from a friend/tested/1", "hydra.run.dir=again", cwd=bob)
    runs = [agentlab.Run(bob / name) for name in ("from a friend/trained/0", "from a friend/trained/2", "again")]
    assert [(run.test["fitness"], run.caveats) for run in runs] == [(106, [])] * 3
    assert len({run.test["luck"] for run in runs}) == 1
    assert Path(agentlab.Run(bob / "from a friend/tested/1").config["init"]) == runs[1].folder / "champion.npz"
    (group,) = group_runs(agentlab.load(bob / "from a friend/tested").runs)
    assert (len(group.runs), group.condition.changes) == (2, {})


@pytest.fixture
def target(own_task):  # noqa: F811
    Path("data").mkdir()
    Path("data/target.txt").write_text("0.25")
    return "environment.file=data/target.txt"


def test_runs_that_each_use_their_own_copy_are_one_experiment(target):
    fitness = [run_in(f"study/{seed}", *TASK, target, f"seed={seed}").test for seed in (0, 1)]
    agentlab.retest("study/0", "lesion=[sensed_seen]", "hydra.run.dir=study/lesioned")
    shutil.rmtree("data")
    assert agentlab.retest("study/1").test == fitness[1]
    groups = group_runs(agentlab.load("study").runs)
    assert [(len(group.runs), list(group.condition.changes)) for group in groups] == [(2, []), (1, ["lesion"])]


def test_a_file_too_large_to_keep_is_found_again_or_pointed_to(target, monkeypatch, capsys):
    monkeypatch.setattr(sources, "MOST_DATA_BYTES", 3)
    before = run_in("outputs/day/run", *TASK, target).test
    assert holding("outputs/day/run/sources", "0.25") == []
    shutil.move("outputs/day/run", "run")
    assert agentlab.retest("run").test == before

    shutil.move("data", "elsewhere")
    assert "agentlab resume run environment.file=PATH" in refusal(capsys, "test", "run")
    assert agentlab.retest("run", "environment.file=elsewhere/target.txt").test == before
    Path("other.txt").write_text("0.75")
    assert "environment.file changed" in refusal(capsys, "resume", "run", "environment.file=other.txt")
    assert main(["resume", "run", "environment.file=elsewhere/target.txt"]) == 0
    run = agentlab.resume("run", "learner.generations=3")
    assert (run.config["environment"]["file"], run.caveats) == (str(Path("elsewhere/target.txt").resolve()), [])


def test_a_path_in_the_home_folder_is_stored_without_it(monkeypatch):
    home, far = home_at("alice", monkeypatch), Path(Path.cwd().anchor, "no such place", "run")
    typed = {"file": str(home / "a b/c.csv"), "words": [f"init='{home}/x'", f"{home}s", "a/b", "/"]}
    assert portable(typed, far) == {"file": "<home>/a b/c.csv", "words": ["init='<home>/x'", f"{home}s", "a/b", "/"]}
    assert portable(typed["file"], home / "outputs/run") == "<run>/../../a b/c.csv"
    for folder in (far, home / "outputs/run", home, Path("beside")):
        assert anchored_at(portable(typed, folder), folder) == typed


def test_peoples_data_is_never_copied_under_any_key(target):
    survey = Survey(lab := agentlab.compose(*TASK, target))
    lab.settings = lab.settings.model_copy(update={"data": DataSettings(file=survey.named["environment.file"])})
    sources.keep(Path("sources"), survey, survey.record(lab.config))
    assert [path.name for path in Path("sources").rglob("*") if path.is_file()] == ["aim.py"]


def test_a_record_cannot_send_the_reader_to_code_outside_the_folder(own_task):  # noqa: F811
    run = run_in("run", *TASK)
    path = run.folder / ".hydra/provenance.json"
    record = json.loads(path.read_text())
    assert sources.how_to_load(run.folder, run.provenance.code).endswith("aim.py")
    record["code"]["plugins"] = ["../../../aim.py"]
    path.write_text(json.dumps(record))
    assert sources.how_to_load(run.folder, agentlab.Run("run").provenance.code) == ""
