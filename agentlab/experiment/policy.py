"""A champion as a callable agent, for a loop that is not agentlab's."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from agentlab.engine.batch import Batch
from agentlab.experiment.external import ActionIsKnown, Outside, Presenting, World
from agentlab.experiment.lab import Lab
from agentlab.model.channels import Feeling, Signal
from agentlab.model.parts import LoopPart
from agentlab.support.arrays import Array
from agentlab.support.errors import UserError


class Policy:
    """The whole agent of a test: body, feelings, controller, scaling, evolved settings, traits and lesions.

    `run.policy()` gives one. Call it with what the task's `reset` returned, and then with all that each `step` returns:

        policy.reset()
        observation, info = env.reset()
        action = policy(observation, info=info)
        while action is not None:
            action = policy(*env.step(action))

    `policy["fear"]` is any channel as it stood when the latest action was chosen.
    """

    def __init__(self, lab: Lab, champion: Array) -> None:
        if lab.control.rehearses:
            raise UserError(f"{lab.control.title()} rehearses each trial, which needs agentlab's own loop. Test it.")
        if lab.players:
            raise UserError(f"{lab.environment.title()} has several players, and a policy is one agent. Test them.")
        self._task, self._world, self._champion = lab.environment, World(lab), champion
        self._outside = Outside.replacing(lab, self._world)
        self._lab = lab.in_place_of_its_world(self._outside)
        learns = any(type(part).learn is not LoopPart.learn for part in lab.parts[1:])
        self._needs_reward = learns or bool(lab.affects)
        self._batch: Batch | None = None
        self._trials, self._has_begun, self._is_waiting = 0, False, False
        self._row = np.zeros(self._world.size)

    def reset(self, birth: bool = False) -> None:
        """Call it before each trial. The agent forgets its feelings and memory.

        As in a test, it keeps what it learns for `lifetime` trials and is then born again, or now if `birth` is true.
        """
        lifetime = self._lab.lifetime or 1
        trials = self._trials + (-self._trials % lifetime if birth else 0)
        if self._is_waiting and self._needs_reward and trials % lifetime:
            raise UserError(
                "The agent's life goes on, but it has not learnt how its last trial ended. Call the policy with what "
                "the last step returned, or begin a new life with reset(birth=True)."
            )
        self._trials, self._has_begun, self._is_waiting = trials, False, False

    def __call__(
        self,
        observation: Any,
        reward: float | None = None,
        terminated: bool = False,
        truncated: bool = False,
        info: Mapping[str, Any] | None = None,
    ) -> Any:
        """The next action, in the task's own form, or None if the trial has ended.

        Args:
            observation: The task's own, or for a task of agentlab's its observations in a row.
            reward: What the task paid for the last action. An agent that feels or learns needs it.
            terminated: Whether that action ended the trial.
            truncated: Whether the trial was cut short after it.
            info: As from Gymnasium. For a task of agentlab's, it may hold `correct`, `wrong`, `confidence` and any
                `Signal` by name. Otherwise a positive reward counts as correct and a negative one as wrong.
        """
        if self._has_begun and not self._is_waiting:
            raise UserError("This trial has ended. Call policy.reset() before the next.")
        outcome = {"terminated": terminated, "truncated": truncated} if self._has_begun else {}
        between, presented = self._rows(observation, reward, outcome, info or {})
        self._outside.give(between, presented)
        if self._batch and self._has_begun:
            self._batch.respond()
        else:
            self._begin()
        assert self._batch
        self._is_waiting = not (terminated or truncated)
        # It is the caller who ends a trial, though it be after `max_steps`.
        self._batch["tick.running"], self._batch["tick.truncated"] = self._is_waiting, truncated
        return self._act(self._batch, presented) if self._is_waiting else None

    def __getitem__(self, name: str) -> Any:
        if self._batch is None:
            raise UserError("The agent has not seen anything yet. Call the policy with an observation first.")
        return self._batch[name][0]

    @property
    def feelings(self) -> dict[str, float]:
        """Each feeling by name."""
        return dict(zip(self._lab.wiring.labels(Feeling), self["tick.feelings"].tolist(), strict=True))

    def _begin(self) -> None:
        life, age = divmod(self._trials, self._lab.lifetime or 1)
        if self._batch and age:
            self._batch["tick.running"] = 0
            self._batch.next_trial()
        else:
            self._batch = self._lab.batch(self._champion, 1, first=life)
        self._trials, self._has_begun = self._trials + 1, True

    def _act(self, batch: Batch, presented: Array) -> Any:
        """The body's action is worked out ahead and then undone, to be taken again once its outcome is known."""
        self._outside.give(None, presented)
        batch.perceive()
        batch.act()
        before = {name: batch[name] for name in ("tick.trial_rows", "tick.lifetime_rows")}
        with suppress(ActionIsKnown):
            batch.respond()
        actions = batch["tick.actions"][0]
        for name, values in before.items():
            batch[name] = values
        return getattr(self._task, "action_of", self._world.action_of)(actions)

    def _rows(
        self, observation: Any, reward: float | None, outcome: dict[str, Any], info: Mapping[str, Any]
    ) -> tuple[Array, Array]:
        """The world after its response or reset, and after it has presented the next step."""
        world, seen = self._world, self._numbers(observation)
        if World.KEY in info:  # from a task of agentlab's that was taken out
            between, presented = np.array(info[World.KEY], float)
            if len(between) != world.size:
                raise UserError(
                    "This task does not show the channels that the agent was tested on. A policy has its own body, "
                    "so take the same environment out with body=direct."
                )
            own = slice(world.observed)
            np.copyto(between[own], seen, where=between[own] == presented[own])
            presented[own] = seen
            for name, value in outcome.items():
                between[world.places[name]] = value
            return between, presented
        if hasattr(self._task, "numbers_of"):  # another library's task, whose `info` its tests did not read either
            info = {}
        if self._has_begun and reward is None and self._needs_reward:
            raise UserError("This agent feels or learns. Give it the last step's reward: policy(observation, reward).")
        if missing := [each.name for each in world.channels if isinstance(each, Signal) and each.name not in info]:
            raise UserError(f"The agent's parts may read the signals {', '.join(missing)}. Give them in `info`.")
        paid = float(reward or 0.0) if self._has_begun else 0.0
        told = {"correct": paid > 0, "wrong": paid < 0, "confidence": 1.0, **info, "reward": paid, **outcome}
        between = self._row.copy() if self._has_begun else np.zeros(world.size)
        for name in told.keys() & world.places.keys():
            between[world.places[name]] = np.ravel(told[name])
        presented = self._row = between.copy()
        presented[: world.observed] = seen
        for name in ("correct", "wrong", "reward"):
            presented[world.places[name]] = 0
        if not isinstance(self._outside, Presenting):
            between[: world.observed] = seen
        return between, presented

    def _numbers(self, observation: Any) -> Array:
        """A task that was taken out with its affects shows their feelings too, but the agent has its own."""
        count, felt = self._world.observed, len(self._lab.wiring.felt)
        has_feelings = isinstance(observation, np.ndarray) and felt and observation.shape == (count + felt,)
        seen = observation[:count] if has_feelings else getattr(self._task, "numbers_of", np.ravel)(observation)
        if len(seen) != count:
            raise UserError(f"This agent observes {count} numbers, but was given {len(seen)}.")
        return np.asarray(seen, float)
