"""Brings back Python objects that no checkpoint can hold, such as Gymnasium's tasks, by living their trials again."""

import numpy as np

from agentlab import Array, Arrays, Batch, Cohort, UserError

# All that other parts can see of a controller.
_SHOWN = ("tick.outputs", "tick.units")
_COMPARED = ("tick.inputs", "tick.shaped", "tick.step")


class Trail:
    """How each lane's present trial began, and what the controller has done in it since."""

    def __init__(self, cohort: Cohort) -> None:
        self._cohort, self._traits = cohort, cohort["tick.lifetime_rows"]
        self._progress = np.zeros(len(self._traits))
        self._steps: dict[str, list[Array]] = {name: [] for name in _SHOWN}

    def note_beginning(self, which: Array, progress: float) -> None:
        """Call it just before trials begin in the lanes `which`."""
        self._traits[which], self._progress[which] = self._cohort["tick.lifetime_rows"][which], progress

    def note_step(self) -> None:
        """Call it just before the world responds."""
        for name, values in self._steps.items():
            values.append(self._cohort[name])

    def forget_ended_trials(self) -> None:
        """Drop the steps that belong to no lane's present trial."""
        longest = int(self._cohort["tick.step"].max())
        for values in self._steps.values():
            del values[: len(values) - longest]

    def state(self) -> Arrays:
        """Everything that `retrace` needs."""
        steps = {name: np.array(values) for name, values in self._steps.items()}
        return steps | {"first_traits": self._traits.copy(), "first_progress": self._progress.copy()}

    def retrace(self, state: Arrays, episodes: Array) -> None:
        """Live each trial again, up to where the cohort has been restored to. Raises if one goes differently."""
        if "first_traits" not in state:
            raise UserError("This checkpoint was saved in mid-trial by another engine. Resume it with that engine.")
        cohort = self._cohort
        self._traits, self._progress = state["first_traits"].copy(), state["first_progress"].copy()
        self._steps = {name: list(state[name]) for name in _SHOWN}
        wanted, count = {name: cohort[name] for name in _COMPARED}, len(state[_SHOWN[0]])
        cohort["tick.running"], cohort["tick.lifetime_rows"] = 0, self._traits
        # Each lane joins so late that all arrive together.
        for step in range(count + 1):
            joining = wanted["tick.step"] == count - step
            for progress in np.unique(self._progress[joining]):
                cohort.begin(episodes, progress=progress, shuffle=True, which=joining & (self._progress == progress))
            Batch.perceive(cohort)  # which leaves the waiting lanes alone
            if step < count:
                for name, values in self._steps.items():
                    cohort[name] = values[step]
                cohort.respond()
        if not all(np.array_equal(cohort[name], values, equal_nan=True) for name, values in wanted.items()):
            raise UserError(
                "This run cannot be resumed exactly: a trial went differently when it was lived again with the same "
                "seed and actions. A part keeps something in tick.objects from one trial to the next, or draws numbers "
                "of its own. To go on from its weights, start a new run with init= and this run's folder."
            )
