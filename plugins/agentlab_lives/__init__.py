"""`learner=none`: each agent lives once, and nothing is searched."""

import numpy as np
from numpy.typing import DTypeLike
from pydantic import Field

from agentlab import (
    Array,
    Arrays,
    Champions,
    Evaluator,
    Identities,
    Learner,
    Outcomes,
    Part,
    Training,
    UserError,
    hookimpl,
    named_under,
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
        if lab.has_init:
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

    `results` has the arrays `lives.NAME` as (agent,), `sums.NAME` and `counts.NAME` as (curve, age), and under `after.`
    the agents as their lives have left them.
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
            self._add_to_curves(name, int(agents[0]), values)
        assert lived.agents
        self._array("tampered", (), bool)[...] |= lived.tampered
        for name, values in lived.agents.as_arrays().items():
            whole = (self.lab.agents, *values.shape[1:]) if values.ndim else ()
            self._array(f"after.{name}", whole, values.dtype)[agents if values.ndim else ...] = values
        self._array("lived", (), int)[...] = agents[-1] + 1
        return {"best": lived.fitness.max(), "mean": lived.fitness.mean()}

    def _add_to_curves(self, name: str, first: int, values: Array) -> None:
        """The agents, from number `first` on, take the curves in turn."""
        shape = self.curves, values.shape[1]
        sums, counts = self._array(f"sums.{name}", shape), self._array(f"counts.{name}", shape, np.int32)
        start = first % self.curves
        for own in np.split(values, range(self.curves - start, len(values), self.curves)):
            rows, defined, start = slice(start, start + len(own)), ~np.isnan(own), 0
            sums[rows] += own if defined.all() else np.where(defined, own, 0)
            counts[rows] += defined

    def state(self) -> Arrays:
        if not (isinstance(self.weights, Champions) and self.weights.identities):
            return self.results | {"weights": self.weights}
        before = {f"before.{name}": own for name, own in self.weights.identities.as_arrays().items()}
        return self.results | before | {"weights": self.weights.rows}

    def restore(self, state: Arrays) -> None:
        who = Identities.from_arrays(named_under("before.", state))
        self.weights = Champions.of(state["weights"], who) if who else state["weights"]
        self.results = {
            name: state[name].copy() for name in state if name != "weights" and not name.startswith("before.")
        }

    def champions(self) -> Array:
        """The agents as they began, so that a test repeats their lives."""
        return self.weights

    def population(self) -> Array:
        """Those that have lived, as they ended, so that `init=` lets them live on."""
        if not (who := Identities.from_arrays(named_under("after.", self.results))):
            return self.weights
        return Champions.of(self.weights, who)[: self.results["lived"]]

    def outcomes(self) -> Outcomes:
        lives = {name: values[:, None] for name, values in named_under("lives.", self.results).items()}
        counts = named_under("counts.", self.results)
        with np.errstate(invalid="ignore"):
            by_age = {name: sums / counts[name] for name, sums in named_under("sums.", self.results).items()}
        fitness, length, shaped = (lives.pop(name) for name in ("fitness", "length", "shaped"))
        return Outcomes(fitness, length, lives, shaped, by_age, bool(self.results.get("tampered", True)))

    def _array(self, name: str, shape: tuple[int, ...], dtype: DTypeLike = float) -> Array:
        if name not in self.results:
            self.results[name] = np.zeros(shape, dtype)
        return self.results[name]


def _engine_results(outcomes: Outcomes) -> Arrays:
    return {"fitness": outcomes.fitness, "length": outcomes.length, "shaped": outcomes.shaped}


@hookimpl
def agentlab_parts() -> list[type[Part]]:
    return [NoLearner]
