"""`learner=none`: each agent lives once, and nothing is searched."""

from typing import cast

import numpy as np
from pydantic import Field

from agentlab import (
    Array,
    Arrays,
    Champions,
    Evaluator,
    Identities,
    Lab,
    Learner,
    Outcomes,
    Part,
    Training,
    UserError,
    hookimpl,
)

_BATCHES, _SMALLEST_BATCH, _LARGEST_BATCH = 20, 64, 4096
_LANES_OF_A_LARGE_MACHINE = 512
# Each agent has a curve of its own up to this many trials in all. Past it they share curves, which bounds a checkpoint.
_MOST_POINTS, _FEWEST_CURVES = 2**20, 16


class NoLearner(Learner):
    """Searches for nothing. Each of the `agents` lives once, and those lives are the test."""

    option = "none"
    unit = "batch"
    searches = False
    example = ("environment=grid", "controller=tabular", "agents=12", "learner.batch=2")

    batch: int | None = Field(
        None, ge=1, description="lives between reports of progress, which changes no result; null to choose"
    )

    @property
    def length_key(self) -> None:
        return None

    def batch_size(self, lab: Evaluator) -> int:
        """How many agents live in one step of the run. The machine has no say, so any machine can resume it."""
        largest = min(_LARGEST_BATCH, 4 * _MOST_POINTS // (lab.lifetime or 1))
        wanted = max(-(-lab.agents // _BATCHES), _LANES_OF_A_LARGE_MACHINE)
        return self.batch or max(min(wanted, largest), _SMALLEST_BATCH)

    def length(self, lab: Evaluator) -> int:
        return -(-lab.agents // self.batch_size(lab))

    def check(self, lab: Evaluator) -> None:
        if lab.evolved(lab.origin):
            raise UserError("learner=none evolves nothing. Choose a learner such as learner=cma, or leave evolve out.")
        if cast(Lab, lab).settings.init is not None:
            return
        if unset := [name for name, block in lab.wiring.split(lab.origin).items() if np.isnan(block).any()]:
            raise UserError(
                f"learner=none trains nothing, and {lab.wiring.owners[unset[0]]} has weights. Give trained ones with "
                "init=RUN, choose a learner such as learner=es, or use a part without weights."
            )

    def start(self, lab: Evaluator, initial: Array | None) -> Training:
        return Living(lab, self.batch_size(lab), lab.origin[None] if initial is None else initial)


class Living(Training):
    """Gathers the agents' results batch by batch.

    `results` has the arrays `lives.NAME` as (agent,), and `sums.NAME` and `counts.NAME` as (curve, age).
    """

    def __init__(self, lab: Evaluator, batch: int, weights: Array) -> None:
        self.lab, self.batch, self.weights = lab, batch, weights
        self.curves = min(lab.agents, max(_MOST_POINTS // (lab.lifetime or 1), _FEWEST_CURVES))
        self.results: Arrays = {}

    def step(self, index: int) -> dict[str, float]:
        agents = np.arange(index * self.batch, min((index + 1) * self.batch, self.lab.agents))
        lived = self.lab.testing.live(self.weights, int(agents[0]), len(agents))
        for name, values in (_engine_results(lived) | lived.measures).items():
            self._array(f"lives.{name}", (self.lab.agents,))[agents] = values[:, 0]
        for name, values in lived.by_age.items():
            shape, curve, defined = (self.curves, values.shape[1]), agents % self.curves, ~np.isnan(values)
            np.add.at(self._array(f"sums.{name}", shape), curve, np.where(defined, values, 0.0).astype(float))
            np.add.at(self._array(f"counts.{name}", shape, np.int32), curve, defined.astype(np.int32))
        return {"best": lived.fitness.max(), "mean": lived.fitness.mean()}

    def state(self) -> Arrays:
        state = self.results | {"weights": np.asarray(self.weights)}
        if who := getattr(self.weights, "identities", None):
            state |= {"seed": np.array(who.seed), "numbers": who.numbers, "ages": who.ages}
            state |= {f"learnt.{name}": values for name, values in who.learnt.items()}
        return state

    def restore(self, state: Arrays) -> None:
        self.weights = state["weights"]
        if "seed" in state:
            who = Identities(int(state["seed"]), state["numbers"], state["ages"], _under("learnt.", state))
            self.weights = Champions.of(self.weights, who)
        self.results = {name: state[name].copy() for name in state if name.startswith(("lives.", "sums.", "counts."))}

    def champions(self) -> Array:
        return self.weights

    def outcomes(self) -> Outcomes:
        lives = {name: values[:, None] for name, values in _under("lives.", self.results).items()}
        counts = _under("counts.", self.results)
        with np.errstate(invalid="ignore"):
            by_age = {name: sums / counts[name] for name, sums in _under("sums.", self.results).items()}
        fitness, length, shaped = (lives.pop(name) for name in ("fitness", "length", "shaped"))
        return Outcomes(fitness, length, lives, shaped, by_age)

    def _array(self, name: str, shape: tuple[int, ...], dtype: type = float) -> Array:
        if name not in self.results:
            self.results[name] = np.zeros(shape, dtype)
        return self.results[name]


def _engine_results(outcomes: Outcomes) -> Arrays:
    return {"fitness": outcomes.fitness, "length": outcomes.length, "shaped": outcomes.shaped}


def _under(prefix: str, arrays: Arrays) -> Arrays:
    return {name.removeprefix(prefix): values for name, values in arrays.items() if name.startswith(prefix)}


@hookimpl
def agentlab_parts() -> list[type[Part]]:
    return [NoLearner]
