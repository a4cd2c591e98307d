"""Whether a learner finds what a feeling is good for, on tasks where ignoring the feeling is a local optimum.

    python benchmarks/uses_feeling.py known                      what hand-made policies earn
    python benchmarks/uses_feeling.py tuning --seeds 0 10 learner=ppo
    python benchmarks/uses_feeling.py held_out --seeds 100 120   or one task by its name

The known gain is what the hand-made policy earns beyond a habit that ignores the feeling. A champion uses the feeling
if it earns at least half of that gain beyond the habit, and also loses at least half of it when the feeling is yoked.
"""

import argparse
import os
import re
import tempfile
from functools import cache
from pathlib import Path

import numpy as np

import agentlab
from agentlab import Table
from agentlab.cli.console import print_table

HERE = Path(__file__).resolve().parent
SHARE, TRIALS = 0.5, 4000
MEADOW = "environment=meadow", "affect=fear"
HALVES = {
    "tuning": {
        "nest": ("environment=nest", "affect=hunger"),
        "patch": ("environment=patch", "affect=frustration"),
        "berries": ("environment=berries", "affect=aversion"),
        "harvest": ("environment=harvest", "affect=optimism"),
    },
    "held_out": {
        "sprain": ("environment=sprain", "affect=ache"),
        "thief": ("environment=thief", "affect=anger"),
        "climb": ("environment=climb", "affect=fatigue"),
        "web": ("environment=web", "affect=unease"),
        "meadow": MEADOW,
        "mild_meadow": (*MEADOW, "environment.strike=0.32"),
    },
}
TASKS = HALVES["tuning"] | HALVES["held_out"]


@cache
def _plugins():
    """Offers the tasks as a user's files. The meadow is the tutorial's own. The folder lasts as long as the cache."""
    folder = tempfile.TemporaryDirectory()
    blocks = re.findall(r"```python\n(# meadow\.py.*?)```", (HERE.parent / "docs/tutorial.md").read_text("utf-8"), re.S)
    (meadow := Path(folder.name, "meadow.py")).write_text("\n".join(blocks), "utf-8")
    os.environ["AGENTLAB_PLUGINS"] = os.pathsep.join(map(str, [meadow, *(HERE / "local_optima").glob("*.py")]))
    return folder


def compose(task, *overrides):
    _plugins()
    return agentlab.compose(*TASKS[task], "threads=1", *overrides)


@cache
def by_hand(task, heed):
    controller = TASKS[task][0].replace("environment=", "controller=for_")
    lab = compose(task, controller, f"controller.heed={heed}", "learner=none")
    return lab.test(lab.origin[None], 10 * TRIALS).fitness.mean()


def shares(task, lab, champions):
    """As shares of the known gain: what the champions earn beyond the habit, and what yoking takes from them."""
    intact, yoked = (
        each.test(champions, TRIALS).fitness.mean() for each in (lab, lab.changed(control={"name": "yoked"}))
    )
    return np.array([intact - by_hand(task, 0), intact - yoked]) / (by_hand(task, 1) - by_hand(task, 0))


def trial(task, seed, *overrides):
    """The `shares` of one run."""
    lab = compose(task, f"seed={seed}", *overrides)
    training = lab.learner.start(lab, None)
    for index in range(lab.iterations):
        training.step(index)
    return shares(task, lab, training.champions())


def known():
    heeds = 0, 0.05, 0.1, 1
    rows = [[task, *(by_hand(task, heed) for heed in heeds), by_hand(task, 1) / by_hand(task, 0)] for task in TASKS]
    columns = ["task", "habit", "heeds the feeling by 5%", "by 10%", "wholly", "times the habit"]
    return Table("Hand-made policies", columns, rows)


def learnt(tasks=HALVES["held_out"], seeds=range(100, 120), overrides=()):
    rows = []
    for task in tasks:
        found = []
        for seed in seeds:
            found.append(trial(task, seed, *overrides))
            print(
                f"{task} seed={seed}: earns {found[-1][0]:.2f} of the gain, yoking takes {found[-1][1]:.2f}", flush=True
            )
        earned = np.array(found)[:, 0]
        rows.append([task, f"{np.sum(np.min(found, 1) >= SHARE)} of {len(found)}", np.median(earned), earned.min()])
    columns = ["task", "seeds that use the feeling", "median share of the known gain", "least share"]
    return Table("Finding what a feeling is good for", columns, rows, " ".join(overrides))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tasks", choices=["known", *HALVES, *TASKS])
    parser.add_argument("--seeds", nargs=2, type=int, default=[100, 120], metavar=("FIRST", "END"))
    parser.add_argument("overrides", nargs="*")
    given = parser.parse_intermixed_args()
    tasks = HALVES.get(given.tasks, [given.tasks])
    print_table(known() if given.tasks == "known" else learnt(tasks, range(*given.seeds), given.overrides))
