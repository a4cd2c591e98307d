"""The verbs that show what happens inside a trial."""

from pathlib import Path

from agentlab.cli.console import say
from agentlab.cli.progress import Display
from agentlab.cli.verbs.arguments import Arguments
from agentlab.runs.exporting.own_trials import write_own_trials
from agentlab.runs.exporting.recording import FILES, Recording
from agentlab.runs.exporting.stepping import lifetime, tested
from agentlab.runs.store.folder import Run


def replay(display: Display, folder: Path, agent: int, trial: int, age: int | None, steps: int | None) -> None:
    """Play a run's test trials in a page, replay.html, and in replay.gif if the task can be drawn."""
    from agentlab.report.replay import write_replay

    with display.activity("Filming", None):
        written = write_replay(Run(folder), agent, trial, age, steps)
    for caveat in written.caveats:
        say(caveat, "yellow")
    say(f"Replay: {written.page}")
    if written.gif:
        say(f"GIF: {written.gif}")
    else:
        say("To see the world too, give the environment a method draw(self, tick, canvas).", "dim")


def record(display: Display, folder: Path, channels: list[str] | None, trials: int | None, agents: int | None) -> None:
    """Write a run's test as tables: steps.csv, trials.csv and, if it has lives, lives.csv."""
    run = Run(folder)
    names = [name for given in channels for name in given.split(",") if name] if channels else None
    if run.lab.people:
        with display.activity("Recording", None):
            path = write_own_trials(run, names, agents)
        say(f"{path}: the model on each of the people's own trials")
        return
    has_lives = lifetime(run.lab.testing) > 1
    recordings = [Recording(run, by, names, trials, agents) for by in FILES if has_lives or by != "life"]
    all_agents, all_trials = tested(run)
    if recordings[0].caveat:
        say(recordings[0].caveat, "yellow")
    for recording in recordings:
        with display.activity("Recording", None):
            path = recording.write()
        extent = f"{recording.trials:,} of {all_trials:,} {'lives' if has_lives else 'trials'}"
        say(f"{path}: {extent}" + f", for each of {recording.agents:,} of {all_agents:,} agents" * (all_agents > 1))
    if (recordings[0].agents, recordings[0].trials) != (recordings[1].agents, recordings[1].trials):
        say(f"For the steps of more, add --trials N{' or --agents N' * (all_agents > 1)}.", "dim")


VERBS = (replay, record)
ARGUMENTS: Arguments = {
    "agent": (["--agent"], {"type": int, "default": 0, "metavar": "N", "help": "which agent of several, from 0"}),
    "trial": (["--trial"], {"type": int, "default": 0, "metavar": "N", "help": "the first trial or life, from 0"}),
    "age": (["--age"], {"type": int, "metavar": "N", "help": "which trial of each life, from 0"}),
    "steps": (["--steps"], {"type": int, "metavar": "N", "help": "the most steps of a trial to show"}),
    "channels": (["--channels"], {"action": "append", "metavar": "A,B", "help": "only these, such as fear,hidden.7"}),
    "trials": (["--trials"], {"type": int, "metavar": "N", "help": "the first N trials or lives of each agent"}),
    "agents": (["--agents"], {"type": int, "metavar": "N", "help": "the first N agents"}),
}
