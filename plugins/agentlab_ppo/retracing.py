"""Brings back Python objects that no checkpoint can hold, such as Gymnasium's tasks, by living their trials again."""

import numpy as np

from agentlab import Array, Arrays, Rollouts, UserError

# All that other parts can see of a controller.
_SHOWN = ("tick.outputs", "tick.units")
_COMPARED = ("tick.inputs", "tick.shaped", "tick.step")


class Trail:
    """How each lane's present trial began, and what the controller has done in it since."""

    def __init__(self, lanes: Rollouts, players: int | None, exploring: list[int]) -> None:
        self._lanes, self._exploring = lanes, exploring
        seats = [f"player{player}." for player in range(players)] if players else [""]
        self._shown, self._compared = ([seat + name for seat in seats for name in each] for each in (_SHOWN, _COMPARED))
        self._first = {name: values.copy() for name, values in self._circumstances().items()}
        self._steps: dict[str, list[Array]] = {name: [] for name in self._shown}

    def _circumstances(self) -> Arrays:
        """All that the beginning of a trial depends on, for each lane. A control may rehearse a whole trial in it."""
        lanes, count = self._lanes, len(self._lanes.agents)
        return {
            "first_traits": lanes["tick.lifetime_rows"],
            "first_progress": np.full(count, lanes.progress),
            "first_weights": np.broadcast_to(lanes.weights, (count, lanes.weights.shape[1])),
        } | {f"first_noise{player}": lanes.spare(player) for player in self._exploring}

    def note_beginnings(self, turn: int = 0) -> None:
        """Call it just before trials begin in the lanes where they have ended."""
        if (ended := self._lanes["tick.running"] == 0).any():
            for name, values in self._circumstances().items():
                self._first[name][ended] = values[ended]

    def note_step(self, turn: int) -> None:
        """Call it just before the world responds."""
        for name, values in self._steps.items():
            values.append(self._lanes[name])

    def forget_ended_trials(self) -> None:
        """Drop the steps that belong to no lane's present trial."""
        longest = int(self._lanes["tick.step"].max())
        for values in self._steps.values():
            del values[: len(values) - longest]

    def state(self) -> Arrays:
        """Everything that `retrace` needs."""
        return {name: np.array(values) for name, values in (self._steps | self._first).items()}

    def retrace(self, state: Arrays) -> None:
        """Live each trial again, up to where the lanes have been restored to. Raises if one goes differently."""
        if "first_traits" not in state:
            raise UserError("This checkpoint was saved in mid-trial by another engine. Resume it with that engine.")
        lanes, episodes, steps = self._lanes, self._lanes.episodes, self._lanes["tick.step"]
        self._first = first = {name: state[name].copy() for name in self._first}
        self._steps = {name: list(state[name]) for name in self._shown}
        wanted, count = {name: lanes[name] for name in self._compared}, len(state[self._shown[0]])
        lanes["tick.running"], lanes["tick.lifetime_rows"] = 0, first["first_traits"]
        # Each lane joins so late that all arrive together.
        for step in range(count + 1):
            if (joining := steps == count - step).any():
                lane = joining.argmax()
                lanes.weights[0] = first["first_weights"][lane]
                for player in self._exploring:
                    lanes.set_spare(first[f"first_noise{player}"][lane], player)
                lanes.taking_in_weights()()
                lanes.begin(episodes, progress=first["first_progress"][lane], which=joining)
            lanes.perceive()
            if step < count:
                for name, values in self._steps.items():
                    lanes[name] = values[step]
                lanes.respond()
        if not all(np.array_equal(lanes[name], values, equal_nan=True) for name, values in wanted.items()):
            raise UserError(
                "This run cannot be resumed exactly: a trial went differently when it was lived again with the same "
                "seed and actions. A part keeps something in tick.objects from one trial to the next, or draws numbers "
                "of its own. To go on from its weights, start a new run with init= and this run's folder."
            )
