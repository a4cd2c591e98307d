"""Goes through a run's test again a step at a time, so that whoever watches keeps only what they need."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from agentlab.config.seats import number_of, split_seat
from agentlab.engine.areas import is_for_each_player
from agentlab.engine.batch import Batch
from agentlab.experiment.lab import Lab
from agentlab.model.channels import Channel
from agentlab.runs.store.folder import Run
from agentlab.support.arrays import Array

T = TypeVar("T")
# What the engine writes in every step, beside the parts' own channels.
OUTCOMES = ("task_reward", "reward", "correct", "wrong")


class Step(NamedTuple):
    """A step just taken. `running` marks the trials that took it, and `ending` lists those that it ended."""

    number: int
    running: Array
    ending: Array
    noted: Array  # the channel that `steps` was asked to note, as it was when the agent acted
    playing: Array  # as (trial, player): who took part in it


def steps(batch: Batch, note: str | None = None) -> Iterator[Step]:
    """Take a batch to the end of its trials, pausing after each step so that its channels can be read."""
    (running, playing), noted = _going(batch), np.zeros(0)
    for number in itertools.count():
        if not running.any():
            return
        if note:
            batch.perceive()
            noted = batch[note].ravel()
            batch.act()
            batch.respond()
        else:
            batch.step()
        still, still_playing = _going(batch, playing)
        yield Step(number, running, (running > still).nonzero()[0], noted, playing)
        running, playing = still, still_playing


def _going(batch: Batch, before: Array | None = None) -> tuple[Array, Array]:
    """The trials that go on, and who is in them. To the one player that a batch is seen from, they end as it leaves."""
    running = batch["running"] > 0
    playing = before if before is not None and before.shape[1] == 1 else batch["tick.playing"] > 0
    return (running if batch.player is None else running & playing[:, batch.player]), playing


def ages(lab: Lab, batch: Batch) -> Iterator[int]:
    """Begin each trial of the batch's lives in turn. Step each to its end before asking for the next."""
    for age in range(lifetime(lab)):
        if age:
            batch.next_trial()
        yield age


def has_one_step(run: Run) -> bool:
    """Whether every trial is a single step, so that the life is the only time axis."""
    if run.finished is None:
        return run.lab.testing.environment.max_steps == 1
    return bool(run.test_arrays["length"].max() <= 1)


def first_age(run: Run) -> int:
    """How many trials the run's agents had lived before it."""
    return int(np.min(run.test_arrays.get("first_age", 0))) if run.finished else 0


def lifetime(lab: Lab) -> int:
    """How many trials a life has."""
    return lab.lifetime or 1


def read(batch: Batch, names: Sequence[str], step: Step | None = None) -> Array:
    """The named channels side by side, as (trial, element). A table goes row by row.

    Those of a player that had left before `step` are NaN.
    """
    found = [batch[name] for name in names] or [np.zeros((len(batch["running"]), 0))]
    found = [values.reshape(len(values), values[0].size) for values in found]
    for name, values in zip(names, found, strict=False) if step and not step.playing.all() else ():
        if step and (seat := split_seat(name)[0]):
            values[~step.playing[:, number_of(seat)]] = np.nan
    return np.concatenate(found, axis=1)


def seats(lab: Lab) -> list[str]:
    """What comes before each player's names: "player0." and so on, or just "" in a task for one agent."""
    return [f"player{player}." for player in range(lab.players)] if lab.players else [""]


def channels(lab: Lab, *kinds: type[Channel]) -> list[Channel]:
    """The channels of these kinds, in that order, without bookkeeping: all that is `hidden`, or a control's."""
    found = (channel for kind in kinds for channel in lab.wiring.of(kind) if not channel.hidden)
    return [channel for channel in found if not lab.wiring.owners[channel.name].startswith("control=")]


def everyones(lab: Lab, *kinds: type[Channel]) -> dict[str, list[Channel]]:
    """Each of `channels` by its name, as every player that has it calls it. The world's own come once, as they are."""
    worlds = {each.name for each in lab.roster.world.declared if not is_for_each_player(each)}
    title, found = lab.environment.title(), dict[str, dict[str, Channel]]()
    for kind, (player, seat) in itertools.product(kinds, enumerate(seats(lab))):
        own = lab.seen_from(player if seat else None)
        for channel in channels(own, kind):
            is_shared = own.wiring.owners[channel.name] == title and channel.name.rpartition(".")[2] in worlds
            name = channel.name if is_shared else seat + channel.name
            found.setdefault(channel.name, {})[name] = channel.renamed(name)
    return {name: list(own.values()) for name, own in found.items()}


def tested(run: Run) -> tuple[int, int]:
    """How many agents the run's test has, and how many trials (or lives) each."""
    if run.finished is None:
        return len(run.champions), run.lab.settings.test.trials
    # Agents that share one row of weights differ only in the lives they lead, so they count as its lives.
    return len(run.champions), run.test_arrays["length"].size // len(run.champions)


def staleness(run: Run) -> str:
    """A sentence if running the test again would not give the trials that the run reported, and else nothing."""
    if changed := [*run.changed_parts, *run.edited]:
        return (
            f"{' and '.join(changed)} changed since this run was tested, so its trials cannot be run again as they "
            "were. Undo the change, or make a new run with `agentlab test` and use that."
        )
    return ""


def usual_length(run: Run, age: int | None = None) -> int:
    """The steps that most of the test's trials end within: at one age, or else at any."""
    if run.finished is None:
        return run.lab.testing.environment.max_steps
    lengths = run.test_arrays.get("life.length", run.test_arrays["length"])
    if age is not None and "life.length" in run.test_arrays:
        lengths = lengths[:, age]
    return max(int(np.quantile(lengths, 0.9)), 1)


def step_seconds(lab: Lab, trials: int) -> float:
    """A rough cost of one step of a batch. It is not measured, so that a page is the same on every machine."""
    in_python = any(way["way"] == "python" for way in lab.ways)
    return 15e-6 + max(trials, 16) * (lab.wiring.weight_count * 4e-11 + (30e-6 if in_python else 1e-7))


class Thinned(Generic[T]):
    """Evenly spaced samples of a series of unknown length: when there are too many, every other one goes."""

    def __init__(self, most: int, stride: int = 1) -> None:
        self.most, self.stride = most, stride
        self.samples: dict[int, T] = {}

    def wants(self, step: int) -> bool:
        """Whether this step is one to keep."""
        return step % self.stride == 0

    def add(self, step: int, sample: T) -> None:
        """Keep the sample of a step that is wanted."""
        self.samples[step] = sample
        if len(self.samples) > self.most:
            self.widen(2 * self.stride)

    def widen(self, stride: int) -> None:
        """Keep only the steps that are multiples of `stride`."""
        self.stride = stride
        self.samples = {step: sample for step, sample in self.samples.items() if self.wants(step)}


def round_stride(length: int, most: int) -> int:
    """The smallest of 1, 2, 5, 10, 20, ... that covers `length` steps in `most` samples."""
    strides = (digit * 10**power for power in itertools.count() for digit in (1, 2, 5))
    return next(stride for stride in strides if stride * most >= length)
