"""Prints the tables of docs/performance.md: `python benchmarks/run.py [TABLE...]`. Needs the `benchmark` extra."""

import argparse
import importlib
import subprocess
import sys

from agentlab.cli.console import print_table

TABLES = {
    "fear": "fear.peers",
    "cliffs": "fear.cliffs",
    "plain": "plain.against_a_hand_written_loop",
    "sb3": "exploration.cohort_against_sb3",
    "sweeps": "sweeps.overhead",
    "ddpg": "exploration.cohort",
    "ppo": "ppo.throughput",
    "ppo-cores": "ppo.on_all_cores",
    "ppo-cartpole": "ppo.cartpole",
    "ppo-acrobot": "ppo.acrobot",
    "ppo-pendulum": "ppo.pendulum",
    "uses-feeling": "uses_feeling.learnt",
    "fit": "fit.maximum_likelihood",
    "fit-mcmc": "fit.sampling",
    "fit-large": "fit.many_people",
    "fit-coverage": "fit_coverage.coverage",
    "fit-winners": "fit_coverage.winners",
    "classifier": "exploration.training",
    "python": "python_tasks.cores",
    "waiting": "waiting.waits",
    "growth": "waiting.growth",
    "lives": "lives.steps",
    "social": "social.peers",
    "players": "social.growth",
    "reports": "reports.many_conditions",
    "vary": "reports.varied_agents",
    "false-alarms": "false_alarms.rates",
    "many-lives": "lives.memory",
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", choices=[*TABLES, []], metavar="TABLE", help=", ".join(TABLES))
    tables = parser.parse_args().tables or list(TABLES)
    if len(tables) == 1:
        module, function = TABLES[tables[0]].split(".")
        print_table(getattr(importlib.import_module(module), function)())
    else:
        for table in tables:  # a process each, so that one library's threads cannot slow the next
            subprocess.run([sys.executable, __file__, table], check=True)
