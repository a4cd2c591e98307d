"""One network of one agent: the arrays that hold its state, and the routine that updates them from its tape."""

import math

import numpy as np

from agentlab import Array, Arrays, count_weights, split_weights
from agentlab.graph import Routine, aligned
from agentlab_ppo.parameters import first_critic, first_row
from agentlab_ppo.plan import Plan

_NOISE_KEPT = "output_noise"  # the block in which a champion keeps its noise
_SAVED = ("momentum", "variance", "adam_steps", "input_moments", "return_moments", "return_units", "lane_returns")


class Update:
    """The arrays are named as the graphs of `Objective` have them. `weights` is the row, its noise, and the critic.

    Attributes:
        row: The network's weights, as a view.
        tapes: For each of its players, a view of the tape as (step, lane, number).
    """

    def __init__(self, plan: Plan) -> None:
        self.plan, settings, objective = plan, plan.settings, plan.objective
        steps, self._turns = math.prod(objective.shape), settings.epochs * plan.minibatches
        actor, critic = map(count_weights, objective.layouts.values())
        order = (self._turns * plan.pieces, 1, *plan.piece)
        shapes: dict[str, tuple[int, ...]] = {
            **dict.fromkeys(("weights", "momentum", "variance", "gradient"), (actor + critic, 1)),
            **dict.fromkeys(("advantages", "returns"), (steps, 1)),
            **dict.fromkeys(("values", "later_values", "log_chances"), (math.prod(plan.appraised), 1)),
            **dict.fromkeys(("adam_steps", "rate", "exploration"), (1, 1)),
            **dict.fromkeys(("return_units", "latest"), (2, 1)),
            **dict.fromkeys(("return_moments", "standard"), (3, 1)),
            "tape": (steps, objective.explorer.spans["spare"].start),
            "input_moments": (3, len(plan.network.wiring.inputs)),
            "lane_returns": (2, objective.shape[1]),
            "order": order,
            "of_actor": (order[0], 1, 3, 1),
            "of_critic": (math.prod(order) // plan.critics_piece, 1, 1, 1),
        }
        self.arrays = arrays = {name: aligned(shape) for name, shape in shapes.items()}
        arrays["return_units"][1], arrays["lane_returns"][:] = 1, np.nan
        for name, span in {"actor": slice(actor), "critic": slice(actor, None)}.items():
            arrays |= {name: arrays["weights"][span], f"{name}_gradient": arrays["gradient"][span]}
        arrays["last_layer"] = arrays["critic"][-count_weights(objective.layouts["critic"][-2:]) :]
        self.row, self._log_noise = np.split(arrays["actor"][:, 0], [count_weights(plan.network.layout)])
        self._blocks, self._learns_scaling = split_weights(plan.network.layout, self.row), False
        by_player = arrays["tape"].reshape(settings.horizon, settings.lanes, len(plan.network.players), -1)
        self.tapes = {player: by_player[:, :, place] for place, player in enumerate(plan.network.players)}

    def begin(self, row: Array | None, for_actor: np.random.Generator, for_critic: np.random.Generator) -> None:
        """Start with a new critic, and with new weights unless `row` has some from `init`."""
        objective = self.plan.objective
        self.row[:] = first_row(self.plan.network, for_actor) if row is None else row
        self.arrays["critic"][:, 0] = first_critic(objective.layouts["critic"], for_critic)
        self._log_noise[:] = math.log(self.plan.settings.noise)
        if _NOISE_KEPT in self._blocks:
            kept = self._blocks[_NOISE_KEPT][objective.policy.continuous]
            np.log(kept, out=self._log_noise, where=kept > 0)
            self._blocks[_NOISE_KEPT][:] = 0
        # Weights from `init` mean what they do only under the scaling that came with them.
        self._learns_scaling = "input_shift" in self._blocks and row is None

    def noise(self) -> Array:
        """The size of the noise on each output."""
        noise = np.ones(self.plan.objective.explorer.spare)
        noise[self.plan.objective.policy.continuous] = np.exp(self._log_noise)
        return noise

    def with_noise(self) -> Array:
        """A copy of `row` that keeps its noise, if it has a block for that."""
        blocks = split_weights(self.plan.network.layout, row := self.row.copy())
        if _NOISE_KEPT in blocks:
            blocks[_NOISE_KEPT][:] = self.noise()
        return row

    def routine(self, personal: Array) -> Routine:
        """The whole update, for the steps in the tape."""
        return Routine.in_order([self.appraising(), self.learning(personal)])

    def appraising(self) -> Routine:
        """Follows the inputs' scale, and works out the advantages and the returns."""
        arrays, functions = self.arrays, self.plan.functions
        steps, pieces = len(arrays["tape"]), (self.plan.appraised[0], 1, 1, -1)
        found = {name: arrays[name].reshape(pieces) for name in ("values", "later_values", "log_chances")}
        order = np.resize(np.arange(steps, dtype=np.float32), found["values"].shape)
        by_lane = {name: arrays[name][:steps].reshape(self.plan.objective.shape) for name in found}
        stages = [functions["appraisal"](arrays | found | {"steps": order}), functions["targets"](arrays | by_lane)]
        if self._learns_scaling:
            stages.insert(
                0, functions["scaling"]({name: block[:, None] for name, block in self._blocks.items()} | arrays)
            )
        return Routine.in_order(stages)

    def learning(self, personal: Array, descends: bool = True) -> Routine:
        """It has a turn for each minibatch of each pass. Unless it `descends`, it only adds up the gradient."""
        arrays, functions, order = self.arrays, self.plan.functions, self.arrays["order"]
        known = {"personal": personal, "log_chances": arrays["log_chances"][: len(arrays["tape"])]}
        actors = functions["actor"](arrays | known | {"steps": order, "numbers": arrays["of_actor"]})
        single_steps = order.reshape(-1, 1, 1, self.plan.critics_piece)
        critics = functions["critic"](arrays | {"steps": single_steps, "numbers": arrays["of_critic"]})
        standard = functions["standard"](arrays | {"steps": order.reshape(self._turns, 1, 1, -1)})
        gradients = (each.merged(each.turns // self._turns) for each in (actors, critics))
        adam = {f"adam.{name}": arrays[name] for name in ("weights", "momentum", "variance")}
        descent = functions["descent"](arrays | adam | {"adam.steps": arrays["adam_steps"]})
        return Routine.in_turns([standard, *gradients, *[descent] * descends])

    def prepare(self, rate: float, exploration: float, rng: np.random.Generator) -> None:
        """Set the learning rate, and shuffle the runs for each pass."""
        plan, order = self.plan, self.arrays["order"]
        self.arrays["rate"][0, 0], self.arrays["exploration"][0, 0] = rate, exploration
        np.add(rng.permuted(plan.starts, axis=1).reshape(len(order), 1, 1, -1), plan.offsets, out=order)

    def numbers(self) -> Array:
        """The latest returns, and of the last pass the critic's loss, entropy, divergence and the actor's loss."""
        pieces = (self.arrays[name] for name in ("of_critic", "of_actor"))
        last = (
            each[-len(each) // self.plan.settings.epochs :].sum(0).ravel() / self.plan.minibatches for each in pieces
        )
        return np.concatenate([self.arrays["latest"][:, 0], *last])

    def state(self) -> Arrays:
        """Everything that `restore` needs, but for `row`."""
        state = {name: self.arrays[name].copy() for name in _SAVED} | {"learns_scaling": np.array(self._learns_scaling)}
        return state | {"learnt": self.arrays["weights"][len(self.row) :, 0].copy()}

    def restore(self, state: Arrays) -> None:
        """Continue from what `state` returned. Before its first update, format 2 left some of that out."""
        arrays = {name: self.arrays[name] for name in _SAVED} | {"learnt": self.arrays["weights"][len(self.row) :]}
        for name in arrays.keys() & state.keys():
            arrays[name][:] = state[name].reshape(arrays[name].shape)
        self._learns_scaling = bool(state["learns_scaling"])
