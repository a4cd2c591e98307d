"""A run's test as tidy tables: a row for each step, each trial or each life."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np

from agentlab.config.seats import number_of, split_seat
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
from agentlab.runs.exporting.agents import count_agents
from agentlab.runs.exporting.own_trials import own_trials
from agentlab.runs.exporting.stepping import (
    OUTCOMES,
    ages,
    everyones,
    lifetime,
    read,
    seats,
    staleness,
    steps,
    tested,
    usual_length,
)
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

    With several players, each has columns of its own, such as `player1.fear`, which are blank in the steps after it
    has left.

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
        self._feelings = [each for own in everyones(self._lab, Feeling).values() for each in own]
        self.agents, self.trials = self._extent(agents, trials)
        # Lives that share a row of weights may each be an agent, with the number that it has in agents.csv.
        self._agents_each = count_agents(run.test_arrays) // len(self._champions)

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
                owner, life = agent + owner, first + life
                places = np.column_stack([owner * self._agents_each + life % self._agents_each, life])
                yield from self._steps(batch, places) if self._by == "step" else [self._totals(batch, places)]

    def write(self) -> Path:
        """Write the table as CSV in the run's folder."""
        path = self._run.folder / FILES[self._by]
        with replacing(path) as file:
            for index, frame in enumerate(self.frames()):
                frame.to_csv(file, header=not index, index=False, lineterminator="\n")
        return path

    def _columns(self, asked: Iterable[str] | None) -> tuple[list[str], list[str]]:
        """The names to read, and the label of each number that they give. A name without a seat is every player's."""
        lab, everyone = self._lab, seats(self._lab)
        known = {name: channel.labels for name, channel in lab.recordable.items()}
        for seat, wiring in zip(everyone, lab.wirings, strict=True):
            known |= {seat + name: [seat + name] for name in OUTCOMES}
            known[f"{seat}felt"] = [f"{seat}felt.{name}" for name in wiring.felt]
        if asked is None:
            usual = (own[0] for own in everyones(lab, *(_BY_STEP if self._by == "step" else _BY_TRIAL)).values())
            kept = [each for each in usual if each.rows <= _WIDEST[self._by] or isinstance(each, Measure)]
            asked = [split_seat(each.name)[1] for each in kept] + [*OUTCOMES, "felt"] * (self._by == "step")
        worlds = {name for name, own in everyones(lab, *_BY_STEP).items() if own[0].name == name}
        elements = {label for name in lab.recordable for label in known[name]}
        names = []
        for name in asked:
            is_plain = split_seat(name)[0] or {name, name.rpartition(".")[0]} & worlds
            seated = (seat + name for seat in ([""] if is_plain else everyone))
            if not (own := [each for each in seated if each in known or each in elements]):
                raise UserError(f"This run has no channel '{name}' to record. {choices(name, known)}")
            names += own
        names = list(dict.fromkeys(names))
        return names, [label for name in names for label in known.get(name, [name])]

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
                values.append(read(batch, self._names, step)[step.running])
        yield flush()

    def _totals(self, batch: Batch, places: Array) -> "DataFrame":
        everyone, shape = seats(self._lab), (len(places), lifetime(self._lab))
        summed = [seat + name for name in ("tick.task_reward", "reward") for seat in everyone]
        summed += [feeling.name for feeling in self._feelings]
        felt = [label for feeling in self._feelings for label in feeling.labels]
        sums, lengths = np.zeros((*shape, 2 * len(everyone) + len(felt))), np.zeros((*shape, len(everyone)), int)
        finals = np.zeros((*shape, len(self._labels)))
        owners = [*range(len(everyone))] * 2 + [number_of(split_seat(label)[0] or "player0") for label in felt]
        for age in ages(self._lab, batch):
            for step in steps(batch):
                taking_part = step.playing & step.running[:, None]
                sums[:, age] += np.where(taking_part[:, owners], read(batch, summed), 0)
                lengths[:, age] += taking_part
                if step.ending.size:
                    finals[step.ending, age] = read(batch, self._names)[step.ending]
        if self._by == "life":
            keys = {"agent": places[:, 0], "life": places[:, 1]}
            measures = [each for each in self._lab.recordable.values() if isinstance(each, Measure)]
            is_measure = np.isin(self._labels, [label for each in measures for label in each.labels])
            totals = [label for each in measures if each.total for label in each.labels]
            average = mean_defined(finals, 1)
            means = np.where(np.isin(self._labels, totals) & ~np.isnan(average), np.nansum(finals, 1), average)
            sums, lengths = sums.mean(1), lengths.mean(1)
            finals = np.where(is_measure, means, finals[:, -1])
        else:
            keys = self._keys(places.repeat(shape[1], axis=0), np.tile(np.arange(shape[1]), shape[0]))
            sums, lengths, finals = map(np.concatenate, (sums, lengths, finals))
        fitness, shaped, _ = np.split(sums, [len(everyone), 2 * len(everyone)], axis=1)
        results = {"fitness": fitness, "shaped": shaped, "length": lengths}
        keys |= {name: values.mean(1) for name, values in results.items() if self._lab.players}
        keys |= {seat + name: values[:, at] for at, seat in enumerate(everyone) for name, values in results.items()}
        felt_means = (sums / lengths[:, owners]).T[2 * len(everyone) :]
        keys |= {f"mean.{label}": values for label, values in zip(felt, felt_means, strict=True)}
        return _frame(keys, self._labels, finals)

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
