# @package _global_
# Tennant, Hailes and Musolesi (2023): two Q-learners in a repeated dilemma. Give a seat a feeling with player1.affect=guilt.
defaults:
  - override /environment: dilemma
  - override /controller: tabular
  - override /learner: none

agents: 1000
controller:
  rate: 0.01
  discount: 0.9
  epsilon: 1.0
  exploring_steps: ${environment.rounds}
