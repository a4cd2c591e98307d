"""A run of PPO: its agents, one update of them all, and their state."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from agentlab import Array, Arrays, Champions, Lab, Training, UserError
from agentlab_ppo.moments import absorb, no_moments
from agentlab_ppo.parameters import first_row
from agentlab_ppo.rollouts import Collector, Rollout
from agentlab_ppo.settings import Ppo

if TYPE_CHECKING:
    from agentlab_ppo.update import Updater

_TRIALS_AT_THE_START = 4


class PpoTraining(Training):
    """A step is one rollout and one update of every agent. `initial` has a row for each agent, or one for all."""

    def __init__(self, settings: Ppo, lab: Lab, initial: Array | None) -> None:
        self.settings, self.lab, agents = settings, lab, range(lab.agents)
        self.rows = np.empty((lab.agents, lab.wiring.weight_count), np.float32)
        self.rows[:] = [first_row(lab, agent) for agent in agents] if initial is None else initial
        # Weights from `init` mean what they do only under the scaling that came with them.
        self.learns_scaling = lab.scales_inputs and initial is None
        self.input_moments = np.stack([no_moments(len(lab.wiring.inputs)) for _ in agents])
        self.returns = np.full((lab.agents, 2), np.nan)  # shaped, and the task's own
        self.collectors = [Collector(lab, agent, settings.lanes, initial) for agent in agents]
        self.own: list[Arrays] = [{} for _ in agents]

    @cached_property
    def updater(self) -> "Updater":
        """Made at first use, so that a run which only tests loads no torch."""
        from agentlab_ppo.update import Updater

        updater = Updater(self.settings, self.lab)
        updater.controller.hold_to_act()
        return updater

    def step(self, index: int) -> dict[str, float]:
        from agentlab_ppo.update import one_thread

        with one_thread():
            each = [self._improve(agent, index) for agent in range(self.lab.agents)]
        shaped, task = self.returns.T
        return {
            "best": shaped.max(),
            "mean": shaped.mean(),
            "sd": shaped.std(),
            "task_return": task.mean(),
            "steps": (index + 1) * self.settings.lanes * self.settings.horizon,
        } | {name: float(np.mean([numbers[name] for numbers in each])) for name in each[0]}

    def collect(self, agent: int, index: int) -> Rollout:
        """The agent's rollout for update number `index`."""
        own = self.own[agent] = self.own[agent] or self.updater.new_agent(agent)
        noise, controller = self.updater.noise(own, self.lab.rng("ppo", "noise", agent, index)), self.updater.controller
        return self.collectors[agent].collect(
            self.rows[agent], noise, controller.reads, controller.memory, self.lab.progress(index)
        )

    def _improve(self, agent: int, index: int) -> Arrays:
        lab, row, rollout = self.lab, self.rows[agent], self.collect(agent, index)
        for what, values in {
            "an input": rollout.inputs,
            "an output": rollout.logits,
            "a reward": rollout.rewards,
        }.items():
            if not np.isfinite(values).all():
                remedy = "Lower learner.rate" if what == "an output" else "`agentlab check` finds the part at fault"
                raise UserError(f"In update {index}, {what} of agent {agent} was not a finite number. {remedy}.")
        self._note_returns(agent)
        if self.learns_scaling:
            mean, scale = absorb(self.input_moments[agent], np.concatenate(rollout.inputs[:-1]))
            blocks = lab.wiring.split(row)
            blocks["input_shift"][:], blocks["input_log_scale"][:] = mean, np.log(scale)
        rate = self.settings.rate * (1 - self.settings.anneal * lab.progress(index))
        return self.updater.update(row, self.own[agent], rollout, rate, lab.rng("ppo", "order", agent, index))

    def _note_returns(self, agent: int) -> None:
        latest = self.collectors[agent].returns
        if (ended := ~np.isnan(latest[0])).any():
            self.returns[agent] = latest[:, ended].mean(1)
        elif np.isnan(self.returns[agent, 0]):
            # Part of a trial's return would pass for a whole one's, so the untrained agent's stands in until one ends.
            outcomes = self.lab.outcomes(self.rows[agent][None], 0, _TRIALS_AT_THE_START)
            self.returns[agent] = outcomes.shaped.mean(), outcomes.fitness.mean()

    def state(self) -> Arrays:
        state = {"rows": self.rows, "input_moments": self.input_moments, "returns": self.returns}
        for agent, (own, collector) in enumerate(zip(self.own, self.collectors, strict=True)):
            state |= {f"own{agent}.{name}": values for name, values in own.items()}
            state |= {f"lanes{agent}.{name}": values for name, values in collector.state().items()}
        return state | {"learns_scaling": np.array(self.learns_scaling)}

    def restore(self, state: Arrays) -> None:
        groups: dict[str, Arrays] = {}
        for key, values in state.items():
            group, _, name = key.partition(".")
            groups.setdefault(group, {})[name] = values.copy()
        self.rows[:], self.input_moments[:], self.returns[:] = state["rows"], state["input_moments"], state["returns"]
        self.learns_scaling = bool(state["learns_scaling"])
        self.own = [groups.get(f"own{agent}", {}) for agent in range(self.lab.agents)]
        for agent, collector in enumerate(self.collectors):
            collector.restore(groups[f"lanes{agent}"])

    def champions(self) -> Array:
        pairs = zip(self.collectors, self.rows, strict=True)
        return Champions.joined([collector.cohort.champions(row[None]) for collector, row in pairs])
