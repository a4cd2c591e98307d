"""Q-learning in a table, and two feelings that shape it: Pavlovian fear and happiness."""

from agentlab import Part, hookimpl
from agentlab.report import Reproduction
from agentlab_tabular.claims import HAPPINESS, PAVLOVIAN
from agentlab_tabular.controller import QLearning
from agentlab_tabular.happiness import Happiness
from agentlab_tabular.pavlovian import Pavlovian


@hookimpl
def agentlab_parts() -> list[type[Part]]:
    return [QLearning, Pavlovian, Happiness]


@hookimpl
def agentlab_reproductions() -> list[Reproduction]:
    return [PAVLOVIAN, HAPPINESS]
