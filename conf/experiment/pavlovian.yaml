# @package _global_
# Mahajan, Tong, Lee and Seymour (2025): Pavlovian fear makes exploration safer, and slower.
defaults:
  - /map: tiles
  - override /environment: grid
  - override /affect: pavlovian
  - override /controller: tabular
  - override /learner: none

agents: 10
lifetime: 1000
environment:
  steps: null
controller:
  policy: softmax
  cooling: 0.025
