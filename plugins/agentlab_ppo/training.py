"""A run of PPO: its agents, one update of them all, their state, and their champions."""

from functools import cached_property

import numpy as np

from agentlab import Array, Arrays, Champions, Evaluator, Identities, Training, in_threads, named_under
from agentlab.graph import machine_for
from agentlab_ppo.plan import Plan
from agentlab_ppo.settings import Settings
from agentlab_ppo.trainee import Trainee

_NUMBERS = ("critic_loss", "entropy", "divergence")


class PpoTraining(Training):
    """A step is one rollout and one update of every agent. `initial` has a row for each agent, or one for all."""

    def __init__(self, settings: Settings, lab: Evaluator, initial: Array | None) -> None:
        self.settings, self.lab, self._initial = settings, lab, initial
        self._steps = 0
        self._keeps_noise: Array | None = None

    @cached_property
    def trainees(self) -> list[Trainee]:
        """They are made at first use, so that a run which only tests compiles no update."""
        lab, machine = self.lab, machine_for(self.lab.device)
        plans = [Plan(self.settings, network, machine) for network in lab.networks(self._initial)]
        return [Trainee(plans, lab, agent, self._initial) for agent in range(lab.agents)]

    def step(self, index: int) -> dict[str, float]:
        threads = self.lab.threads if self.trainees[0].suits_threads else 1
        each = np.array(in_threads(lambda trainee: trainee.improve(index), self.trainees, threads))
        self._steps, self._keeps_noise = (index + 1) * self.settings.lanes * self.settings.horizon, None
        mean, task, *numbers = (each.sum(0) / len(each)).tolist()
        spread = {"best": each[:, 0].max(), "mean": mean, "sd": each[:, 0].std() if len(each) > 1 else 0.0}
        return spread | {"task_return": task, "steps": self._steps} | dict(zip(_NUMBERS, numbers, strict=False))

    def state(self) -> Arrays:
        if self._initial is not None and not self._steps:
            who = getattr(self._initial, "identities", None)
            return {"initial": np.asarray(self._initial)} | (who.as_arrays() if who else {})
        each = enumerate(trainee.state() for trainee in self.trainees)
        return {"steps": np.array(self._steps)} | {
            f"agent{number}.{name}": own[name] for number, own in each for name in own
        }

    def restore(self, state: Arrays) -> None:
        if "initial" in state:
            self._initial = Champions.of(state["initial"], Identities.from_arrays(state))
            return
        groups: dict[str, Arrays] = {}
        for key, values in (state := _upgraded(state, self.lab.agents)).items():
            group, _, name = key.partition(".")
            groups.setdefault(group, {})[name] = values
        for number, trainee in enumerate(self.trainees):
            trainee.restore(groups[f"agent{number}"])
        self._steps = int(state["steps"])

    def champions(self) -> Array:
        if self._initial is not None and not self._steps:
            rows = np.broadcast_to(np.asarray(self._initial), (self.lab.agents, self.lab.wiring.weight_count))
            return self.lab.cohort(range(self.lab.agents), self._initial).champions(rows.copy())
        plain = Champions.joined([each.lanes.champions(each.row()[None]) for each in self.trainees])
        noisy = Champions.of(np.stack([each.row(noisy=True) for each in self.trainees]), plain.identities)
        if self.settings.champion == "noisy":
            return noisy
        # The choice is worth its trials only at the end.
        if self.settings.champion == "plain" or self._steps < self.settings.steps or (noisy == plain).all():
            return plain
        if self._keeps_noise is None:
            lab = self.lab.testing
            with_noise, without = (
                lab.test(each, lab.test_trials, "validation").shaped.mean(1) for each in (noisy, plain)
            )
            self._keeps_noise = with_noise > without
        return Champions.of(np.where(self._keeps_noise[:, None], noisy, plain), plain.identities)


def _upgraded(state: Arrays, agents: int) -> Arrays:
    """A checkpoint of format 2 under today's names."""
    if "rows" not in state:
        return state
    upgraded = {"steps": np.array(0)}
    for agent in range(agents):
        lanes, own = named_under(f"lanes{agent}.", state), named_under(f"own{agent}.", state)
        own |= {"input_moments": state["input_moments"][agent], "lane_returns": lanes["returns"]}
        own |= {"learns_scaling": state["learns_scaling"]} | dict(
            zip(("momentum", "variance"), own.get("adam", ()), strict=False)
        )
        upgraded |= {f"agent{agent}.row": state["rows"][agent], f"agent{agent}.returns": state["returns"][agent]}
        upgraded |= {f"agent{agent}.network0.{name}": values for name, values in own.items()}
        upgraded |= {f"agent{agent}.lanes.{name}": values for name, values in lanes.items()}
    return upgraded
