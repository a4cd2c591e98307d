"""What a DDPG agent computes, as graphs: a sample of its replay, and an update from it. Nothing crosses agents."""

from collections.abc import Iterable

from agentlab import Network, count_weights
from agentlab.graph import Adam, Tensor, gradient
from agentlab_ddpg.settings import Settings
from agentlab_ddpg.tape import OWN, Explorer

Tensors = dict[str, Tensor]
# What the training state holds of the actor and of the critic, as in "critic.target".
FIELDS = (*Adam._fields, "target")


class Graphs:
    """DDPG's arithmetic for one controller.

    Attributes:
        widths: Of a transition's pieces: state, action, reward, whether the trial goes on, and next state.
        layouts: The blocks of the actor and of the critic.
    """

    def __init__(self, settings: Settings, network: Network) -> None:
        self._settings, self.network, self.explorer = settings, network, Explorer.suiting(settings, network)
        state, action = sum(size for _, size in self.explorer.seen), self.explorer.spare
        self.widths = state, action, 1, 1, state
        self.layouts = {"actor": network.layout, "critic": settings.critic_layout(state, action)}

    def sampling(self, capacity: int, stretch: int) -> Tensors:
        """Turns `picks` from [0, 1) into `transitions`. The latest are still on the tape, up to row `turn` of it.

        `fill` is how many rows the replay has, and which of them is written next.
        """
        turn, (filled, head) = Tensor.given("turn"), Tensor.given("fill", 2).split(1, 1)
        count = (filled + turn + 1).apply("minimum", capacity)
        place = turn - (Tensor.given("picks", 1, self._settings.batch) * count).apply("floor").apply(
            "minimum", count - 1
        )
        taped = Tensor.given("tape", stretch, self.explorer.spans["spare"].start)[place].T
        latest = Tensor.join(taped[span] for span in self.explorer.transition)
        row = head + place
        earlier = Tensor.given("replay", capacity, sum(self.widths))[(row < 0).select(row + capacity, row)].T
        return {"transitions": (place < 0).select(earlier, latest)}

    def update(self) -> Tensors:
        """The networks after they have learnt from `transitions`, as (number, sample), and the critic's `loss`."""
        settings, (actor, critic) = self._settings, map(self._fields, self.layouts)
        states, actions, rewards, goes_on, following = Tensor.given(
            "transitions", sum(self.widths), settings.batch
        ).split(*self.widths)
        later = self._value(
            self._blocks("critic", critic["target"]),
            following,
            self._act(self._blocks("actor", actor["target"]), following),
        )
        wanted = rewards + goes_on * later * settings.gamma

        blocks = self._blocks("critic", critic["weights"])
        errors = self._value(blocks, states, actions) - wanted
        loss = errors * errors * (1 / settings.batch)
        outputs = {"loss": loss.sum()} | self._descended("critic", critic, loss, blocks.values(), settings.critic_rate)

        blocks = self._blocks("actor", actor["weights"])
        values = self._value(self._blocks("critic", outputs["critic.weights"]), states, self._act(blocks, states))
        return outputs | self._descended(
            "actor", actor, values * (-1 / settings.batch), blocks.values(), settings.actor_rate
        )

    def _fields(self, name: str) -> Tensors:
        size = count_weights(self.layouts[name])
        return {field: Tensor.given(f"{name}.{field}", 1 if field == "steps" else size) for field in FIELDS}

    def _blocks(self, name: str, weights: Tensor) -> Tensors:
        return weights.blocks(self.layouts[name])

    def _descended(self, name: str, fields: Tensors, loss: Tensor, blocks: Iterable[Tensor], rate: float) -> Tensors:
        after = Adam(*(fields[field] for field in Adam._fields)).descended(gradient(loss, blocks), rate)
        target = fields["target"] + (after.weights - fields["target"]) * self._settings.tau
        return {f"{name}.{field}": values for field, values in zip(FIELDS, (*after, target), strict=True)}

    def _act(self, weights: Tensors, states: Tensor) -> Tensor:
        sizes = {name.removeprefix(OWN): size for name, size in self.explorer.seen}
        seen = dict(zip(sizes, states.split(*sizes.values()), strict=True))
        return self.network.step(weights, self.network.scaled(weights, seen["inputs"]).detached(), seen)[0]

    def _value(self, weights: Tensors, states: Tensor, actions: Tensor) -> Tensor:
        def through(name: str, values: Tensor, layers: int) -> Tensor:
            for index in range(layers):
                values = (weights[f"{name}{index}"] @ values + weights[f"{name}{index}_bias"]).apply("maximum", 0)
            return values

        settings, last = self._settings, len(self._settings.joint_widths)
        both = (
            through("state", states, len(settings.state_widths)),
            through("action", actions, len(settings.action_widths)),
        )
        return weights[f"joint{last}"] @ through("joint", Tensor.join(both), last) + weights[f"joint{last}_bias"]
