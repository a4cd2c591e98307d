# @package _global_
# Fear conditioning by the rule of Rescorla and Wagner (1972).
defaults:
  - /design: acquisition
  - override /environment: chamber
  - override /affect: rescorla_wagner
  - override /controller: reflex
  - override /learner: none
