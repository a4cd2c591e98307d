"""What a model does in each of the people's rows, and what its own agents would have done in their place."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from agentlab.experiment.lab import Lab
from agentlab.experiment.participants import BARE_CHOICE
from agentlab.language.program import Draw, Method, walk
from agentlab.likelihood.kernels import essence
from agentlab.likelihood.likelihood import Likelihood
from agentlab.likelihood.loop import EXPECTED, SCORE, TIMES
from agentlab.likelihood.replay import Replay
from agentlab.model.channels import Observation, Rating
from agentlab.people.people import People
from agentlab.support.arrays import Array, Arrays
from agentlab.support.errors import UserError

# Draws are looked for in the rows of this many people, under this many keys for each set of settings.
_PEOPLE_TRIED, _KEYS_TRIED = 32, 4
_MOST_NAMED = 4


class Traces:
    """Follows a model through people's rows. `settings` are always each person's, by name.

    The arrays have a value for each row, which is NaN in a missed one.
    """

    def __init__(self, lab: Lab, people: People, agents: Array) -> None:
        self._lab, self._people, self._agents = lab, people, agents
        self._replay = Replay(lab, people, agents, traces=True)
        self.scored = self._replay.assembly.scored

    def channels(self, settings: Arrays, labels: Sequence[str], count: int | None = None) -> Arrays:
        """Observations as the person sensed them, and any other channel as the step ended."""
        assembly = self._replay.assembly
        rows = {label: assembly.locate(label) for label in labels}
        sensed = {label: rows.pop(label) for label in _sensed(self._replay) if label in rows}
        return self._replay.trace(settings, sensed, rows, count=count)

    def tallies(self, settings: Arrays, count: int | None = None) -> Arrays:
        """For each choice and rating, whether it was `scored.NAME`, its `score.NAME` and what was `expected.NAME`."""
        assembly, places = self._replay.assembly, {"times": TIMES, "score": SCORE, "expected": EXPECTED}
        rows = {
            f"{kind}.{label}": np.array(assembly.tally_of(label).offset + at)
            for label in self.scored
            for kind, at in places.items()
        }
        found = self._replay.trace(
            settings, {}, rows | {"otherwise": np.array(assembly.reader["taken_otherwise"].offset)}, count=count
        )
        controller, is_intact = self._lab.controller.title(), self._lab.control.intact and not self._lab.clamps
        if (found.pop("otherwise") > 0).any() and is_intact:
            raise UserError(
                f"The option that {controller} gets from tick.choose is not the one that {self._lab.body.title()} then "
                "gives the task. Let the controller choose among the task's own options."
            )
        for label in self.scored:
            if ((times := found.pop(f"times.{label}")) > 1).any():
                raise UserError(
                    f"{controller} calls tick.choose twice in a step, and the data hold one choice. Work out each "
                    "option's whole chance, and choose once."
                )
            found[f"scored.{label}"] = times > 0
        return found

    def refuse_draws(self, likelihood: Likelihood, candidates: Sequence[Arrays]) -> None:
        """Refuses a model whose likelihood changes with the keys of the random draws, at any of some settings."""
        program = essence(likelihood.replay)
        if program is not None and not any(isinstance(each, Draw) for each in walk(program)):
            return
        assembly, count = self._replay.assembly, min(len(self._people), _PEOPLE_TRIED)
        scores = {f"score.{label}": np.array(assembly.tally_of(label).offset + SCORE) for label in self.scored}
        world = [label for label, (channel, _) in assembly.declared.items() if channel.rows <= 64]
        rows = {label: np.array(assembly.slot_of(label).offset) for label in (*world, "correct", "wrong")}
        rows = {"reward": assembly.locate("tick.task_reward")} | rows | scores
        for settings in candidates:
            first = self._replay.trace(settings, {}, rows, 0, count)
            for stream in range(1, _KEYS_TRIED):
                other = self._replay.trace(settings, {}, rows, stream, count)
                differing = [name for name in rows if not np.array_equal(first[name], other[name], equal_nan=True)]
                if scores.keys() & differing:
                    raise UserError(self._about_draws([name for name in differing if name not in scores], program))

    def _about_draws(self, channels: list[str], program: object) -> str:
        assembly = self._replay.assembly
        methods = (each for each in walk(program) if isinstance(each, Method)) if isinstance(program, list) else ()
        calls = [assembly.calls[each.number] for each in methods if any(isinstance(one, Draw) for one in walk([each]))]
        own = next((call for call in calls if call.part != 0), None)
        if channels and not own:
            first, names = channels[0], ", ".join(channels[:_MOST_NAMED])
            return (
                f"A random draw still reaches the likelihood: the task draws {names}, for which the data have no "
                f"column. Name the column of what the person saw, as in 'data.columns={{{first}:COLUMN}}'."
            )
        where = f"the {own.method} of {assembly.parts[own.part].title()}" if own else "a part"
        return (
            f"A random draw in {where} reaches the likelihood. Draw choices with tick.choose and ratings with "
            "tick.report. Put any other draw into a channel of the task, and give that a column."
        )


def _sensed(replay: Replay) -> list[str]:
    """Feedback in a trial of one step comes after the sensing."""
    wiring = replay.lab.wiring
    return wiring.labels(Observation) if wiring.max_steps > 1 else []


class Simulation:
    """The model's own agents, each with one person's number of trials, missed trials, sessions and conditions."""

    def __init__(self, lab: Lab, people: People, agents: Array) -> None:
        self._people, self._replay = people, Replay(lab, people, agents, simulates=True, traces=True)

    def __call__(self, settings: Arrays, stream: int) -> People:
        """People like the real ones, whose columns hold what the agents met, chose and reported."""
        people, assembly, wiring = self._people, self._replay.assembly, self._replay.lab.wiring
        ratings = wiring.labels(Rating)
        bare = [BARE_CHOICE] if BARE_CHOICE in people.choices and BARE_CHOICE not in assembly.declared else []
        names = {"reward": "tick.task_reward"} | {label: label for label in ratings}
        rows = {
            label: assembly.locate(names[label]) if label in names else np.array(assembly.slot_of(label).offset)
            for label in people.values
            if label not in bare
        }
        outputs = {f"tick.outputs.{at}": row for at, row in enumerate(assembly.locate("tick.outputs")) if bare}
        sensed = {label: rows.pop(label) for label in _sensed(self._replay) if label in rows}
        found = self._replay.trace(settings, sensed, rows | outputs, stream + 1)
        for label in bare:
            found[label] = np.where(people.missed, np.nan, np.argmax([found[name] for name in outputs], axis=0))
        for label in people.values.keys() & ratings:
            found[label][np.isnan(people.values[label])] = np.nan
        return replace(people, values={label: found[label] for label in people.values}, trial=0 * people.trial)
