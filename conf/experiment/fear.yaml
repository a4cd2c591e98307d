# @package _global_
# Pacella, Ponticorvo, Gigliotta and Miglino (2017): the evolution of fear.
defaults:
  - /protocol: paper
  - /arch: rnn
  - override /environment: board
  - override /body: icub
  - override /affect: sensations

# For learner=es. Ranking samples by their worst trials keeps a policy from serving only one kind of board.
learner:
  worst_share: 0.4
  final_worst_share: 0.8
test:
  trials: 1000
  environment:
    danger_early: 0.5
    danger_late: 0.5
    light_share: 0.0
