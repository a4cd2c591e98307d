"""An experiment without its controller, as lanes that take actions and give observations in Gymnasium's terms."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from gymnasium.error import ResetNeeded

from agentlab import Array, Arrays, Cohort, Lab, UserError, World
from agentlab_gym.terms import Terms, in_own_units

if TYPE_CHECKING:
    from agentlab.report import Camera


class Step(NamedTuple):
    """Each array has a row for each lane. In `info`, NaN marks a measure that does not apply."""

    inputs: Array
    reward: Array
    terminated: Array
    truncated: Array
    info: Arrays


class Outlet:
    """`terms` has its spaces, and `stretched` is as there."""

    def __init__(self, lab: Lab, stretched: bool = False) -> None:
        if lab.players:
            raise UserError(
                f"{lab.environment.title()} has several players. Take it out with "
                "agentlab_gym.parallel.make_parallel_env, for PettingZoo."
            )
        self.lab, self._stretched = lab if stretched else in_own_units(lab), stretched
        self.terms = Terms(self.lab, stretched=stretched)
        self._world = World(self.lab) if self.terms.is_direct else None
        self._cohort: Cohort | None = None
        self._episodes = np.zeros(0, np.int64)
        self._cameras: dict[tuple[int, int], Camera] = {}  # by lane and episode

    @property
    def has_agents(self) -> bool:
        """Whether `bear` has been called since it was made or closed."""
        return self._cohort is not None

    def bear(self, agents: Sequence[int]) -> None:
        """Put a new agent in each lane. Its number keys its traits and its trials."""
        self.close()
        self._cohort, self._episodes = self.lab.cohort(agents), np.zeros(len(agents), np.int64)

    def reset(self) -> Step:
        """Begin each agent's next trial."""
        return self._advance(None, np.ones(len(self._episodes), bool))

    def step(self, actions: Any, restart: Array | None = None) -> Step:
        """Take a batch of actions, or one for one lane. Lanes in `restart` begin their next trial instead."""
        return self._advance(actions, np.zeros(len(self._episodes), bool) if restart is None else restart)

    def _advance(self, actions: Any, restart: Array) -> Step:
        if (cohort := self._cohort) is None:
            raise ResetNeeded("Call reset before step.")
        if actions is not None:
            cohort["tick.outputs"] = self.terms.outputs(actions, len(restart))
            cohort.respond()
        if restart.any():
            cohort.begin(self._episodes, progress=1.0, shuffle=True, which=restart)
            self._episodes = self._episodes + restart
        reward = np.where(restart, 0.0, cohort["tick.reward"].astype(float))
        terminated, truncated = ((cohort[f"tick.{name}"] != 0) & ~restart for name in ("terminated", "truncated"))
        info = self.terms.info(cohort)
        between = self._world.read(cohort, responded=True) if self._world else None
        cohort.perceive()
        if self._world and between is not None:
            info[World.KEY] = np.stack([between, self._world.read(cohort, responded=False)], axis=1)
        elif not self._stretched:  # tells a policy that these are no observations for it
            info[World.KEY] = np.zeros((len(restart), 2, 0))
        return Step(self.terms.inputs(cohort, terminated | truncated), reward, terminated, truncated, info)

    def pictures(self) -> list[Array]:
        """Each lane's world as it is now, in pixels."""
        from agentlab.report import Camera

        if (cohort := self._cohort) is None:
            raise ResetNeeded("Call reset before render.")
        self._cameras = {key: self._cameras.get(key) or Camera(self.lab) for key in enumerate(self._episodes.tolist())}
        steps = cohort["tick.step"]
        return [camera.picture(cohort, lane, int(steps[lane])) for (lane, _), camera in self._cameras.items()]

    def close(self) -> None:
        """Close whatever the parts hold."""
        if self._cohort:
            self._cohort.close()
        self._cohort, self._cameras = None, {}
