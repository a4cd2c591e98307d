# @package _global_
# Any parallel task of PettingZoo: environment.id=mpe/simple_spread
defaults:
  - gym
  - override /environment: pettingzoo
