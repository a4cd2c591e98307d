"""Which of a row's weights are which player's, so that `init` fits a group that is put together in another way."""

from pathlib import Path
from typing import Any

from agentlab.config.seats import split_seat
from agentlab.engine.areas import own_weights
from agentlab.experiment.composition import Composition
from agentlab.experiment.weight_files import SeatLayout, refuse_other_network, seat_in, switches_of
from agentlab.support.errors import UserError


def seat_layouts(experiment: Composition) -> list[SeatLayout]:
    """What a file of champions says of each player."""
    learners, genes = (
        experiment.learning_players,
        [(each, gene.key) for gene in experiment.genes for each in gene.settings],
    )
    return [
        SeatLayout(
            prefix=experiment.weight_prefixes[player],
            learnt=player in learners and player not in experiment.guests,
            inputs=wiring.inputs,
            outputs=wiring.outputs,
            switches=switches_of(experiment.seats[player]),
            genes={split_seat(setting.key)[1]: key for setting, key in genes if setting.player == player},
        )
        for player, wiring in enumerate(experiment.wirings)
    ]


def reseated(path: Path, saved: dict[str, Any], places: dict[str, range], experiment: Composition) -> dict[str, range]:
    """The `places` of a file's blocks, under the names that the players who take them have for them now."""
    sources: dict[str, str] = {}
    for player, agent in enumerate(experiment.roster.seats):
        if (prefix := experiment.weight_prefixes[player]) is not None and own_weights(experiment.roster, agent):
            seat = seat_in(saved, player)[1]
            refuse_other_network(str(path), seat, agent.wiring, experiment.seats[player])
            if sources.setdefault(prefix, seat.prefix or "") != (seat.prefix or ""):
                raise UserError(f"The players of {path} have weights of their own. Add share_weights=false.")
    worlds = {block.name for block in own_weights(experiment.roster, None)}
    found = {block: own for block, own in places.items() if block.partition("[")[0] in worlds}
    agents = [(*split_seat(block), own) for block, own in places.items() if block not in found]
    for prefix, source in sources.items():
        found |= {prefix + block: own for seat_name, block, own in agents if seat_name == source.rstrip(".")}
    return found
