# @package _global_
# Dubey, Griffiths and Dayan (2022): learning from happiness in place of reward.
defaults:
  - override /environment: grid
  - override /affect: happiness
  - override /controller: tabular
  - override /learner: none

agents: 1000
environment:
  steps: 12500
  stay: true
  legend:
    food: {mark: F, reward: 1.0, scatters: true, drawn: true}
  map: |
    ; four rooms
    SS....#......
    SS...........
    .............
    .............
    ......#......
    ......#......
    ....#####....
    ......#......
    ......#......
    .............
    .............
    ...........FF
    ......#....FF
controller:
  rate: 0.5
# For a learner that searches. Under learner=none these have no effect.
evolve:
  - affect.happiness.outcome
  - affect.happiness.expectation
  - affect.happiness.comparison
  - affect.happiness.aspiration
  - controller.epsilon
  - controller.rate
learner:
  generations: 60
  population: 16
  trials: 32
