"""A run's test as tidy tables: a row for each step, each trial or each life."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np

from agentlab.engine.batch import Batch
from agentlab.model.channels import (
    Action,
    Feeling,
    Measure,
    Motor,
    Observation,
    Sense,
    Signal,
    State,
    Trait,
    Unit,
)
from agentlab.runs.exporting.own_trials import own_trials
from agentlab.runs.exporting.stepping import OUTCOMES, ages, lifetime, read, staleness, steps, tested, usual_length
from agentlab.runs.exporting.stepping import channels as channels_of
from agentlab.runs.store.folder import Run
from agentlab.support.arrays import Array
from agentlab.support.errors import UserError, choices
from agentlab.support.files import replacing
from agentlab.support.intervals import mean_defined

if TYPE_CHECKING:
    from pandas import DataFrame

Level = Literal["step", "trial", "life"]
FILES: dict[Level, str] = {"step": "steps.csv", "trial": "trials.csv", "life": "lives.csv"}
_BY_STEP = (Signal, Observation, State, Sense, Feeling, Trait, Unit, Motor, Action, Measure)
_BY_TRIAL = (Measure, Signal, Observation, State, Feeling, Trait)
_WIDEST = {"step": 4096, "trial": 8, "life": 8}  # wider channels are recorded only if they are named
_VALUES_AT_ONCE, _TRIALS_AT_ONCE, _USUAL_VALUES, _USUAL_TRIALS = 4_000_000, 512, 2_000_000, 20


def record(
    run: Run | Path | str,
    by: Level = "step",
    channels: Sequence[str] | None = None,
    trials: int | None = None,
    agents: int | None = None,
) -> "DataFrame":
    """The run's test as a table with a row for each step, trial or life, and a column for each number.

    Args:
        run: a finished run, or its folder.
        by: "step" gives each channel at the end of each step. "trial" gives each trial's `fitness`, `shaped` and
            `length`, each feeling's mean (`mean.fear`), and the measures and small channels as the trial ended.
            "life" gives the same for whole lives: returns, length and measures are means over a life's trials (sums
            for a `total=True` measure), as in the run's results, and other channels are as the life ended.
        channels: the channels to give in place of the usual ones, such as ["fear", "hidden.7"].
        trials: how many of each agent's test trials to give; they are lives if the run has a `lifetime`.
        agents: how many of the agents to give, if the run has several.

    Without `trials` and `agents`, a table of steps holds the first few trials, and the others hold the whole test.
    A fit has one table, whatever `by` is: the model on each of the people's own trials.
    """
    import pandas as pd

    if (run := run if isinstance(run, Run) else Run(run)).lab.people:
        return own_trials(run, [channels] if isinstance(channels, str) else channels, agents)
    recording = Recording(run, by, channels, trials, agents)
    if recording.caveat:
        warnings.warn(recording.caveat, stacklevel=2)
    return pd.concat(recording.frames(), ignore_index=True)


class Recording:
    """One table, made in pieces of a bounded size. The arguments are those of `record`, and are checked at once."""

    def __init__(
        self, run: Run, by: Level, channels: Sequence[str] | None, trials: int | None, agents: int | None
    ) -> None:
        if by not in FILES:
            raise UserError(f"There is no table by '{by}'. {choices(str(by), FILES)}")
        if (finished := run.finished) is None:
            raise UserError(f"{run.folder} has not been tested yet. Finish it with `agentlab resume`.")
        if problem := staleness(run := finished):
            raise UserError(problem)
        self._run, self._by, self._champions, self._lab = run, by, run.champions, run.lab.testing
        self._names, self._labels = self._columns([channels] if isinstance(channels, str) else channels)
        self.caveat = run.replay_caveat
        self._feelings = channels_of(self._lab, Feeling)
        self.agents, self.trials = self._extent(agents, trials)

    def frames(self) -> Iterator["DataFrame"]:
        """The table's rows in order: by agent, then trial, then step."""
        life_values = lifetime(self._lab) * (len(self._labels) + 8)
        life_values *= self._lab.environment.max_steps if self._by == "step" else 1
        at_once = min(max(_VALUES_AT_ONCE // life_values, 1), _TRIALS_AT_ONCE)
        trials = min(self.trials, at_once)
        agents = at_once // trials
        for agent in range(0, self.agents, agents):
            champions = self._champions[agent : min(agent + agents, self.agents)]
            for first in range(0, self.trials, trials):
                count = min(trials, self.trials - first)
                batch = self._lab.batch(champions, count, first=first)
                owner, life = np.divmod(np.arange(len(champions) * count), count)
                places = np.column_stack([agent + owner, first + life])
                yield from self._steps(batch, places) if self._by == "step" else [self._totals(batch, places)]

    def write(self) -> Path:
        """Write the table as CSV in the run's folder."""
        path = self._run.folder / FILES[self._by]
        with replacing(path) as file:
            for index, frame in enumerate(self.frames()):
                frame.to_csv(file, header=not index, index=False, lineterminator="\n")
        return path

    def _columns(self, asked: Iterable[str] | None) -> tuple[list[str], list[str]]:
        """The names to read, and the label of each number that they give."""
        if asked is None:
            usual = channels_of(self._lab, *(_BY_STEP if self._by == "step" else _BY_TRIAL))
            kept = [each for each in usual if each.rows <= _WIDEST[self._by] or isinstance(each, Measure)]
            asked = [each.name for each in kept] + [*OUTCOMES, "felt"] * (self._by == "step")
        known = {name: [name] for name in OUTCOMES} | {"felt": [f"felt.{name}" for name in self._lab.wiring.felt]}
        known |= {name: channel.labels for name, channel in self._lab.recordable.items()}
        names, labels = list(dict.fromkeys(asked)), list[str]()
        for name in names:
            whole = name.rpartition(".")[0]
            if name not in known and (whole not in self._lab.recordable or name not in known[whole]):
                raise UserError(f"This run has no channel '{name}' to record. {choices(name, known)}")
            labels += known.get(name, [name])
        return names, labels

    def _extent(self, agents: int | None, trials: int | None) -> tuple[int, int]:
        all_agents, all_trials = tested(self._run)
        for name, asked, most in (("agents", agents, all_agents), ("trials", trials, all_trials)):
            if asked is not None and not 1 <= asked <= most:
                raise UserError(f"Cannot record {asked} {name}: this run's test has {most}. Ask for 1 to {most}.")
        if self._by != "step" or agents or trials:
            return agents or all_agents, trials or all_trials
        life_values = lifetime(self._lab) * usual_length(self._run) * (len(self._labels) + 1)
        count = min(max(_USUAL_VALUES // life_values, 1), _USUAL_TRIALS)
        return min(all_agents, count), min(all_trials, max(count // all_agents, 1))

    def _steps(self, batch: Batch, places: Array) -> Iterator["DataFrame"]:
        moments: list[tuple[int, int]] = []
        lanes: list[Array] = []
        values: list[Array] = []

        def flush() -> "DataFrame":
            lane = np.concatenate(lanes)
            order = np.argsort(lane, kind="stable")
            age, step = np.repeat(moments, [len(each) for each in lanes], axis=0)[order].T
            keys = self._keys(places[lane[order]], age) | {"step": step}
            frame = _frame(keys, self._labels, np.concatenate(values)[order])
            del moments[:], lanes[:], values[:]
            return frame

        for age in ages(self._lab, batch):
            for step in steps(batch):
                # Only a life that runs alone can be too long to hold, so the rows stay in order.
                if len(places) == 1 and len(values) * (len(self._labels) + 100) > _VALUES_AT_ONCE:
                    yield flush()
                moments.append((age, step.number))
                lanes.append(np.flatnonzero(step.running))
                values.append(read(batch, self._names)[step.running])
        yield flush()

    def _totals(self, batch: Batch, places: Array) -> "DataFrame":
        summed = ["tick.task_reward", "reward", *(feeling.name for feeling in self._feelings)]
        means = [f"mean.{label}" for feeling in self._feelings for label in feeling.labels]
        shape = len(places), lifetime(self._lab)
        sums, lengths = np.zeros((*shape, 2 + len(means))), np.zeros((*shape, 1), int)
        finals = np.zeros((*shape, len(self._labels)))
        for age in ages(self._lab, batch):
            for step in steps(batch):
                sums[:, age] += np.where(step.running[:, None], read(batch, summed), 0)
                if step.ending.size:
                    finals[step.ending, age] = read(batch, self._names)[step.ending]
                    lengths[step.ending, age] = step.number + 1
        if self._by == "life":
            keys = {"agent": places[:, 0], "life": places[:, 1]}
            is_measure = np.isin(self._labels, self._lab.wiring.labels(Measure))
            totals = [label for each in self._lab.wiring.of(Measure) if each.total for label in each.labels]
            average = mean_defined(finals, 1)
            measures = np.where(np.isin(self._labels, totals) & ~np.isnan(average), np.nansum(finals, 1), average)
            sums, lengths = sums.mean(1), lengths.mean(1)
            finals = np.where(is_measure, measures, finals[:, -1])
        else:
            keys = self._keys(places.repeat(shape[1], axis=0), np.tile(np.arange(shape[1]), shape[0]))
            sums, lengths, finals = map(np.concatenate, (sums, lengths, finals))
        keys |= {"fitness": sums[:, 0], "shaped": sums[:, 1], "length": lengths[:, 0]}
        return _frame(keys | dict(zip(means, (sums[:, 2:] / lengths).T, strict=True)), self._labels, finals)

    def _keys(self, places: Array, age: Array) -> dict[str, Array]:
        agent, life = places.T
        keys = {"life": life, "age": age} if lifetime(self._lab) > 1 else {}
        if phases := self._run.result.get("phases"):
            keys["phase"] = np.repeat([name for name, _ in phases], [trials for _, trials in phases])[age]
        return {"agent": agent, **keys, "trial": life * lifetime(self._lab) + age}


def _frame(leading: dict[str, Array], labels: Sequence[str], values: Array) -> "DataFrame":
    import pandas as pd

    # A task may well have a channel called `life`.
    columns = pd.DataFrame(values, columns=[f"channel.{label}" if label in leading else label for label in labels])
    return pd.concat([pd.DataFrame(leading), columns.loc[:, ~columns.columns.duplicated()]], axis=1)
