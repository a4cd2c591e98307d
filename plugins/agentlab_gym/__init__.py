"""Gymnasium and PettingZoo tasks as environments. `agentlab_gym.envs` and `.parallel` go the other way."""

from agentlab import Part, hookimpl
from agentlab_gym.environment import Gym
from agentlab_gym.zoo import PettingZoo


@hookimpl
def agentlab_parts() -> list[type[Part]]:
    return [Gym, PettingZoo]
